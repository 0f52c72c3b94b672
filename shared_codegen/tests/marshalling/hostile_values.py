"""Arguments that no function should crash on. Each is made anew, as a call may write to it."""

import array
import ctypes
import mmap
import pathlib

import numpy as np

from cuda.bindings import cufile, driver, nvml, runtime


class HostileError(Exception):
    pass


def _fail(*_):
    raise HostileError


def _acting(**methods):
    return type("_".join(methods), (), methods)


def _shrinking_list(item, method):
    """Converting the first item empties the list, which held the only reference to the others."""

    def empty(_):
        items.clear()
        return 1

    items = [_acting(**{method: empty})(), *(item() for _ in range(5))]
    return items


def _growing_list():
    items = [_acting(__index__=lambda _: items.extend(range(100)) or 1)(), 2]
    return items


def _shrinking_buffer():
    """Converting the second item tries to free the memory of the first."""
    memory = bytearray(600)
    return [memory, _acting(__index__=lambda _: memory.clear() or 1)(), memory, memory]


def _containing_itself():
    items = []
    items.append(items)
    return items


def _failing_midway():
    yield 1
    raise HostileError


def _released_view():
    with memoryview(bytearray(8)) as view:
        return view


def _closed_map():
    with mmap.mmap(-1, 8) as mapped:
        return mapped


def _read_only_array():
    return np.frombuffer(bytes(64), "u1")


_EDGES = [2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0)]
_NUMBERS = [0, 1, 2, -1, -(2**31) - 1, -(2**63), -(2**70), 10**5000, *_EDGES]
_CONSTANTS = [*_NUMBERS, None, True, 0.5, 1e300, float("nan"), float("-inf"), 1j, "", "te\0xt", "\ud800", "é" * 3000]
_BUFFERS = [
    *(lambda size=size: bytes(bytearray(size)) for size in (0, 1, 3)),
    *(lambda size=size: bytearray(b"x" * size) for size in (0, 1, 3, 64, 600)),
    lambda: memoryview(b"read only"),
    lambda: memoryview(bytearray(b"x" * 64))[::-1],
    lambda: memoryview(bytearray(b"x" * 65))[1:],
    lambda: array.array("b"),
    lambda: np.zeros(8)[::2],
    lambda: np.zeros((3, 3), order="F"),
    lambda: np.zeros((0, 3)),
    lambda: np.zeros((), "i8"),
    lambda: np.broadcast_to(np.int8(0), 600),
    lambda: np.zeros(2, "datetime64[s]"),
    lambda: np.float32(0),
    lambda: np.int64(-1),
    lambda: ctypes.c_int(1),
    _read_only_array,
    _released_view,
    _closed_map,
]
_SEQUENCES = [
    list,
    tuple,
    dict,
    lambda: [None] * 9,
    lambda: [[1], [2]],
    lambda: range(9),
    lambda: ((1,), ()),
    lambda: ((None, "x"), (None, ctypes.c_int)),
    lambda: ((2**64, 1), (ctypes.c_void_p, ctypes.Structure)),
    lambda: ((_acting(getPtr=_fail)(),), (None,)),
    lambda: _shrinking_list(lambda: int("9" * 9), "__index__"),
    lambda: _shrinking_list(driver.CUgraphNode, "__index__"),
    lambda: _shrinking_list(lambda: float("1.5"), "__float__"),
    _growing_list,
    _shrinking_buffer,
    _containing_itself,
    _failing_midway,
]
_OBJECTS = [
    object,
    lambda: pathlib.Path("a\0b"),
    lambda: ctypes.c_float,
    *(_acting(**{name: _fail}) for name in ("__index__", "__int__", "__float__", "__iter__", "__fspath__")),
    _acting(__len__=_fail, __getitem__=_fail),
    _acting(__len__=lambda _: 2**62, __getitem__=lambda _, index: [0][index]),
    _acting(__index__=lambda _: "text"),
    _acting(__getattr__=_fail),
    _acting(__buffer__=_fail),
    driver.CUstream,
    driver.CUdevice,
    driver.CUlaunchAttribute,
    runtime.dim3,
    lambda: driver.CUresult(0),
    nvml.Memory,
    lambda: nvml.Memory.__new__(nvml.Memory),
    lambda: nvml.FieldValue(0),
    lambda: nvml.FieldValue(4)[::-2],
    lambda: cufile.IOEvents(1),
]
MAKERS = [*(lambda value=value: value for value in _CONSTANTS), *_BUFFERS, *_SEQUENCES, *_OBJECTS]
# NumPy raises RuntimeError for a list that changes under it.
REFUSALS = TypeError, ValueError, OverflowError, MemoryError, BufferError, RuntimeError, HostileError


def is_wild_address(value):
    """A bare address is the caller's promise, so these go only where the bindings never follow one."""
    return isinstance(value, int) and 0 < value < 2**64
