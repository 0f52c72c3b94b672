from cpython.object cimport PyObject

from cuda.core._objects.exchange.arrays cimport Array
from cuda.core._objects.exchange.dlpack cimport DataType


cdef struct Summary:
    DataType dtype        # Its code is 255 if DLPack has none.
    PyObject* numpy_dtype  # Borrowed from the array, or NULL.
    size_t itemsize
    size_t count
    size_t last_extent
    bint is_contiguous    # In C order.


cdef Summary summarize(Array view) except *
cdef str type_name(Summary* array)
