# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/classes.pxi. Do not edit: run `nox -s regen`.
# The base classes: one struct, and a run of them.


cdef class RecordBase:
    """What a struct and an array of structs have in common."""

    cdef Layout layout
    cdef Storage storage
    cdef char* data
    cdef size_t count
    cdef Py_ssize_t stride  # the struct's size, except in a slice with a step

    cdef int place(self, Layout layout, Storage storage, char* data, size_t count) except -1:
        self.layout, self.storage, self.data, self.count, self.stride = layout, storage, data, count, layout.row.size
        return 0

    cdef int allocate(self, size_t count) except -1:
        if self.layout is not None:
            raise TypeError(f"this {type(self).__name__} is already initialized")
        cdef Layout layout = type(self)._layout
        cdef Storage storage = allocate_storage(count, layout.row.size)
        return self.place(layout, storage, <char*>storage.allocation, count)

    cdef int check_usable(self, bint writes) except -1:
        if self.layout is None:
            raise ValueError(f"this {type(self).__name__} has no memory, as its __init__ did not run")
        if writes and self.storage.readonly:
            raise ValueError(f"This {type(self).__name__} instance is read-only")
        return 0

    cdef Span span(self):
        self.check_usable(False)
        if self.count > 1 and self.stride != self.layout.row.size:
            raise ValueError(f"this {type(self).__name__} is not one contiguous piece of memory")
        return span_of(self.storage, self.data, self.count * self.layout.row.size)

    cdef object as_numpy(self):
        import numpy

        self.check_usable(False)
        cdef Py_ssize_t reach = (<Py_ssize_t>self.count - 1) * self.stride if self.count else 0
        cdef Py_ssize_t before = max(-reach, 0)
        span = span_of(self.storage, self.data - before, abs(reach) + self.layout.row.size)
        return numpy.recarray(self.count, self.layout.dtype(), buf=span, offset=before, strides=(self.stride,))

    cdef int store(self, Py_ssize_t index, value) except -1:
        self.check_usable(True)
        if isinstance(value, RecordBase):
            return copy_record(self.storage, self.data + index * self.stride, self.layout, value, "value")
        self.as_numpy()[index:index + 1] = value
        return 0

    @property
    def ptr(self):
        """The address of the first struct."""
        return <size_t>self.data

    def __int__(self):
        return <size_t>self.data

    def __eq__(self, other):
        if not isinstance(other, RecordBase):
            return NotImplemented
        cdef RecordBase right = other
        if self.layout is not right.layout or self.count != right.count:
            return False
        cdef Py_ssize_t index
        for index in range(<Py_ssize_t>self.count):
            if memcmp(self.data + index * self.stride, right.data + index * right.stride, self.layout.row.size):
                return False
        return True

    def __repr__(self):
        suffix = f"_Array_{self.count}" if self.count > 1 else ""
        return f"<{type(self).__module__}.{type(self).__name__}{suffix} object at {id(self):#x}>"

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        if isinstance(self, RecordArray) and flags & PyBUF_FORMAT:
            try:
                PyObject_GetBuffer(self.as_numpy(), view, flags)
                return
            except (ImportError, ValueError):  # No NumPy, or a union, which no buffer format describes.
                pass
        PyObject_GetBuffer(self.span(), view, flags)

    def __copy__(self):
        self.check_usable(False)
        cdef RecordBase copy = new_records(self.layout.row, self.count)
        cdef Py_ssize_t index
        for index in range(<Py_ssize_t>self.count):
            copy.store(index, view_of(self.layout, self.storage, self.data + index * self.stride, 1))
        return copy

    def __reduce__(self):
        cdef RecordBase copy = self.__copy__()
        if copy.storage.kept:
            raise TypeError(f"this {type(self).__name__} points at other objects, so it cannot be pickled")
        return _unpickle, (type(self), bytearray(copy.span()))


def _unpickle(cls, data):
    return cls.from_buffer(data)


cdef RecordBase view_of(Layout layout, Storage storage, char* data, size_t count, cls=None):
    if cls is None:
        cls = layout.cls
    cdef RecordBase view = cls.__new__(cls)
    view.place(layout, storage, data, count)
    return view


cdef RecordBase as_record(Layout layout, value, const char* name):
    if not isinstance(value, RecordBase) or (<RecordBase>value).layout is not layout:
        raise TypeError(f"{name.decode()}: expected {layout.cls.__name__}, got {type(value).__name__}")
    return value


