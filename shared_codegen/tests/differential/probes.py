"""For each kind of parameter: a seeded argument, what the library sees of it, and what the library stores.

Nothing here says what is right. Where it can, the library goes by the header: it writes through every pointer that
is not const, and on every other call it fills eight bytes of an attribute, whatever its width.
"""

import ctypes
import functools
import os
import random

import numpy
from c_memory import random_address, random_text, read
from python_values import address_of

from bindgen.model import VOID, Pointer

PROBES = {}
REPORTED_SIZE = 24  # what a `sized_by` function answers
COUNTS = (3, 1, 4, 0, 2)
ROUND = 2 * len(COUNTS)  # the seeds that go through each count, with objects and with bare integers
_IN_BYTES = ("buffer", "overrun_text", "out_bytes", "attribute", "out_attribute")
_SIZE_FUNCTIONS = {
    "rows": lambda pitch, width, height: pitch * height + width,
    "ceil_div": lambda a, b: b and -(-a // b),
    "when": lambda condition, size: size,
}


class Probe:
    def __init_subclass__(cls, kinds=""):
        PROBES.update(dict.fromkeys(kinds.split(), cls))

    def __init__(self, kind, position, trial):
        self.kind, self.position, self.trial = kind, position, trial
        self.name, self.side, self.memory = kind.variable.name, trial.side, trial.side.memory
        # Every other call passes bare integers for handles, enums and memory.
        self.plain = trial.seed % 2 == 1

    @property
    def as_bytes(self):
        """NVIDIA's `_v2` wants `str` for some strings and `bytes` for others."""
        return self.side.library.style.takes_addresses and self.plain

    def rng(self, purpose=""):
        return random.Random(f"{self.kind.where} {self.trial.seed} {purpose}")

    def start(self):
        """Sets `argument`. Runs in order of the kinds' stages."""

    def arguments(self):
        return {self.kind.argument_name: self.argument} if hasattr(self, "argument") else {}

    def seen(self, call):
        """What the library can tell of this parameter."""

    def answer(self, call):
        """Does what the library would."""

    def afterwards(self):
        """What became of the argument."""

    def named_by(self, *options):
        """The siblings that have this parameter as one of these options."""
        probes = self.trial.probes.values()
        return [probe for probe in probes if any(getattr(probe.kind, option, 0) == self.name for option in options)]

    @functools.cached_property
    def is_size(self):
        return self.kind.call.is_count(self.name) or bool(self.named_by("length", "sizes_in"))

    def count(self):
        """Small, and different for each parameter of a call, so that a list counted by the wrong one shows."""
        sizes = [probe for probe in self.trial.probes.values() if probe.is_size]
        place = sizes.index(self) if self in sizes else 0
        count = COUNTS[(self.trial.seed // 2 + place) % len(COUNTS)]
        is_in_bytes = any(probe.kind.name in _IN_BYTES for probe in self.named_by("length"))
        return 4 * (count + 1) if is_in_bytes else count

    def size(self, text):
        counts = {name: probe.count() for name, probe in self.trial.probes.items() if name in text}
        return max(0, eval(text or "0", _SIZE_FUNCTIONS | dict.fromkeys(self.memory.model.enumerators) | counts))

    def key(self, choices, choice):
        return self.side.wrap(choices.key_type, self.memory.model.enumerators[choice.key])

    def scalar(self, value):
        if keyed := self.named_by("key"):
            return self.key(keyed[0].kind.choices, keyed[0].choice)
        if self.is_size and value.kind != "enum":
            return self.side.wrap(value, self.count(), self.plain)
        return self.side.make(value, self.rng(), self.plain and value.kind != "enum")

    def samples(self, value, count):
        rng = self.rng("answer")
        return b"".join(self.side.sample(value, rng) for _ in range(count))

    def store(self, call, data):
        if call[self.position]:
            call.write(self.position, data)


class ByValue(Probe, kinds="value"):
    def start(self):
        self.value = self.kind.value_of(self.kind.variable.type)
        is_null = self.trial.seed % 6 == 5 and self.value.kind == "handle" and not self.is_size
        self.argument = None if is_null else self.scalar(self.value)
        if self.kind.by_address:
            self.argument = self.memory.allocate(self.samples(self.value, 1))

    def seen(self, call):
        return call.raw[self.position].hex()


class Callback(Probe, kinds="callback"):
    """Both bindings pass the library a function of their own, so it calls that."""

    def start(self):
        self.types, self.received = self.kind.signature.parameters, None
        self.prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * len(self.types))
        self.function = self.prototype(self._receive)
        address = ctypes.cast(self.function, ctypes.c_void_p).value
        self.argument = self.side.wrap(self.kind.value_of(self.kind.variable.type), address, self.plain)

    def _receive(self, *arguments):
        pairs = zip(self.types, arguments, strict=True)
        self.received = [read(number, 16) if ctype == Pointer(VOID) else number for ctype, number in pairs]

    def answer(self, call):
        data = call[self.trial.probes[self.kind.data].position]
        self.prototype(call[self.position])(*(data if ctype == Pointer(VOID) else 1 for ctype in self.types))

    def afterwards(self):
        return self.received


class Measured(Probe, kinds="measured"):
    def seen(self, call):
        return call[self.position]


class BareAddress(Measured, kinds="address"):
    def start(self):
        self.argument = random_address(self.rng())


class Output(Probe, kinds="out"):
    def seen(self, call):
        return bool(call[self.position])

    def answer(self, call):
        value = self.kind.value
        data = bytes(self.memory.mirror(value.ctype)(self.count())) if self.is_size else self.samples(value, 1)
        self.store(call, data)


class InOut(Output, kinds="inout"):
    def start(self):
        self.argument = self.scalar(self.kind.value)
        if self.kind.by_address:
            self.argument = self.memory.allocate(bytes(ctypes.c_size_t(self.argument)))

    def seen(self, call):
        return read(call[self.position], self.memory.size(self.kind.target))


class InPlace(Probe, kinds="struct handle_pointer"):
    def start(self):
        self.value = self.kind.value_of(self.kind.target)
        self.width = self.memory.size(self.kind.target)
        self.argument = None if self.trial.seed % 6 == 4 else self.side.make(self.value, self.rng())
        self.address = self.argument if isinstance(self.argument, int | None) else address_of(self.argument)
        if self.side.library.style.takes_addresses and (self.plain or self.value.is_plain):
            self.argument = self.address = self.memory.allocate(self.samples(self.value, 1))

    def seen(self, call):
        return read(call[self.position], self.width)

    def answer(self, call):
        if not self.kind.target.const:
            self.store(call, self.samples(self.value, 1))

    def afterwards(self):
        return read(self.address, self.width)


class SuppliedSize(Probe, kinds="supplied_size"):
    def seen(self, call):
        return read(call[self.position], 8)


class Buffer(Probe, kinds="buffer overrun_text"):
    def start(self):
        self.length = REPORTED_SIZE if self.kind.sized_by else self.size(self.kind.length) or 16
        self.data = bytearray(random_text(self.rng(), self.length))
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.data))
        self.argument = address if self.plain else self.data
        if self.kind.stored_in:
            self.argument = self.memory.allocate(bytes(self.data))
        elif self.trial.seed % 4 == 2 and not self.kind.writes:
            self.argument = bytes(self.data)

    def seen(self, call):
        # A stand-in cannot know how long a log will be, or what stands for a callback's data.
        is_opaque = self.kind.name == "overrun_text" or self.named_by("data")
        return bool(call[self.position]) if is_opaque else read(call[self.position], self.length)

    def answer(self, call):
        if not self.kind.target.const and type(self.argument) is not bytes and not self.named_by("data"):
            self.store(call, random_text(self.rng("answer"), self.length - 1) + b"\0")

    def afterwards(self):
        return self.data.hex()


