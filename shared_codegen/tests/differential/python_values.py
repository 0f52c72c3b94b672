"""Makes arguments for either bindings, and turns what they return into plain data."""

import ctypes
import importlib
import inspect

import numpy
from c_memory import Memory, random_text, read

from bindgen.model import Record


def address_of(made):
    return made.getPtr() if hasattr(made, "getPtr") else made.ptr


class Side:
    """One library of whichever bindings this process imports."""

    def __init__(self, library):
        self.library, self.memory = library, Memory(library)
        self.module = importlib.import_module(f"cuda.bindings.{library.face.also_in}.{library.name}".replace("..", "."))
        self._structs = {value.public: value for value in library.values.by_name.values() if value.kind == "struct"}

    def class_of(self, value):
        module, _, name = value.public.rpartition(".")
        return getattr(importlib.import_module(f"cuda.bindings.{module}") if module else self.module, name, None)

    def wrap(self, value, number, plain=False):
        cls = None if plain or not value.is_class else self.class_of(value)
        # NVIDIA's enums may be older than the header.
        return cls(number) if cls and (value.kind != "enum" or number in list(cls)) else number

    def make(self, value, rng, plain=False):
        """With `plain`, a handle or an enum is a bare integer."""
        if value.kind == "string":
            text = random_text(rng, 10)
            return text.decode() if self.library.style.raises and not plain else text
        if value.kind not in ("struct", "record"):
            return self.wrap(value, self.memory.number(value.ctype, rng), plain)
        if not self.class_of(value):
            return self.memory.allocate(self.sample(value, rng))
        made, raw = self.new(value), self.sample(value, rng)
        ctypes.memmove(address_of(made), raw, min(len(raw), self.room_in(made, len(raw))))
        return made

    def new(self, value):
        try:
            return self.class_of(value)()
        except TypeError:  # NVIDIA's class of a struct that is declared inside a union can only be a view.
            return self.class_of(value)(self.memory.allocate(bytes(self.memory.size(value.ctype))))

    def sample(self, value, rng):
        """A struct is only ever copied, so any bytes do, and none of them is an address that differs by process."""
        is_struct = isinstance(self.library.model.declaration(value.ctype), Record)
        if value.kind == "record":
            return self.memory.sample(value.ctype, rng)
        return rng.randbytes(self.memory.size(value.ctype)) if is_struct else self.memory.sample(value.ctype, rng)

    @staticmethod
    def room_in(made, default):
        try:
            return memoryview(made).nbytes
        except (TypeError, ValueError):
            return default

    def describe(self, result, depth=0):
        name = type(result).__name__
        if result is None or type(result) in (int, bool, str):
            return repr(result)
        if isinstance(result, float | bytes | bytearray):
            return repr(result)
        if isinstance(result, int):
            return f"{name}({int(result)})"
        if isinstance(result, numpy.ndarray | numpy.generic):
            return self._describe_numpy(result)
        if isinstance(result, list | tuple):
            return ["tuple" if isinstance(result, tuple) else "list", *(self.describe(item, depth) for item in result)]
        if hasattr(result, "getPtr"):
            struct = self._structs.get(name)
            if struct:
                return f"{self._family(struct)}({read(result.getPtr(), self.memory.size(struct.ctype))})"
            return f"{name}({int(result)})" if hasattr(result, "__int__") else name
        if hasattr(result, "ptr"):
            return self._describe_record(result, depth)
        # NVIDIA's is a memoryview of Cython's, and ours a `Numbers`.
        return ["buffer", *memoryview(result).tolist()]

    def _family(self, struct):
        """The typedefs of a struct are subclasses that add nothing."""
        return self.library.model.declaration(struct.ctype).name

    def _describe_numpy(self, array):
        array = numpy.asarray(array)
        if array.dtype.names:
            return {name: self._describe_numpy(array[name]) for name in array.dtype.names}
        return f"numpy {array.dtype.kind}{array.dtype.itemsize} {array.shape} {array.tobytes().hex()}"

    def _describe_record(self, record, depth):
        described = {"class": type(record).__name__.lstrip("_")} if not depth else {}
        if hasattr(record, "__len__"):
            described["length"] = len(record)
        for name, member in vars(type(record)).items():
            if not name.startswith("_") and name != "ptr" and inspect.isdatadescriptor(member):
                try:
                    described[name] = self.describe(getattr(record, name), depth + 1)
                except Exception as error:
                    described[name] = f"raises {type(error).__name__}"
        return described
