# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/sequences.pxi. Do not edit: run `nox -s regen`.
# Sequences that serve programs written for NVIDIA's bindings as well as those written for our first release.


@cython.final
@cython.collection_type("sequence")
cdef class Numbers:
    """A run of numbers. It stands for a `memoryview`, and also has the attributes of Cython's."""

    cdef readonly object base

    def __cinit__(self, buffer):
        self.base = memoryview(buffer)

    @property
    def __class__(self):
        """`memoryview` cannot be subclassed, but `isinstance` also asks this."""
        return memoryview

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        PyObject_GetBuffer(self.base, view, flags)

    def __getattr__(self, name):
        return getattr(self.base, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.base.release()

    def __len__(self):
        return len(self.base)

    def __iter__(self):
        return iter(self.base)

    def __getitem__(self, key):
        if key is Ellipsis:
            return self
        return Numbers(self.base[key]) if isinstance(key, slice) else self.base[key]

    def __setitem__(self, key, value):
        key = slice(None) if key is Ellipsis else key
        if not isinstance(key, slice):
            self.base[key] = value
            return
        # Item by item, as `memoryview` takes `L` and `Q` for different types. The two may overlap.
        part = self.base[key]
        items = list(value) if hasattr(value, "__len__") else [value] * len(part)
        if len(items) != len(part):
            raise ValueError(f"value: holds {len(items)} items, but {len(part)} are chosen")
        for index, item in enumerate(items):
            part[index] = item

    def __eq__(self, other):
        return self.base == other

    def __repr__(self):
        return f"<Numbers {self.base.tolist()}>"

    @property
    def size(self):
        return len(self.base)

    @property
    def T(self):
        return self

    def copy(self):
        return Numbers(memoryview(bytearray(self.base.tobytes())).cast(self.base.format))

    def is_c_contig(self):
        return self.base.contiguous

    copy_fortran, is_f_contig = copy, is_c_contig

    def count(self, value):
        return self.base.tolist().count(value)

    def index(self, value, start=0, stop=None):
        return self.base.tolist().index(value, start, len(self.base) if stop is None else stop)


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


class _Runs(tuple):
    """The items in use of each of several structs. Beyond what a tuple does, it is the NumPy array of all items."""

    def __getitem__(self, key):
        if isinstance(key, slice):
            return runs_of(tuple.__getitem__(self, key), self._column[key])
        return tuple.__getitem__(self, key) if is_position(key) else self._column[key]

    def __setitem__(self, key, value):
        self._column[key] = value

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(f"a tuple of structs has no attribute {name!r}")
        return getattr(self._column, name)

    def __setattr__(self, name, value):
        setattr(self._column, name, value)

    def __array__(self, dtype=None, copy=None):
        return (self._column.copy() if copy else self._column).__array__(dtype)

    def __reduce__(self):
        return tuple, (tuple(self),)


cdef object runs_of(items, column):
    runs = _Runs(items)
    vars(runs)["_column"] = column
    return runs
