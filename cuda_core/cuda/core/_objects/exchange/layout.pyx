"""Shapes and strides."""

from libc.stdint cimport INT64_MAX, INT64_MIN

from cuda.core._base.checks cimport as_bounded

from cuda.core._base.checks import sequence


cdef tuple as_integers(values, str name, long long lowest):
    cdef tuple items = values if type(values) is tuple else sequence(values, name)
    return tuple([as_bounded(value, name, lowest, INT64_MAX) for value in items])


cdef tuple dense_strides(tuple shape, axes):
    """`axes` runs from the slowest axis to the fastest."""
    cdef list strides = [0] * len(shape)
    step = 1
    for axis in reversed(axes):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


cdef class StridedLayout:
    """StridedLayout(shape, strides, itemsize, divide_strides=False)\n--\n
    Where an array's elements lie.

    shape: the extent of each axis.
    strides: the step along each axis, in elements. None means dense, in C order.
    itemsize: the bytes in an element.
    divide_strides: says that `strides` is given in bytes.

    Raises `ValueError` if `shape` and `strides` differ in length, or a stride is not a whole number of elements.
    """

    cdef readonly tuple shape
    """The extent of each axis."""
    cdef readonly tuple strides
    """The step along each axis, in elements. None means dense, in C order."""
    cdef readonly Py_ssize_t itemsize
    """The bytes in an element."""

    def __init__(self, shape, strides, itemsize, divide_strides=False):
        self.shape = as_integers(shape, "shape", 0)
        self.itemsize = itemsize = as_bounded(itemsize, "itemsize", 1, INT64_MAX)
        if strides is None:
            return
        self.strides = as_integers(strides, "strides", INT64_MIN)
        if len(self.strides) != len(self.shape):
            raise ValueError(f"strides {self.strides} and shape {self.shape} must have the same length")
        if divide_strides:
            if any([stride % itemsize for stride in self.strides]):
                raise ValueError(f"strides {self.strides} must be divisible by the itemsize, {itemsize}")
            self.strides = tuple([stride // itemsize for stride in self.strides])

    @property
    def ndim(self):
        """The number of axes."""
        return len(self.shape)

    @property
    def volume(self):
        """The number of elements."""
        volume = 1
        for extent in self.shape:
            volume *= extent
        return volume

    @property
    def explicit_strides(self):
        """`strides`, spelled out where they are None."""
        return dense_strides(self.shape, range(len(self.shape))) if self.strides is None else self.strides

    @property
    def strides_in_bytes(self):
        """`strides` in bytes, or None."""
        return None if self.strides is None else tuple([stride * self.itemsize for stride in self.strides])

    @property
    def stride_order(self):
        """The axes, from the longest stride to the shortest."""
        keyed = sorted([(-abs(stride), axis) for axis, stride in enumerate(self.explicit_strides)])
        return tuple([pair[1] for pair in keyed])

    @property
    def offset_bounds(self):
        """The lowest and the highest offset of an element, or `(0, -1)` if there is none."""
        volume = self.volume
        if volume == 0 or self.strides is None:
            return 0, volume - 1
        low = high = 0
        for axis in range(len(self.shape)):
            span = (self.shape[axis] - 1) * self.strides[axis]
            if span < 0:
                low += span
            else:
                high += span
        return low, high

    cdef bint is_dense_in(self, axes) except -1:
        # The stride of an axis of extent 1 is never used.
        compared = zip(self.shape, self.explicit_strides, dense_strides(self.shape, axes))
        return self.volume == 0 or all([extent == 1 or actual == dense for extent, actual, dense in compared])

    @property
    def is_contiguous_c(self):
        """Whether the elements are dense, with the last axis changing fastest."""
        return self.is_dense_in(range(len(self.shape)))

    @property
    def is_contiguous_f(self):
        """Whether the elements are dense, with the first axis changing fastest."""
        return self.is_dense_in(range(len(self.shape))[::-1])

    @property
    def is_contiguous_any(self):
        """Whether the elements are dense in some order of the axes."""
        return self.is_dense_in(self.stride_order)

    def __eq__(self, other):
        if not isinstance(other, StridedLayout):
            return NotImplemented
        return (self.shape, self.strides, self.itemsize) == (other.shape, other.strides, other.itemsize)

    def __hash__(self):
        return hash((self.shape, self.strides, self.itemsize))

    def __repr__(self):
        return f"StridedLayout(shape={self.shape}, strides={self.strides}, itemsize={self.itemsize})"
