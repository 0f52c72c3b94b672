"""What a check of an array needs to know, read without making objects."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from cuda.core._objects.exchange cimport arrays
from cuda.core._objects.exchange.arrays cimport TORCH, dtypes
from cuda.core._objects.exchange.dlpack cimport CODE_COMPLEX, DEVICE_CUDA, DataType, Tensor

cdef enum:
    NO_CODE = 255
    MAX_REMEMBERED_DTYPES = 256

# Each holds DLPack's code, and then its bits in the next byte.
cdef dict code_by_dtype = {}


cdef DataType code_of(dtype) except *:
    packed = code_by_dtype.get(dtype)
    if packed is None:
        try:
            code, bits = (NO_CODE, 0) if dtype is None else dtypes().to_dlpack(dtype)
        except BufferError:
            code, bits = NO_CODE, 0
        if len(code_by_dtype) >= MAX_REMEMBERED_DTYPES:
            code_by_dtype.clear()
        packed = code_by_dtype[dtype] = code | bits << 8
    cdef int both = packed
    return DataType(both & 0xFF, both >> 8, 1)


cdef inline void add_axis(Summary* array, size_t extent, int64_t stride, int64_t unit) noexcept:
    """The fastest axis comes first. `unit` is the stride of one item."""
    if extent != 1 and stride != <int64_t>array.count * unit:
        array.is_contiguous = False
    array.count *= extent


cdef Summary of_tensor(Tensor* tensor) noexcept:
    cdef Summary array = Summary(tensor.dtype, NULL, tensor.dtype.bits * tensor.dtype.lanes // 8, 1, 1, True)
    cdef int axis
    array.last_extent = tensor.shape[tensor.ndim - 1] if tensor.ndim else 1
    for axis in reversed(range(tensor.ndim)):
        add_axis(&array, tensor.shape[axis], tensor.strides[axis] if tensor.strides else <int64_t>array.count, 1)
    array.is_contiguous |= array.count == 0
    return array


cdef bint glance(source, Library library, Glance* seen) except -1:
    """Read one of the commonest arrays with no view. False for whatever only a view can deal with, or explain."""
    cdef Tensor tensor
    if library != TORCH:
        memory = source.data
        seen.address, seen.device_id = memory.ptr, memory.device_id
        is_contiguous = getattr(source, "_c_contiguous", False)  # Its public form makes an object.
        seen.array = Summary(code_of(source.dtype), NULL, 0, source.size, 0, is_contiguous)
        return True
    try:
        arrays.torch_table.borrow_without_ordering(<void*>source, &tensor)
    except Exception:
        return False
    seen.address, seen.device_id = <uintptr_t>tensor.data + tensor.byte_offset, tensor.device.id
    seen.array = of_tensor(&tensor)
    return tensor.device.type == DEVICE_CUDA and tensor.dtype.code != CODE_COMPLEX and not arrays.torch_is_neg(source)


cdef Summary summarize(Array view) except *:
    cdef Summary array = Summary(DataType(0, 0, 0), NULL, 0, 1, 1, True)
    cdef tuple shape, strides
    cdef int64_t unit = 1
    cdef Py_ssize_t axis
    if view.imported is not None:
        return of_tensor(&view.imported.tensor)
    with cython.critical_section(view):
        if view.has_summary:
            return view.summary
    if view.given_shape is not None:
        shape, strides = view.given_shape, view.given_byte_strides
        unit = array.itemsize = view.known_dtype.itemsize
    elif view.known_layout is None:
        raise ValueError("this StridedMemoryView is empty")
    else:
        layout = view.known_layout
        shape, strides, array.itemsize = layout.shape, layout.strides, layout.itemsize
    array.dtype, array.numpy_dtype = code_of(view.known_dtype), <PyObject*>view.known_dtype
    array.last_extent = shape[-1] if shape else 1
    for axis in reversed(range(len(shape))):
        add_axis(&array, shape[axis], <int64_t>array.count if strides is None else <int64_t>strides[axis], unit)
    array.is_contiguous |= array.count == 0
    with cython.critical_section(view):
        view.summary, view.has_summary = array, True
    return array


cdef str type_name(Summary* array):
    if array.numpy_dtype == NULL:
        return dtypes().name_of(array.dtype.code, array.dtype.bits, array.dtype.lanes)
    return "of no dtype" if array.numpy_dtype == <PyObject*>None else str(<object>array.numpy_dtype)
