# The DLPack ABI, version 1: https://dmlc.github.io/dlpack/latest/c_api.html

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t


cdef enum:
    DEVICE_CPU = 1
    DEVICE_CUDA = 2
    DEVICE_CUDA_HOST = 3
    DEVICE_CUDA_MANAGED = 13

cdef enum:
    CODE_INT = 0
    CODE_COMPLEX = 5

cdef enum:
    READ_ONLY_FLAG = 1
    PADDED_FLAG = 4  # Each element of a sub-byte type fills whole bytes.

cdef enum:
    MINOR_VERSION = 3

cdef struct Version:
    uint32_t major
    uint32_t minor

cdef struct Place:
    int32_t type
    int32_t id

cdef struct DataType:
    uint8_t code
    uint8_t bits
    uint16_t lanes

cdef struct Tensor:
    void* data
    Place device
    int32_t ndim
    DataType dtype
    int64_t* shape
    int64_t* strides
    uint64_t byte_offset

cdef struct ManagedTensor:
    Tensor tensor
    void* manager
    void (*deleter)(ManagedTensor*) noexcept nogil

cdef struct VersionedTensor:
    Version version
    void* manager
    void (*deleter)(VersionedTensor*) noexcept nogil
    uint64_t flags
    Tensor tensor

ctypedef void (*ReportError)(void* context, const char* kind, const char* message) noexcept nogil

cdef struct ExchangeTable:
    Version version
    ExchangeTable* older_table
    int (*allocate)(Tensor* prototype, VersionedTensor** result, void* context, ReportError report) noexcept nogil
    int (*export_without_ordering)(void* source, VersionedTensor** result) except -1
    int (*import_without_ordering)(VersionedTensor* tensor, void** result) except -1
    int (*borrow_without_ordering)(void* source, Tensor* result) except -1
    int (*current_stream)(int32_t device_type, int32_t device_id, void** result) except -1


cdef enum:
    USUAL_AXES = 6


@cython.final
cdef class ImportedTensor:
    cdef Tensor tensor
    cdef int64_t[2 * USUAL_AXES] usual_numbers
    cdef int64_t* extra_numbers
    cdef uint64_t flags
    cdef ManagedTensor* managed
    cdef VersionedTensor* versioned


cdef inline bint is_packed(ImportedTensor imported) noexcept:
    """Whether elements share bytes."""
    return imported.tensor.dtype.bits * imported.tensor.dtype.lanes % 8 != 0 and not imported.flags & PADDED_FLAG


cdef ImportedTensor adopt_versioned(VersionedTensor* versioned)
cdef VersionedTensor* take_versioned(capsule) except NULL
cdef ExchangeTable* exchange_table(source) except? NULL
cdef ImportedTensor import_from_table(ExchangeTable* table, source)
cdef ImportedTensor borrow_from_table(ExchangeTable* table, source)
cdef ImportedTensor import_from_method(source, stream)
cdef int check_export_request(Place device, dl_device, copy) except -1
cdef object export_capsule(
    owner, uintptr_t address, Place device, DataType dtype, tuple shape, tuple strides, uint64_t flags, max_version
)
