# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/layouts.pxi. Do not edit: run `nox -s regen`.
# Makes a class from each row at import, and its NumPy dtype at first use.


@cython.final
@cython.internal
cdef class Layout:
    cdef RecordRow* row
    cdef object cls
    cdef dict fields  # by name
    cdef list to_check  # the fields with a count or a pointer, in them or below them
    cdef list made_dtypes  # threads that race may each add one, and all use the first

    def dtype(self):
        cdef Field field
        if not self.made_dtypes:
            import numpy

            self.made_dtypes.append(numpy.dtype({
                "names": list(self.fields),
                "formats": [field.numpy_format() for field in self.fields.values()],
                "offsets": [field.row.offset for field in self.fields.values()],
                "itemsize": self.row.size,
            }))
        return self.made_dtypes[0]


cdef inline Layout layout_of(RecordRow* row):
    return <Layout>row.layout


cdef Layout make_layout(RecordRow* row, str module):
    cdef Layout layout = Layout.__new__(Layout)
    cdef Field field
    layout.row, layout.fields, layout.to_check, layout.made_dtypes = row, {}, [], []
    for index in range(row.field_count):
        field = Field.__new__(Field)
        field.row, field.owner = &row.fields[index], row
        layout.fields[field.row.name.decode()] = field
        if field.needs_checking():
            layout.to_check.append(field)
    body = {"__slots__": (), "__module__": module, "__doc__": row.doc.decode(), "_layout": layout, **layout.fields}
    layout.cls = type(row.name.decode(), (RecordArray if row.is_array else Record,), body)
    Py_INCREF(layout)
    row.layout = <PyObject*>layout
    return layout


cdef dict add_records(dict namespace, RecordRow** rows, size_t count):
    """Add the classes to a module. Returns its lazy names, each with the function that makes the value.

    `rows` lists each struct after those that it holds by value.
    """
    lazy = {}
    module = namespace["__name__"]
    for index in range(count):
        layout = layout_of(rows[index]) if rows[index].layout else make_layout(rows[index], module)
        namespace[layout.cls.__name__] = layout.cls
        lazy[rows[index].dtype_name.decode()] = (<object>layout).dtype

    def find(name):
        if name == "__all__":
            return [known for known in names() if not known.startswith("_")]
        if name not in lazy:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return namespace.setdefault(name, lazy[name]())

    def names():
        return sorted({*namespace, *lazy})

    namespace.update(__getattr__=find, __dir__=names)
    return lazy
