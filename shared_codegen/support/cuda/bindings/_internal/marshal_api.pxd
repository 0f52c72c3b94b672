# `marshal/marshal.h`, for the generated modules.

from cpython.object cimport PyTypeObject
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "_internal/marshal/marshal.h":
    ctypedef struct Member
    ctypedef struct Type:
        uint8_t kind
        uint16_t flags
        uint32_t size
        const char* dtype_name
        const Member* members
        size_t count
        PyTypeObject* cls
    ctypedef struct Member:
        const char* name
        Type* type
        size_t (*needed)(const void* owner) noexcept
        uint32_t offset
        uint32_t length
        uint8_t shape
        uint16_t flags
        uint16_t counter
    ctypedef struct Constant:
        pass
    ctypedef struct Choices:
        pass
    ctypedef struct Scratch:
        pass
    ctypedef struct Callback:
        void* function
        void* data

    enum:
        ALLOW_WRITE
        ALLOW_NULL
        ALLOW_ADDRESS
        ALLOW_SHARED_BYTE
        NEEDS_TERMINATOR
        SKIP_BOM
        REFUSE_BYTES
        COPY_TEXT

    int import_marshal() except -1
    int add_types(dict namespace, Type** types, size_t count) except -1
    int add_constants(dict namespace, const Constant* constants, size_t count) except -1
    int add_method(cls, const char* name, function) except -1
    Type* row_of_class(cls, const char* name) except NULL

    int8_t to_int8(value, const char* name) except? -1
    int16_t to_int16(value, const char* name) except? -1
    int32_t to_int32(value, const char* name) except? -1
    int64_t to_int64(value, const char* name) except? -1
    long to_long(value, const char* name) except? -1
    uint8_t to_uint8(value, const char* name) except? 0xFF
    uint16_t to_uint16(value, const char* name) except? 0xFFFF
    uint32_t to_uint32(value, const char* name) except? <uint32_t>-1
    uint64_t to_uint64(value, const char* name) except? <uint64_t>-1
    unsigned long to_ulong(value, const char* name) except? <unsigned long>-1
    int32_t to_count32(value, const char* name) except -1
    int64_t to_count64(value, const char* name) except -1
    float to_float(value, const char* name) except? -1
    double to_double(value, const char* name) except? -1
    uint64_t to_enum(value, Type* type, const char* name) except? <uint64_t>-1
    uint64_t to_handle(value, Type* type, const char* name) except? <uint64_t>-1
    bint is_number(value)
    void* to_address(value, const char* name) except? NULL
    void* to_handle_pointer(value, Type* type, const char* name) except? NULL
    void* to_struct(value, Type* type, int flags, const char* name) except? NULL

    object from_c(Type* type, const void* source)
    object from_c_array(Type* type, const void* source, size_t count)
    str from_text(const char* text)
    object new_output(Type* type)
    object new_block(Type* type, size_t count)
    void* box_data(box)
    void stamp_version(const Type* type, void* target)
    object failure(Type* status_type, long long status, int output_count)

    void open_scratch(Scratch* scratch, bint lasting)
    void close_scratch(Scratch* scratch)
    void* allocate(Scratch* scratch, size_t count, size_t size) except NULL
    void* to_buffer(Scratch* scratch, value, size_t needed, int flags, const char* name) except? NULL
    int check_spare_byte(Scratch* scratch, const char* name) except -1
    char* to_string(Scratch* scratch, value, int flags, const char* name) except? NULL
    void* to_array(Scratch* scratch, value, Type* type, size_t needed, int flags, const char* name) except? NULL
    void* to_buffers(
        Scratch* scratch, value, size_t count, const size_t* sizes, int flags, const char* name
    ) except? NULL
    int write_back(value, Type* type, const void* source, size_t count) except -1
    void* to_kernel_parameters(Scratch* scratch, value, const char* name) except? NULL
    int keep_for_handle(Scratch* scratch, uint64_t handle) except -1
    object take_from_handle(uint64_t handle)

    Callback* new_callback(void* function, void* data, bint runs_once) except? NULL
    void cancel_callback(Callback* callback)
    bint enter_callback(Callback* copy, void* callback) nogil
    void leave_callback(Callback* copy) nogil

    object note_buffer(noted, value, const char* name)
    object note_buffers_in(noted, value)
    object graph_buffers(noted)

    void* attribute_space(
        Scratch* scratch, const Choices* choices, long long key, size_t* size, const char* name
    ) except NULL
    object from_attribute(const Choices* choices, long long key, const void* source, size_t size)
    void* to_attribute(
        Scratch* scratch, const Choices* choices, long long key, value, size_t* size, int flags, const char* name
    ) except NULL
    void* attribute_spaces(
        Scratch* scratch, const Choices* choices, const void* keys, const size_t* sizes, size_t count, const char* name
    ) except NULL
    object from_attributes(const Choices* choices, const void* keys, const size_t* sizes, void** sources, size_t count)
    void* to_option_values(
        Scratch* scratch, const Choices* choices, const void* keys, size_t count, values, const char* name
    ) except? NULL

    size_t size_add(size_t a, size_t b)
    size_t size_subtract(size_t a, size_t b)
    size_t size_multiply(size_t a, size_t b)
    size_t size_max(size_t a, size_t b)
    size_t size_ceil_div(size_t a, size_t b)
    size_t size_when(bint condition, size_t size)
    size_t size_rows(size_t pitch, size_t width, size_t height)