class Buffers(Probe, kinds="buffers"):
    def start(self):
        self.sizes, rng = self.trial.probes[self.kind.sizes_in].argument, self.rng()
        parts = [bytearray(rng.randbytes(size)) for size in self.sizes]
        self.argument = [self.memory.allocate(bytes(part)) for part in parts] if self.plain else parts

    def seen(self, call):
        return list(map(read, call.items(self.position, ctypes.c_size_t, len(self.sizes)), self.sizes))


class String(Probe, kinds="string"):
    def start(self):
        self.argument = self.side.make(self.kind.value_of(self.kind.variable.type), self.rng(), self.as_bytes)
        if self.kind.address:
            self.argument = self.memory.allocate(os.fsencode(self.argument))

    def seen(self, call):
        return call[self.position] and repr(ctypes.string_at(call[self.position]))


class BytesOutput(Probe, kinds="out_bytes"):
    def answer(self, call):
        length = REPORTED_SIZE - 1 if self.kind.sized_by else self.size(self.kind.length) // 2
        self.store(call, random_text(self.rng(), length) + b"\0")


class KernelParameters(Probe, kinds="kernel_parameters"):
    def start(self):
        self.argument, self.widths = kernel_parameters(self.rng())

    def seen(self, call):
        return list(map(read, call.items(self.position, ctypes.c_size_t, len(self.widths)), self.widths))


