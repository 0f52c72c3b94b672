# The base classes: one struct, and a run of them.


cdef int allocate_records(RecordBase record, size_t count) except -1:
    block = new_block(record.row, count)
    with cython.critical_section(record):
        if not record.count and record.root == NULL:
            place_view(record, block, <char*>box_data(block), count)
            return 0
    raise TypeError(f"this {type(record).__name__} is already initialized")


cdef int check_usable(RecordBase record, bint writes) except -1:
    if not record.count and record.root == NULL:
        raise ValueError(f"this {type(record).__name__} has no memory, as its __init__ did not run")
    if writes and record.readonly:
        raise ValueError(f"This {type(record).__name__} instance is read-only")
    return 0


cdef Py_ssize_t stride_of(RecordBase record) noexcept:
    return record.stride if record.count > 1 else <Py_ssize_t>record.row.size


cdef object item_of(RecordBase record, Py_ssize_t index):
    return view_structs(record.row.cls, record.row, record, record.data + index * stride_of(record), 1)


cdef object as_numpy(RecordBase record):
    import numpy

    check_usable(record, False)
    cdef Py_ssize_t stride = stride_of(record)
    cdef Py_ssize_t reach = (<Py_ssize_t>record.count - 1) * stride if record.count else 0
    cdef Py_ssize_t before = max(-reach, 0)
    span = span_of(record, record.data - before, abs(reach) + record.row.size if record.count else 0)
    return numpy.recarray(record.count, dtype_of(record.row), buf=span, offset=before, strides=(stride,))


cdef int store_item(RecordBase record, Py_ssize_t index, value) except -1:
    check_usable(record, True)
    if isinstance(value, Aggregate):
        return store_struct(record, record.data + index * stride_of(record), record.row, value, "value")
    as_numpy(record)[index:index + 1] = value
    return 0


cdef bint are_equal(RecordBase left, RecordBase right) noexcept:
    if left.row != right.row or left.count != right.count:
        return False
    cdef Py_ssize_t index
    for index in range(<Py_ssize_t>left.count):
        if memcmp(left.data + index * stride_of(left), right.data + index * stride_of(right), left.row.size):
            return False
    return True


cdef class RecordBase(Aggregate):
    """What a struct and an array of structs have in common."""

    @property
    def ptr(self):
        """The address of the first struct."""
        check_usable(self, False)
        return get_pointer(self, NULL)

    def __int__(self):
        return self.ptr

    def __richcmp__(self, other, int operation):
        if not isinstance(other, RecordBase) or operation not in (Py_EQ, Py_NE):
            return NotImplemented
        return are_equal(self, other) == (operation == Py_EQ)

    def __repr__(self):
        suffix = f"_Array_{self.count}" if self.count > 1 else ""
        return f"<{type(self).__module__}.{type(self).__name__}{suffix} object at {id(self):#x}>"

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        check_usable(self, False)
        if self.row.flags & TYPE_ARRAY and flags & PyBUF_FORMAT:
            try:
                PyObject_GetBuffer(as_numpy(self), view, flags)
                return
            except (ImportError, ValueError):  # No NumPy, or a union, which no buffer format describes.
                pass
        if stride_of(self) != self.row.size:
            raise ValueError(f"this {type(self).__name__} is not one contiguous piece of memory")
        PyBuffer_FillInfo(view, self, self.data, self.count * self.row.size, self.readonly, flags)

    def __copy__(self):
        check_usable(self, False)
        copy = new_records(self.row, self.count)
        for index in range(self.count):
            store_item(copy, index, item_of(self, index))
        return copy

    def __reduce__(self):
        cdef RecordBase copy = self.__copy__()
        if (<Aggregate>copy.root).kept != NULL:
            raise TypeError(f"this {type(self).__name__} points at other objects, so it cannot be pickled")
        return _unpickle, (type(self), bytearray(span_of(copy, copy.data, copy.count * copy.row.size)))


def _unpickle(cls, data):
    return cls.from_buffer(data)


cdef RecordBase view_of(cls, block, char* data, size_t count):
    return view_structs(<PyTypeObject*>cls, row_of_class(cls, "cls"), block, data, count)


cdef char* address_in(ptr) except NULL:
    cdef char* data = <char*>to_address(ptr, "ptr")
    if data == NULL:
        raise ValueError("ptr must not be null (0)")
    return data


