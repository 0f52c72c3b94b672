# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/memory.pxi. Do not edit: run `nox -s regen`.
# Who owns the bytes behind a record, and what the pointers among them point at.


@cython.final
@cython.internal
cdef class Storage:
    """Shared by a record and every view into it."""

    cdef void* allocation
    cdef object owner  # of memory that is not our own
    cdef bint readonly
    cdef dict kept  # by the address of a pointer: the Span or Record that it was set to

    def __cinit__(self):
        self.kept = {}

    def __dealloc__(self):
        PyMem_Free(self.allocation)


cdef Storage allocate_storage(size_t count, size_t size):
    cdef Storage storage = Storage.__new__(Storage)
    storage.allocation = PyMem_Calloc(count, size)
    if storage.allocation == NULL:
        raise MemoryError(f"no memory for {count} items of {size} bytes")
    return storage


cdef Storage borrow_storage(owner, bint readonly):
    cdef Storage storage = Storage.__new__(Storage)
    storage.owner, storage.readonly = owner, readonly
    return storage


cdef extern from *:
    """
    #define clear_exporter(view) Py_CLEAR((view)->obj)
    """
    # Cython starts `__getbuffer__` with a reference to None in `view.obj`, which filling the view would leak.
    void clear_exporter(Py_buffer* view)


@cython.final
@cython.internal
cdef class Span:
    """A run of bytes, which NumPy arrays and memoryviews are made over."""

    cdef Storage storage
    cdef char* data
    cdef size_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        PyBuffer_FillInfo(view, self, self.data, self.size, self.storage.readonly, flags)


cdef Span span_of(Storage storage, char* data, size_t size):
    cdef Span span = Span.__new__(Span)
    span.storage, span.data, span.size = storage, data, size
    return span


cdef Span new_span(size_t count, size_t size):
    cdef Storage storage = allocate_storage(count, size)
    return span_of(storage, <char*>storage.allocation, count * size)


cdef Span borrow_span(buffer, const char* name):
    """The memoryview stops the buffer from being resized for as long as we point into it."""
    if not PyObject_CheckBuffer(buffer):
        raise TypeError(f"{name.decode()}: expected a buffer, got {type(buffer).__name__}")
    if getattr(getattr(buffer, "dtype", None), "names", None) and buffer.flags.c_contiguous:
        # NumPy exports no buffer of records whose fields overlap.
        buffer = buffer.reshape(-1).view("u1")
    view = memoryview(buffer)
    if not view.contiguous:
        raise ValueError(f"{name.decode()}: this {type(buffer).__name__} is not one contiguous piece of memory")
    cdef Py_buffer* exported = PyMemoryView_GET_BUFFER(view)
    return span_of(borrow_storage(view, exported.readonly), <char*>exported.buf, exported.len)


cdef bint is_address(value) except -1:
    """A NumPy integer is both a number and a buffer, and stands for an address."""
    return not PyObject_CheckBuffer(value) or (PyIndex_Check(value) and getattr(value, "ndim", 0) == 0)


cdef str struct_code(char category, size_t size):
    """The `struct` module's code for a number. NumPy reads these too."""
    if category == b"f":
        return "f" if size == 4 else "d"
    code = "b" if size == 1 else "h" if size == 2 else "i" if size == 4 else "q"
    return code if category == b"i" or category == b"p" else code.upper()


cdef str text_in(const char* text, size_t room):
    """Up to the first NUL, which a full array lacks."""
    cdef const char* end = <const char*>memchr(text, 0, room)
    return PyUnicode_DecodeUTF8(text, end - text if end != NULL else <Py_ssize_t>room, "replace")