def kernel_parameters(rng):
    """`(values, types)`, and the width of each."""
    names = "bool byte ubyte short ushort int uint long ulong longlong ulonglong size_t float double void_p"
    types = tuple(getattr(ctypes, f"c_{name}") for name in rng.sample(names.split(), 8))
    values = tuple(ctype.from_buffer_copy(rng.randbytes(7) + b"\1").value for ctype in types)
    return (values, types), list(map(ctypes.sizeof, types))


class InputArray(Probe, kinds="array"):
    def start(self):
        self.length, element, rng = self.size(self.kind.length), self.kind.element, self.rng()
        if keyed := self.named_by("key"):
            self.argument = [self.key(keyed[0].kind.choices, keyed[0].choice)] * self.length
        elif self.is_size:
            self.argument = [8 + 4 * index for index in range(self.length)]
        elif self.kind.optional and self.trial.seed % 3 == 2:
            self.argument = None
        else:
            self.argument = [self.side.make(element, rng, self.as_bytes) for _ in range(self.length)]
        if self.side.library.style.takes_addresses:
            self.take_another_form(element)
        elif self.kind.address and self.plain and element.kind == "handle":
            self.argument = self.memory.allocate(self.samples(element, self.length))
        elif self.plain and element.kind in ("handle", "struct") and len(self.argument or ()) == 1:
            self.argument = self.argument[0]

    def take_another_form(self, element):
        """NVIDIA's `_v2` takes most lists only by address, and a few only as NumPy arrays."""
        if self.argument is None or not self.plain or element.kind == "string":
            return
        mirror = self.memory.mirror(element.ctype)
        data = (
            self.samples(element, self.length)
            if element.is_struct
            else b"".join(bytes(mirror(item)) for item in self.argument)
        )
        if self.kind.takes_address:
            self.argument = self.memory.allocate(data)
        else:
            dtype = (
                getattr(self.side.module, self.side.library.values.dtype_name(element)) if element.is_struct else mirror
            )
            self.argument = numpy.frombuffer(bytearray(data), dtype)

    def seen(self, call):
        if self.kind.element.kind == "string" and call[self.position]:
            return repr(call.items(self.position, ctypes.c_char_p, self.length))
        return read(call[self.position], self.length * self.memory.size(self.kind.target)) or None

    @property
    def _is_written(self):
        # NVIDIA's passes a list of one in place and copies a longer one, so only that shows a write-back.
        return (
            self.kind.element.kind == "struct" and not self.kind.target.const and (self.length > 1 or self.kind.writes)
        )

    def answer(self, call):
        if self._is_written:
            self.store(call, self.samples(self.kind.element, self.length))

    def afterwards(self):
        return self.side.describe(self.argument) if self._is_written else None


class OutputArray(Output, kinds="out_array"):
    def answer(self, call):
        count = REPORTED_SIZE if self.kind.sized_by else self.size(self.kind.length)
        self.store(call, self.samples(self.kind.element, count))


class BorrowedArray(Output, kinds="borrowed_array"):
    def answer(self, call):
        items = self.samples(self.kind.element, self.size(self.kind.length))
        self.store(call, ctypes.c_size_t(self.memory.allocate(items)))
