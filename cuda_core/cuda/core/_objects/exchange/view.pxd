from libc.stdint cimport uintptr_t

from cuda.core._base.ownership cimport Resource
from cuda.core._objects.exchange.dlpack cimport ImportedTensor, Place


cdef class StridedMemoryView:
    cdef readonly uintptr_t ptr
    cdef readonly bint readonly
    cdef readonly object exporting_obj
    cdef Place place
    cdef bint may_be_managed      # If set, `place` says device memory, and `exact_place` asks the driver.
    cdef object owner             # Keeps the memory alive.
    cdef object storage           # The same, even if `exporting_obj` is closed or given other memory.
    cdef ImportedTensor imported  # If set, it supplies the layout and the dtype when they are first asked for.
    cdef tuple given_shape        # If set, it supplies the layout, with `given_byte_strides`.
    cdef tuple given_byte_strides
    cdef object known_layout
    cdef object known_dtype
    cdef Resource known_use
    cdef object __weakref__


cdef StridedMemoryView view_for_work(source, uintptr_t stream)
cdef Resource use_of(StridedMemoryView view)
