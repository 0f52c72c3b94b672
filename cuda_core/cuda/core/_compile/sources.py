"""Source text, as editors save it, turned into what the compilers read."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    Code = str | bytes | bytearray | os.PathLike[str]

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = {b"\xff\xfe\0\0": "utf-32", b"\0\0\xfe\xff": "utf-32", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
_UTF8_MARK = b"\xef\xbb\xbf"


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def has_byte_order_mark(data: bytes) -> bool:
    return data.startswith((_UTF8_MARK, *_WIDE_MARKS))


def plain_text(data: bytes) -> bytes:
    """With no byte order mark, and LF line ends. Bytes that are not UTF-8, as in a Latin-1 comment, are kept."""
    if data.isascii() and ord("\r") not in data:
        return data
    for mark, encoding in _WIDE_MARKS.items():
        if data.startswith(mark):
            data = data.decode(encoding, "replace").encode()
            break
    return data.removeprefix(_UTF8_MARK).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_source(argument: str, code: Code, code_type: str) -> bytes:
    """A string is the source itself, and a path object names a file. Only NVVM IR has a binary form."""
    if isinstance(code, str):
        data = code.encode("utf-8", "surrogateescape")
    elif isinstance(code, os.PathLike):
        data = read_file(code)
    elif code_type == "nvvm" and isinstance(code, bytes | bytearray):
        data = bytes(code)
    else:
        expected = "a str, bytes, a bytearray" if code_type == "nvvm" else "a str"
        raise TypeError(f"{argument} must be {expected} or a pathlib.Path, but got {type(code).__name__}")
    if code_type == "nvvm" and not isinstance(code, str) and b"\0" in data and not has_byte_order_mark(data):
        return data
    data = plain_text(data).rstrip(b"\0")  # Compilers end their PTX with a NUL.
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(0)) + 1
        raise ValueError(
            f"{argument} has a NUL character on line {line}, where the compiler would stop reading. "
            "If it is a UTF-16 file, save it as UTF-8 or with a byte order mark."
        )
    return data
