"""Reads and sets one member of a struct, and notes the Python value and the C bytes."""

import ctypes
import random

from c_memory import ITEMS, random_address, random_text, read
from function_trials import outcome_of
from probes import kernel_parameters
from python_values import address_of

from bindgen.model import Named, Pointer, Record


def _parts(library, record):
    return library.members[library.values.by_name[record.name].name]


def member_paths(library, record):
    """The members that lead to each leaf. A struct with no name of its own is reached through its owner."""
    for part in _parts(library, record):
        inner = library.model.declaration(part.variable.type)
        if isinstance(inner, Record) and inner.inside:
            yield from ([(record, part), *rest] for rest in member_paths(library, inner))
        else:
            yield [(record, part)]


def path_name(path):
    return ".".join(part.name for _, part in path)


class MemberTrial:
    def __init__(self, value, path, seed, side):
        self.value, self.path, self.seed, self.side, self.memory = value, path, seed, side, side.memory
        self.record, self.part = path[-1]
        self.variable = self.part.variable
        self.start = sum(self.memory.offset(record, part.variable.name) for record, part in path[:-1])
        self.size = self.memory.size(Named(self.record.name))
        self.subject = f"{value.public}.{path_name(path)}"
        self.widths = []

    def _new(self):
        """A zeroed struct, the object that has the member, and the address of that."""
        made = owner = self.side.new(self.value)
        whole = self.memory.size(self.value.ctype)
        if self.side.room_in(made, whole) != whole:
            raise BufferError(f"holds {self.side.room_in(made, whole)} bytes, where the header has {whole}")
        ctypes.memset(address_of(made), 0, whole)
        for _, part in self.path[:-1]:
            owner = getattr(owner, part.name)
        return made, owner, address_of(made) + self.start

    def run(self):
        self.rng = random.Random(f"{self.subject} {self.seed}")
        notes = {"read": outcome_of(self.side, self._read), "set": outcome_of(self.side, self._set)}
        if isinstance(notes["set"], list) and self.part.shape != "kernel_parameters":
            notes["read back"] = outcome_of(self.side, lambda: getattr(self.owner, self.part.name))
        return notes

    def _read(self):
        self.made, owner, address = self._new()
        data = bytearray(self.size)
        value = self.side.library.values.find(self.variable.type)
        if value and value.kind == "struct":
            offset = self.memory.offset(self.record, self.variable.name)
            data[offset : offset + self.memory.size(value.ctype)] = self.side.sample(value, self.rng)
        else:
            self.memory.fill(data, self.record, [self.variable], self.rng)
        ctypes.memmove(address, bytes(data), self.size)
        found = getattr(owner, self.part.name)
        stored = getattr(self.memory.mirror(Named(self.record.name)).from_buffer(data), self.variable.name)
        is_own_address = type(found) is int and isinstance(self.memory.model.resolve(self.variable.type), Pointer)
        return "its address" if is_own_address and found == stored else found

    def _argument(self):
        part = self.part
        if part.shape == "text":
            text = random_text(self.rng, min(part.capacity - 1, 9))
            return text.decode() if self.value.kind == "record" else text.ljust(part.capacity, b"\0")
        if part.shape == "string":
            return random_text(self.rng, 9).decode()
        if part.shape == "bytes" or part.options.raw:
            return random_text(self.rng, part.capacity or ITEMS)
        if part.shape == "kernel_parameters" and not self.side.library.style.takes_addresses:
            argument, self.widths = kernel_parameters(self.rng)
            return argument
        if part.shape in ("buffer", "kernel_parameters") or part.options.reads_address:
            return random_address(self.rng)
        item = part.value
        if declared := part.in_record and self.side.library.values.find(
            getattr(self.variable.type, "element", self.variable.type)
        ):
            item = declared  # An enum, and not the integer that it reads as.
        if part.shape == "value":
            return self.side.make(item, self.rng, self.seed % 2 and item.kind == "handle")
        length = part.capacity or ITEMS
        if part.holds_array_class:
            made, data = self.side.class_of(item)(length), self.memory.sample(item.ctype, self.rng) * length
            ctypes.memmove(made.ptr, data, min(len(data), self.side.room_in(made, len(data))))
            return made
        cycle = [self.side.make(item, self.rng) for _ in range(ITEMS)]
        return [cycle[index % ITEMS] for index in range(length)]

    def _set(self):
        self.made, self.owner, address = self._new()
        self.argument = self._argument()
        setattr(self.owner, self.part.name, self.argument)
        view = self.memory.mirror(Named(self.record.name)).from_buffer_copy(ctypes.string_at(address, self.size))
        pointer, target = getattr(view, self.variable.name), None
        if self.widths:
            target = list(map(read, (ctypes.c_size_t * len(self.widths)).from_address(pointer), self.widths))
        elif self.part.shape == "string":
            target = ctypes.string_at(pointer)
        elif self.part.shape == "list" and not isinstance(self.argument, int):
            target = read(pointer, ITEMS * self.memory.size(self.memory.item_type(self.variable.type)))
        elif self.part.shape == "text":  # What follows the NUL does not matter.
            pointer[:] = bytes(pointer).partition(b"\0")[0].ljust(len(pointer), b"\0")
        if target:
            setattr(view, self.variable.name, 1)
        return bytes(view).hex(), target
