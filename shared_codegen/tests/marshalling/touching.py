"""Makes the stand-in reach as far through each pointer as the library would, so that a sanitizer sees an overrun."""

import ctypes

from cases import REPORTED_SIZE
from samples import width_of

from bindgen.model import Pointer

_SIZE_FUNCTIONS = {
    "rows": lambda pitch, width, height: width and height and pitch * (height - 1) + width,
    "ceil_div": lambda a, b: b and -(-a // b),
    "when": lambda condition, size: size if condition else 0,
}


def _is_memory(address):
    """No hostile number is in this range."""
    return 2**33 < address < 2**57


def touch(address, size):
    if _is_memory(address) and size > 0:
        ctypes.string_at(address, size)


class _Numbers(dict):
    """What the library received, by the name of the parameter."""

    def __init__(self, binding, call):
        super().__init__(_SIZE_FUNCTIONS)
        self.binding, self.call = binding, call

    def position(self, name):
        return [kind.variable.name for kind in self.binding.kinds].index(name)

    def __missing__(self, name):
        if name in self.binding.library.model.enumerators:
            return self.binding.library.model.enumerators[name]
        kind, position = self.binding.sibling(name), self.position(name)
        if not isinstance(kind.variable.type, Pointer):
            return self.call[position]
        return int.from_bytes(
            self.call.read(position, width_of(kind.value_of(kind.target), self.binding.library)), "little"
        )

    def of(self, expression):
        return eval(expression or "0", {}, self)


def touch_everything(binding, call):
    numbers, library = _Numbers(binding, call), binding.library
    for position, kind in enumerate(binding.kinds):
        address = call[position]
        if not _is_memory(address):
            continue
        if kind.name in ("buffer", "out_bytes", "overrun_text"):
            touch(address, REPORTED_SIZE if getattr(kind, "sized_by", "") else numbers.of(kind.length))
        elif kind.name == "string":
            ctypes.string_at(address)
        elif kind.name in ("array", "out_array", "out_list"):
            touch(address, numbers.of(kind.length) * width_of(kind.element, library))
        elif kind.name in ("option_values", "out_attributes", "buffers"):
            items = call.items(position, ctypes.c_size_t, numbers.of(kind.length))
            if kind.name == "buffers":
                sizes = call.items(numbers.position(kind.sizes_in), ctypes.c_size_t, len(items))
                for item, size in zip(items, sizes, strict=True):
                    touch(item, size)
        elif kind.name in ("record", "request"):
            count = getattr(kind, "length", "1")
            touch(address, numbers.of(count) * width_of(kind.value, library))
        elif kind.name in ("struct", "handle_pointer"):
            touch(address, width_of(kind.value_of(kind.target), library))