cdef RecordBase view_of_buffer(cls, buffer):
    """The memoryview stops the buffer from being resized for as long as we point into it."""
    cdef Type* row = row_of_class(cls, "cls")
    if not PyObject_CheckBuffer(buffer):
        raise TypeError(f"buffer: expected a buffer, got {type(buffer).__name__}")
    if getattr(getattr(buffer, "dtype", None), "names", None) and buffer.flags.c_contiguous:
        # NumPy exports no buffer of records whose fields overlap.
        buffer = buffer.reshape(-1).view("u1")
    pinned = memoryview(buffer)
    if not pinned.contiguous:
        raise ValueError(f"buffer: this {type(buffer).__name__} is not one contiguous piece of memory")
    cdef Py_buffer* view = PyMemoryView_GET_BUFFER(pinned)
    if view.len % row.size if row.flags & TYPE_ARRAY else view.len != row.size:
        needed = f"a multiple of {row.size}" if row.flags & TYPE_ARRAY else row.size
        raise ValueError(f"buffer length must be {needed} bytes, not {view.len}")
    return view_of(cls, borrow_block(pinned, view.readonly, False), <char*>view.buf, view.len // row.size)


cdef RecordBase view_of_numpy(cls, data):
    import numpy

    cdef Type* row = row_of_class(cls, "cls")
    if not isinstance(data, numpy.ndarray):
        raise TypeError("data: expected a NumPy ndarray")
    if data.ndim != 1 if row.flags & TYPE_ARRAY else data.size != 1:
        raise ValueError("data array must be 1D" if row.flags & TYPE_ARRAY else "data array must have a size of 1")
    if data.dtype != dtype_of(row):
        raise ValueError(f"data: expected the dtype {row.dtype_name.decode()}")
    address, readonly = data.__array_interface__["data"]
    view = view_of(cls, borrow_block(data, readonly, False), <char*><size_t>address, data.size)
    if data.size > 1:
        view.stride = data.strides[0]
    return view


cdef bint is_position(key) except -1:
    return PyIndex_Check(key) and getattr(key, "ndim", 0) == 0


cdef Py_ssize_t position_in(RecordBase record, Py_ssize_t index) except -1:
    if not -<Py_ssize_t>record.count <= index < <Py_ssize_t>record.count:
        raise IndexError("index is out of bounds")
    return index + <Py_ssize_t>record.count if index < 0 else index


cdef class Record(RecordBase):
    """One C struct. A new one is all zeros, except that a `dim3` starts at 1."""

    def __init__(self):
        allocate_records(self, 1)

    @classmethod
    def from_ptr(cls, ptr, readonly=False, owner=None):
        """A view of the struct at an address, which keeps `owner` alive. With no owner, a copy of it."""
        cdef char* data = address_in(ptr)
        if owner is not None:
            return view_of(cls, borrow_block(owner, readonly, True), data, 1)
        cdef Type* row = row_of_class(cls, "cls")
        block = new_block(row, 1)
        (<Aggregate>block).readonly = <bint>readonly
        return view_of(cls, block, <char*>memcpy(box_data(block), data, row.size), 1)

    @classmethod
    def from_buffer(cls, buffer):
        """A view of a buffer that is exactly as large as the struct."""
        return view_of_buffer(cls, buffer)

    @classmethod
    def from_data(cls, data):
        """A view of a NumPy array that holds one item of this struct's dtype."""
        return view_of_numpy(cls, data)

    def __setitem__(self, key, value):
        if key != 0:
            raise IndexError("index is out of bounds")
        store_item(self, 0, value)


cdef class RecordArray(RecordBase):
    """A run of C structs. With one item a number reads as itself; otherwise members read as NumPy arrays."""

    def __init__(self, size=1):
        allocate_records(self, to_count64(size, "size"))

    @classmethod
    def from_ptr(cls, ptr, size=1, readonly=False, owner=None):
        """A view of `size` structs at an address, which keeps `owner` alive."""
        return view_of(cls, borrow_block(owner, readonly, True), address_in(ptr), to_count64(size, "size"))

    @classmethod
    def from_buffer(cls, buffer):
        """A view of a buffer that holds a whole number of structs."""
        return view_of_buffer(cls, buffer)

    @classmethod
    def from_data(cls, data):
        """A view of a one-dimensional NumPy array of this struct's dtype."""
        return view_of_numpy(cls, data)

    @property
    def _data(self):
        """A `numpy.recarray` over the same memory. Programs written for NVIDIA's classes use this name."""
        return as_numpy(self)

    def __len__(self):
        return self.count

    def __iter__(self):
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, key):
        check_usable(self, False)
        cdef RecordBase part
        if isinstance(key, slice):
            chosen = range(self.count)[key]
            part = view_structs(self.row.cls, self.row, self, self.data, len(chosen))
            if chosen:
                part.data += <Py_ssize_t>chosen.start * stride_of(self)
            if len(chosen) > 1:
                part.stride = <Py_ssize_t>chosen.step * stride_of(self)
            return part
        if is_position(key):
            return item_of(self, position_in(self, key))
        found = as_numpy(self)[key]
        return found if isinstance(key, str) or found.dtype != dtype_of(self.row) else self.from_data(found)

    def __setitem__(self, key, value):
        if is_position(key):
            store_item(self, position_in(self, key), value)
        elif isinstance(value, RecordArray) and not isinstance(key, str):
            # NumPy would copy the pointers without what keeps their targets alive. The two may overlap.
            positions = range(self.count)
            positions = positions[key] if isinstance(key, slice) else __import__("numpy").array(positions)[key]
            if len(value) not in (1, len(positions)):
                raise ValueError(f"value: holds {len(value)} items, but {len(positions)} are chosen")
            copies = type(value)(len(positions))
            for index in range(len(positions)):
                copies[index] = value[index % len(value)]
            for index, position in enumerate(positions):
                store_item(self, position, copies[index])
        else:
            as_numpy(self)[key] = as_numpy(value) if isinstance(value, RecordBase) else value
