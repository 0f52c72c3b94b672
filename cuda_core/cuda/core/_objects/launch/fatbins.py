"""Takes the cubins and the PTX out of a fatbin."""

import functools
import struct
from typing import Any

_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_HEADER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI20xQ8xQ")
# Unpacking more would delay a kernel's first launch by milliseconds.
_MOST_BYTES = 4 << 20


def images_in(fatbin: bytes) -> list[bytes]:
    """All of them, or none if any is malformed, of another kind, or cannot be unpacked quickly."""
    if len(fatbin) < _HEADER.size:
        return []
    position, size = _HEADER.unpack_from(fatbin)
    end, room, entries = position + size, _MOST_BYTES, []
    while position < end:
        if end > len(fatbin) or position + _ENTRY.size > end:
            return []
        kind, header_size, size, packed_size, flags, full_size = _ENTRY.unpack_from(fatbin, position)
        start, position, method = position + header_size, position + header_size + size, flags & (_LZ4 | _ZSTD)
        room -= max(size, full_size if method else 0)
        if kind not in (_PTX, _CUBIN) or header_size < _ENTRY.size or position > end or room < 0:
            return []
        entries.append((fatbin[start : start + (min(packed_size, size) if method else size)], method, full_size))
    images = [_unpack(data, method, full_size) if method else data for data, method, full_size in entries]
    return images if all(images) else []


@functools.cache
def _unpacker(method: int) -> Any:
    """The system's function, or None."""
    import ctypes

    try:
        if method == _LZ4:
            return ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe
        function = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    except (OSError, AttributeError):
        return None
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t] * 2, ctypes.c_size_t
    return function


def _unpack(data: bytes, method: int, size: int) -> bytes:
    import ctypes

    function, image = _unpacker(method), ctypes.create_string_buffer(size)
    if function is None:
        return b""
    written = function(data, image, len(data), size) if method == _LZ4 else function(image, size, data, len(data))
    return image.raw if written == size else b""