cdef int copy_record(Storage storage, char* target, Layout layout, value, const char* name) except -1:
    """The copy keeps alive whatever the original does."""
    cdef RecordBase source = as_record(layout, value, name)
    if source.count != 1:
        raise ValueError(f"{name.decode()}: expected one {layout.cls.__name__}, got {source.count}")
    cdef size_t start = <size_t>source.data, address
    # Dropped last, as releasing a buffer can run Python code.
    replaced = []
    with cython.critical_section(storage, source.storage):
        for address, kept in list(source.storage.kept.items()):
            if start <= address < start + layout.row.size:
                replaced.append(storage.kept.get(<size_t>target + (address - start)))
                storage.kept[<size_t>target + (address - start)] = kept
        memmove(target, source.data, layout.row.size)
    return 0


cdef RecordBase view_of_address(cls, ptr, size_t count, bint readonly, owner):
    cdef char* data = <char*>to_address(ptr, "ptr")
    if data == NULL:
        raise ValueError("ptr must not be null (0)")
    return view_of(cls._layout, borrow_storage(owner, readonly), data, count, cls)


cdef RecordBase view_of_buffer(cls, buffer):
    cdef Layout layout = cls._layout
    cdef Span span = borrow_span(buffer, "buffer")
    cdef size_t size = layout.row.size
    if span.size % size if layout.row.is_array else span.size != size:
        needed = f"a multiple of {size}" if layout.row.is_array else size
        raise ValueError(f"buffer length must be {needed} bytes, not {span.size}")
    return view_of(layout, span.storage, span.data, span.size // size, cls)


cdef RecordBase view_of_numpy(cls, data):
    import numpy

    cdef Layout layout = cls._layout
    if not isinstance(data, numpy.ndarray):
        raise TypeError("data: expected a NumPy ndarray")
    if data.ndim != 1 if layout.row.is_array else data.size != 1:
        raise ValueError("data array must be 1D" if layout.row.is_array else "data array must have a size of 1")
    if data.dtype != layout.dtype():
        raise ValueError(f"data: expected the dtype {layout.row.dtype_name.decode()}")
    address, readonly = data.__array_interface__["data"]
    view = view_of(layout, borrow_storage(data, readonly), <char*><size_t>address, data.size, cls)
    if data.size > 1:
        view.stride = data.strides[0]
    return view


cdef class Record(RecordBase):
    """One C struct. A new one is all zeros."""

    def __init__(self):
        self.allocate(1)

    @classmethod
    def from_ptr(cls, ptr, readonly=False, owner=None):
        """A view of the struct at an address, which keeps `owner` alive. With no owner, a copy of it."""
        cdef RecordBase view = view_of_address(cls, ptr, 1, readonly, owner)
        if owner is None:
            view.storage = allocate_storage(1, view.layout.row.size)
            view.storage.readonly = readonly
            view.data = <char*>memcpy(view.storage.allocation, view.data, view.layout.row.size)
        return view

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
        self.store(0, value)


cdef class RecordArray(RecordBase):
    """A run of C structs. With one item a number reads as itself; otherwise members read as NumPy arrays."""

    def __init__(self, size=1):
        self.allocate(to_count64(size, "size"))

    @classmethod
    def from_ptr(cls, ptr, size=1, readonly=False, owner=None):
        """A view of `size` structs at an address, which keeps `owner` alive."""
        return view_of_address(cls, ptr, to_count64(size, "size"), readonly, owner)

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
        return self.as_numpy()

    cdef Py_ssize_t position(self, Py_ssize_t index) except -1:
        if not -<Py_ssize_t>self.count <= index < <Py_ssize_t>self.count:
            raise IndexError("index is out of bounds")
        return index + <Py_ssize_t>self.count if index < 0 else index

    def __len__(self):
        return self.count

    def __iter__(self):
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, key):
        self.check_usable(False)
        cdef RecordBase part
        if isinstance(key, slice):
            chosen = range(self.count)[key]
            part = view_of(self.layout, self.storage, self.data, len(chosen))
            if chosen:
                part.data += <Py_ssize_t>chosen.start * self.stride
            if len(chosen) > 1:
                part.stride = <Py_ssize_t>chosen.step * self.stride
            return part
        if PyIndex_Check(key) and getattr(key, "ndim", 0) == 0:
            return view_of(self.layout, self.storage, self.data + self.position(key) * self.stride, 1)
        found = self.as_numpy()[key]
        return found if isinstance(key, str) or found.dtype != self.layout.dtype() else self.from_data(found)

    def __setitem__(self, key, value):
        if PyIndex_Check(key) and getattr(key, "ndim", 0) == 0:
            self.store(self.position(key), value)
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
                self.store(position, copies[index])
        else:
            self.as_numpy()[key] = (<RecordBase>value).as_numpy() if isinstance(value, RecordBase) else value
