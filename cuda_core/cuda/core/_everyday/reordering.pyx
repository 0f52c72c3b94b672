"""Copies between host arrays whose axes lie in different orders."""

from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy


cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address) ((void)0)
    #endif
    """
    void prefetch(const char* address) nogil

cdef enum:
    # A tile is this many columns, which run along the source's densest axis.
    WIDTH = 64
    COLUMN_BYTES = 512
    TILE_PAIRS = WIDTH * COLUMN_BYTES >> 4
    LINE_BYTES = 64
    LOOKAHEAD = 4  # In columns. They lie too far apart for the processor to foresee.
    LEAST_PLANE = 16  # In elements.
    LEAST_BYTES = 128 << 10  # A smaller array stays in the cache anyway.

# Two axes of an array. A step is in bytes.
cdef struct Plane:
    char* start
    Py_ssize_t row_step
    Py_ssize_t column_step

cdef struct Pair:
    uint64_t first
    uint64_t second

ctypedef fused Item:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Pair


cdef inline char* address_in(Plane plane, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return plane.start + row * plane.row_step + column * plane.column_step


cdef void copy_plane(Plane target, Plane source, Py_ssize_t rows, Py_ssize_t columns, Item* tile) noexcept nogil:
    """Each tile is gathered first, as steps that are powers of two all compete for the same lines of the cache."""
    cdef Py_ssize_t across, down, top, left, height, width, row, column, line
    cdef Py_ssize_t tallest = COLUMN_BYTES // sizeof(Item), per_line = LINE_BYTES // sizeof(Item)
    for across in range((columns + WIDTH - 1) // WIDTH):
        for down in range((rows + tallest - 1) // tallest):
            top, left = down * tallest, across * WIDTH
            height, width = min(tallest, rows - top), min(<Py_ssize_t>WIDTH, columns - left)
            for column in range(width):
                if left + column + LOOKAHEAD < columns:
                    for line in range((height + per_line - 1) // per_line):
                        prefetch(address_in(source, top + line * per_line, left + column + LOOKAHEAD))
                for row in range(height):  # With `memcpy`, as the elements may not be aligned.
                    memcpy(&tile[row * WIDTH + column], address_in(source, top + row, left + column), sizeof(Item))
            for row in range(height):
                if width == WIDTH and target.column_step == sizeof(Item):
                    memcpy(address_in(target, top + row, left), &tile[row * WIDTH], WIDTH * sizeof(Item))
                    continue
                for column in range(width):
                    memcpy(address_in(target, top + row, left + column), &tile[row * WIDTH + column], sizeof(Item))


cdef void copy_planes(
    Py_buffer* target, Py_buffer* source, int axis, char* to, char* origin, Pair* tile
) noexcept nogil:
    """The last two axes are the planes'."""
    if axis < source.ndim - 2:
        for _ in range(source.shape[axis]):
            copy_planes(target, source, axis + 1, to, origin, tile)
            to += target.strides[axis]
            origin += source.strides[axis]
        return
    cdef Plane into = Plane(to, target.strides[axis], target.strides[axis + 1])
    cdef Plane out_of = Plane(origin, source.strides[axis], source.strides[axis + 1])
    cdef Py_ssize_t rows = source.shape[axis], columns = source.shape[axis + 1]
    if source.itemsize == 1:
        copy_plane(into, out_of, rows, columns, <uint8_t*>tile)
    elif source.itemsize == 2:
        copy_plane(into, out_of, rows, columns, <uint16_t*>tile)
    elif source.itemsize == 4:
        copy_plane(into, out_of, rows, columns, <uint32_t*>tile)
    elif source.itemsize == 8:
        copy_plane(into, out_of, rows, columns, <uint64_t*>tile)
    else:
        copy_plane(into, out_of, rows, columns, tile)


def _densest_axis(array):
    """The one that runs through memory in the shortest steps, or None if all elements are at one address."""
    axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.strides[axis]]
    return min(axes, key=lambda axis: abs(array.strides[axis]), default=None)


def copy_into(target, source):
    """They have one shape and dtype. NumPy would miss the cache at every element of a large transpose."""
    cdef Py_buffer to, origin
    cdef Pair[TILE_PAIRS] tile
    is_worth_tiles = source.nbytes > LEAST_BYTES and source.itemsize in (1, 2, 4, 8, 16)
    axes = (_densest_axis(source), _densest_axis(target)) if is_worth_tiles else (None, None)
    if None in axes or axes[0] == axes[1] or source.shape[axes[0]] * source.shape[axes[1]] < LEAST_PLANE:
        numpy.copyto(target, source)
        return
    PyObject_GetBuffer(numpy.moveaxis(target, axes, (-2, -1)), &to, PyBUF_STRIDES | PyBUF_WRITABLE)
    try:
        PyObject_GetBuffer(numpy.moveaxis(source, axes, (-2, -1)), &origin, PyBUF_STRIDES)
        with nogil:
            copy_planes(&to, &origin, 0, <char*>to.buf, <char*>origin.buf, tile)
        PyBuffer_Release(&origin)
    finally:
        PyBuffer_Release(&to)
