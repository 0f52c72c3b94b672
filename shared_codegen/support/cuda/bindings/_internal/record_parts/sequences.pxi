# What a list reads as, where it is neither an array class nor a NumPy array.


cdef object numbers_in(Span span, char category, size_t item_size):
    return memoryview(span).cast(struct_code(category, item_size))


cdef object new_numbers(char category, size_t item_size, size_t count):
    return numbers_in(new_span(count, item_size), category, item_size)


cdef void* numbers_data(numbers) noexcept:
    cdef Py_buffer* view = PyMemoryView_GET_BUFFER(numbers)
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
