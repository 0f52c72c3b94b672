"""Probes for the kinds of parameter that NVML, cuFile and cuDLA add."""

import ctypes

from c_memory import ITEMS, random_text, read
from probes import REPORTED_SIZE, Probe
from python_values import address_of

from bindgen.model import Pointer


class Room(Probe, kinds="room"):
    def answer(self, call):
        if self.kind.is_answered:
            wanted = self.trial.room_wanted
            if call.items(self.position, ctypes.c_uint, 1)[0] < wanted:
                self.trial.is_short = True
            call.write(self.position, ctypes.c_uint(wanted))


class TextOutput(Probe, kinds="out_text"):
    def answer(self, call):
        room = self.size(self.kind.length) if self.kind.length else ITEMS
        if room and not self.trial.is_short:
            self.store(call, random_text(self.rng(), min(room, ITEMS) - 1) + b"\0")


class ListOutput(Probe, kinds="out_list"):
    def answer(self, call):
        if not self.trial.is_short:
            count = ITEMS if self.kind.count == "room" else self.size(self.kind.length)
            if self.kind.cut_to:
                count = self.size(self.kind.cut_to)
            self.store(
                call, self.samples(self.kind.element, REPORTED_SIZE if self.trial.size_queries - {""} else count)
            )


class RecordProbe(Probe):
    def contents(self, address, members=None):
        """By member, with what a list holds in place of its address."""
        record = self.memory.model.declaration(self.kind.value.ctype)
        view, counts = self.memory.mirror(self.kind.value.ctype).from_address(address), self.memory.counts(record)
        found = {}
        for member in self.memory.model.flat_members(record):
            if members is not None and member.name not in members:
                continue
            place, size = address + self.memory.offset(record, member.name), self.memory.size(member.type)
            if member.name in counts and isinstance(self.memory.model.resolve(member.type), Pointer):
                place = getattr(view, member.name)
                size = min(ITEMS, getattr(view, counts[member.name])) * self.memory.size(
                    self.memory.item_type(member.type)
                )
            elif member.name in counts:
                size = size // self.memory.model.resolve(member.type).length * getattr(view, counts[member.name])
            found[member.name] = read(place, size)
        return found


class RecordInput(RecordProbe, kinds="record"):
    def start(self):
        self.length, self.width = self.size(self.kind.length) or 1, self.memory.size(self.kind.value.ctype)
        cls, data = self.side.class_of(self.kind.value), self.samples(self.kind.value, self.length)
        self.argument = self.address = self.memory.allocate(data)
        if cls and (not self.kind.takes_address or not self.plain) and (self.length == 1 or hasattr(cls, "__len__")):
            self.argument = cls(self.length) if hasattr(cls, "__len__") else cls()
            self.address = address_of(self.argument)
            ctypes.memmove(self.address, data, min(len(data), self.side.room_in(self.argument, len(data))))

    def seen(self, call):
        return [self.contents(call[self.position] + index * self.width) for index in range(self.length)]

    def afterwards(self):
        return self.trial.last_call and self.trial.last_call[self.position] == self.address


class Request(RecordProbe, kinds="request"):
    def start(self):
        self.given = {} if self.kind.optional else {kind.argument_name: self._make(kind) for kind in self.kind.inputs()}

    def _make(self, kind):
        field, rng = kind.member, self.rng(kind.argument_name)
        if field.shape == "text":
            return random_text(rng, 8).decode()
        if field.shape == "array":
            return rng.randbytes(field.capacity // 2 if field.length else field.capacity)
        if field.shape == "list":
            return self.side.class_of(field.value)(ITEMS)
        return self.memory.number(field.variable.type, rng)

    def arguments(self):
        return self.given

    def seen(self, call):
        # NVIDIA's leaves the other members as the stack had them.
        counts = self.memory.counts(self.memory.model.declaration(self.kind.value.ctype))
        taken = [*self.kind.takes.values(), *filter(None, map(counts.get, self.kind.takes.values()))]
        seen = self.contents(call[self.position], {"version", *taken})
        for field in self.kind.call.members(self.kind.value):
            if field.shape == "text" and field.variable.name in seen:
                seen[field.variable.name] = repr(bytes.fromhex(seen[field.variable.name]).partition(b"\0")[0])
        if self.kind.grows:
            del seen["version"]
        return seen

    def answer(self, call):
        if self.kind.target.const or self.trial.is_short:
            return
        record = self.memory.model.declaration(self.kind.value.ctype)
        mirror, counts = self.memory.mirror(self.kind.value.ctype), self.memory.counts(record)
        view, answer = (
            mirror.from_address(call[self.position]),
            mirror.from_buffer_copy(self.samples(self.kind.value, 1)),
        )
        for member in self.memory.model.flat_members(record):
            if member.name == "version" or member.name in self.kind.takes.values():
                setattr(answer, member.name, getattr(view, member.name))
            if member.name not in counts or not isinstance(self.memory.model.resolve(member.type), Pointer):
                continue
            room, first = getattr(view, counts[member.name]), getattr(view, member.name)
            if first and room >= ITEMS:
                size = ITEMS * self.memory.size(self.memory.item_type(member.type))
                ctypes.memmove(first, getattr(answer, member.name), size)
            elif member.name == self.kind.fetches:
                self.trial.is_short = True
            else:
                setattr(answer, counts[member.name], 0)
            setattr(answer, member.name, first)
        if self.trial.is_short:
            setattr(view, counts[self.kind.fetches], ITEMS)
        else:
            self.store(call, answer)
