# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/sequences.pxi. Do not edit: run `nox -s regen`.
# What a list reads as, where it is neither an array class nor a NumPy array.


@cython.final
cdef class Numbers:
    """A run of numbers. It has the attributes of a `memoryview`, and those of Cython's, which NVIDIA's return."""

    cdef object view

    def __cinit__(self, buffer):
        self.view = memoryview(buffer)

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        PyObject_GetBuffer(self.view, view, flags)

    def __getattr__(self, name):
        return getattr(self.view, name)

    def __len__(self):
        return len(self.view)

    def __iter__(self):
        return iter(self.view)

    def __getitem__(self, key):
        if key is Ellipsis:
            return self
        return Numbers(self.view[key]) if isinstance(key, slice) else self.view[key]

    def __setitem__(self, key, value):
        self.view[key] = value

    def __eq__(self, other):
        return self.view == other

    def __repr__(self):
        return f"<Numbers {self.view.tolist()}>"

    @property
    def size(self):
        return len(self.view)

    @property
    def base(self):
        return self.view

    @property
    def T(self):
        return self

    def copy(self):
        return Numbers(memoryview(bytearray(self.view.tobytes())).cast(self.view.format))

    def copy_fortran(self):
        return self.copy()

    def is_c_contig(self):
        return self.view.contiguous

    def is_f_contig(self):
        return self.view.contiguous

    def count(self, value):
        return self.view.tolist().count(value)

    def index(self, value, start=0, stop=None):
        return self.view.tolist().index(value, start, len(self.view) if stop is None else stop)


cdef object numbers_in(Span span, char category, size_t item_size):
    return Numbers(memoryview(span).cast(struct_code(category, item_size)))


cdef object new_numbers(char category, size_t item_size, size_t count):
    return numbers_in(new_span(count, item_size), category, item_size)


cdef void* numbers_data(numbers) noexcept:
    cdef Py_buffer* view = PyMemoryView_GET_BUFFER((<Numbers>numbers).view)
    return view.buf if view.len else NULL


@cython.final
@cython.internal
cdef class Structs(list):
    """A list of structs that has the members of its first, as NVIDIA's bindings give only that one."""

    cdef object first

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(f"a list of structs has no attribute {name!r}")
        return getattr(self.first, name)

    def __setattr__(self, name, value):
        setattr(self.first, name, value)

    def __reduce__(self):
        return list, (list(self),)


cdef object structs_at(Layout layout, Storage storage, char* first, size_t count, bint has_room):
    if not (count or has_room):
        return []
    cdef Structs structs = Structs()
    structs.first = view_of(layout, storage, first, 1)
    structs.extend([view_of(layout, storage, first + index * layout.row.size, 1) for index in range(count)])
    return structs
