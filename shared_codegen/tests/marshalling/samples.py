"""Test values for each type, with the bytes that C must see for them."""

import ctypes
import importlib
import struct
from dataclasses import dataclass

from bindgen.model import Pointer
from cuda.bindings import driver

# Widths as this platform's C compiler has them.
_CTYPES = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_byte,
    "short": ctypes.c_short,
    "int": ctypes.c_int,
    "long": ctypes.c_long,
    "long long": ctypes.c_longlong,
    "size_t": ctypes.c_size_t,
    "ssize_t": ctypes.c_ssize_t,
    "off_t": ctypes.c_long,
    "intptr_t": ctypes.c_ssize_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    **{f"int{bits}_t": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
}


@dataclass
class Sample:
    python: object
    raw: bytes
    keep: object = None


def address_of(made):
    return made.getPtr() if hasattr(made, "getPtr") else made.ptr


def width_of(value, library):
    if value.is_struct:
        return driver.sizeof(class_of(value, library))
    if value.kind == "enum":
        return 4
    resolved = library.model.resolve(value.ctype)
    if isinstance(resolved, Pointer):
        return 8
    name = resolved.name.removeprefix("unsigned ").removeprefix("signed ").replace("uint", "int")
    return ctypes.sizeof(_CTYPES[name])


def class_of(value, library):
    module, _, name = value.public.rpartition(".")
    return getattr(importlib.import_module(f"cuda.bindings.{module or library.module}"), name)


def pattern(size, seed):
    """No zero bytes, and the top bit of each set, so that a wrong width or sign shows."""
    return bytes(0x80 | (seed * 29 + index * 7 + 1) % 128 for index in range(size))


def number_sample(number, value, library):
    python = class_of(value, library)(number) if value.is_class else number
    return Sample(python, number.to_bytes(width_of(value, library), "little", signed=value.signed))


def sample_of(value, library, seed):
    if value.is_struct:
        made, raw = class_of(value, library)(), pattern(width_of(value, library), seed)
        ctypes.memmove(address_of(made), raw, len(raw))
        return Sample(made, raw)
    if value.kind == "string":
        text = ctypes.create_string_buffer(b"text %d" % seed)
        return Sample(text.value, ctypes.addressof(text).to_bytes(8, "little"), text)
    width = width_of(value, library)
    if value.kind == "real":
        return Sample(seed + 0.25, struct.pack("f" if width == 4 else "d", seed + 0.25))
    if value.kind == "boolean":
        return Sample(True, (1).to_bytes(width, "little"))
    if value.kind == "enum":
        members = list(class_of(value, library))
        return number_sample(int(members[-1 - seed % len(members)]), value, library)
    return number_sample(int.from_bytes(pattern(width, seed), "little", signed=value.signed), value, library)


def library_module(library):
    return importlib.import_module(f"cuda.bindings.{library.module}")


def assert_same(result, sample, value, library):
    expected = sample.python
    if library.values.style.plain_results and value.kind in ("enum", "string"):
        expected = int(expected) if value.kind == "enum" else expected.decode()
    assert type(result) is type(expected)
    if value.is_struct:
        assert ctypes.string_at(address_of(result), len(sample.raw)) == sample.raw
    else:
        assert result == expected
