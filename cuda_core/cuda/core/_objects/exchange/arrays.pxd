from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uintptr_t

from cuda.core._base.ownership cimport Resource
from cuda.core._objects.exchange.dlpack cimport DataType, ExchangeTable, ImportedTensor, Place, Tensor
from cuda.core._objects.exchange.ordering cimport Consumer


# The commonest arrays have routes of their own, once one has been seen.
cdef enum Library:
    TORCH = 1
    CUPY = 2
    UNCOMMON = 0

cdef PyObject* cupy_array_type
cdef PyObject* torch_tensor_type
cdef PyObject* torch_parameter_type
cdef ExchangeTable* torch_table
cdef object torch_is_neg

cdef struct Origin:
    int device_id     # -1 if the array is on no device.
    uintptr_t stream  # 0 if its library does not say.

cdef struct Summary:
    DataType dtype         # Its code is 255 if DLPack has none.
    PyObject* numpy_dtype  # Borrowed from the array, or NULL.
    size_t itemsize
    size_t count
    size_t last_extent
    bint is_contiguous     # In C order.


cdef class Array:
    cdef readonly uintptr_t ptr
    """The address of the first element."""
    cdef readonly bint readonly
    """Whether the memory must not be written."""
    cdef readonly object exporting_obj
    """The object that a view was made from, or None."""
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
    cdef Summary summary
    cdef bint has_summary
    cdef bint is_from_interface
    cdef uintptr_t interface_stream  # The producer keeps it alive for as long as `exporting_obj`.
    cdef object given_stream         # `stream_ptr`, or the resource of a `Stream`.
    cdef object lent_capsule         # Holds the shape and strides that C callers borrow.
    cdef bint follows_work           # Its `owner` is memory whose stream is that of its latest use.
    cdef object __weakref__


cdef Array view_for_work(source, Consumer consumer)
cdef Origin origin_of(source) except *
cdef Library common_library(source) noexcept
cdef uintptr_t library_stream(Library library, int device_id) except 0
cdef Resource use_of_common(source)
cdef Resource use_of(Array view)
cdef size_t size_in_bytes(Array view) except? 1
cdef Place exact_place(Array view) except *
cdef object layout_of(Array view)
cdef tuple as_tuple(int64_t* numbers, int count)
cdef tuple strides_of(Tensor* tensor)
cdef object dtypes()
cdef bint is_jax_array(source) except -1
cdef bint is_torch_tensor(source) except -1
cdef int fill_from_any(Array view, source, stream_ptr) except -1
cdef int fill_from_dlpack(Array view, source, stream_ptr) except -1
cdef int fill_from_tensor(Array view, ImportedTensor imported) except -1
cdef int fill_from_interface(Array view, source, interface) except -1
cdef int fill_from_cuda_interface(Array view, source, interface, stream_ptr) except -1
