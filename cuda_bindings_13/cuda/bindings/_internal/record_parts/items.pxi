# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/items.pxi. Do not edit: run `nox -s regen`.
# What a run of items reads as: `Numbers`, a NumPy array, an array class or a list.

cdef extern from *:
    """
    #define clear_exporter(view) Py_CLEAR((view)->obj)
    """
    # Cython starts `__getbuffer__` with a reference to None in `view.obj`, which filling the view would leak.
    void clear_exporter(Py_buffer* view)


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class Span:
    """A run of bytes, which NumPy arrays and memoryviews are made over."""

    cdef object box
    cdef char* data
    cdef size_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        PyBuffer_FillInfo(view, self, self.data, self.size, (<Aggregate>self.box).readonly, flags)


cdef Span span_of(box, char* data, size_t size):
    cdef Span span = Span.__new__(Span)
    span.box, span.data, span.size = box, data, size
    return span


cdef bint is_pointer(const Type* row) noexcept:
    return row.kind == KIND_ADDRESS or row.flags & TYPE_POINTER != 0


cdef str struct_code(const Type* row):
    """The `struct` module's code for a number. NumPy reads these too."""
    if row.kind == KIND_REAL:
        return "f" if row.size == 4 else "d"
    code = "b" if row.size == 1 else "h" if row.size == 2 else "i" if row.size == 4 else "q"
    return code if row.flags & TYPE_SIGNED or is_pointer(row) else code.upper()


cdef dict dtypes = {}


cdef object dtype_of(Type* row):
    if row.kind != KIND_STRUCT:
        return struct_code(row)
    if <size_t>row in dtypes:
        return dtypes[<size_t>row]
    import numpy

    cdef const Member* member
    layout = {"names": [], "formats": [], "offsets": [], "itemsize": row.size}
    for index in range(row.count):
        member = &row.members[index]
        item = "p" if member.shape >= SHAPE_LIST else dtype_of(member.type)
        layout["names"].append(member.name.decode())
        layout["formats"].append((item, (member.length,)) if member.length else item)
        layout["offsets"].append(member.offset)
    return dtypes.setdefault(<size_t>row, numpy.dtype(layout))


cdef object dtype_maker(size_t row):
    return lambda: dtype_of(<Type*>row)


cdef dict add_dtypes(dict namespace, Type** rows, size_t count):
    """Give a module its lazy names. Returns them, each with the function that makes the value."""
    lazy = {}
    for index in range(count):
        if rows[index].flags & TYPE_RECORD:
            lazy[rows[index].dtype_name.decode()] = dtype_maker(<size_t>rows[index])

    def find(name):
        if name == "__all__":
            return [known for known in names() if not known.startswith("_")]
        if name not in lazy:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, lazy[name]())

    def names():
        return sorted({*namespace, *lazy})

    namespace.update(__getattr__=find, __dir__=names)
    make_lazy(sys.modules.get(namespace["__name__"]))
    return lazy


cdef object items_at(box, Type* row, char* first, size_t count, bint has_room):
    if row.kind != KIND_STRUCT:
        return Numbers(memoryview(span_of(box, first, count * row.size)).cast(struct_code(row)))
    if row.flags & TYPE_ARRAY:
        return view_structs(row.cls, row, box, first, count)
    if not (count or has_room):
        return []
    cdef Structs structs = Structs()
    structs.first = view_structs(row.cls, row, box, first, 1)
    structs.extend([view_structs(row.cls, row, box, first + index * row.size, 1) for index in range(count)])
    return structs


cdef object items_in(block, Type* row, size_t count):
    """The first `count` items of a block, or all if it has fewer."""
    return items_at(block, row, (<Aggregate>block).data, min(count, (<Aggregate>block).count), False)


cdef object copy_items(Type* row, const void* first, size_t count):
    block = new_block(row, count if first != NULL else 0)
    if first != NULL:
        memcpy(box_data(block), first, count * row.size)
    return items_in(block, row, count)


cdef object as_ndarray(items):
    import numpy

    return numpy.asarray(as_numpy(items) if isinstance(items, RecordBase) else items)


cdef object one_or_all(items):
    return items[0] if len(items) == 1 else items


cdef str text_in(const char* text, size_t room):
    """Up to the first NUL, which a full array lacks."""
    cdef const char* end = <const char*>memchr(text, 0, room)
    return PyUnicode_DecodeUTF8(text, end - text if end != NULL else <Py_ssize_t>room, "replace")
