"""The kinds of parameter that faces with records add. `test_records.py` checks the offsets used here."""

import ctypes

import numpy
from cases import REPORTED_SIZE, Case
from samples import class_of, library_module, pattern, width_of

REPORTED_COUNT = 3
_ADDRESS = 0x7F12_3456_7890


def dtype_of(record, library):
    return getattr(library_module(library), library.values.dtype_name(record))


def bytes_of(records):
    size = len(bytes(records[0] if hasattr(records, "__len__") else records))
    return ctypes.string_at(records.ptr, size * (len(records) if hasattr(records, "__len__") else 1))


class BareAddress(Case, kind="address"):
    def start(self):
        self.argument = self.address = _ADDRESS + self.position

    def inside(self, call):
        assert self.is_callback_data or call[self.position] == self.argument


class RecordInput(Case, kind="record"):
    def start(self):
        self.length = self.size(self.kind.length)
        self.needed = self.length * dtype_of(self.kind.value, self.library).itemsize
        cls = class_of(self.kind.value, self.library)
        is_class_enough = self.length == 1 or hasattr(cls, "__len__")
        self.memory = (ctypes.c_char * self.needed)()
        self.argument = cls.from_buffer(self.memory) if is_class_enough else self.memory

    def inside(self, call):
        assert call[self.position] == ctypes.addressof(self.memory)
        version = self.library.values.version(self.kind.value) if self.kind.stamps else 0
        assert call.items(self.position, ctypes.c_uint32, 1) == [version]

    def too_small(self):
        return None if self.is_measured else bytearray(self.needed - 1)


class Measured(Case, kind="measured"):
    def inside(self, call):
        assert call[self.position] == self.count()


class Room(Case, kind="room"):
    def inside(self, call):
        initial = REPORTED_SIZE if self.kind.sized_by else self.kind.initial
        if self.kind.is_answered:
            assert call.items(self.position, ctypes.c_uint, 1)[0] in (initial, REPORTED_COUNT)
            call.write(self.position, ctypes.c_uint(REPORTED_COUNT))
        else:
            assert call[self.position] == initial


class TextOutput(Case, kind="out_text"):
    def inside(self, call):
        if call[self.position]:
            call.write(self.position, "é\0".encode())

    def check(self, result):
        assert result == "é"


class ListOutput(Case, kind="out_list"):
    def count_stored(self):
        rooms = [case.kind for case in self.siblings.values() if case.kind.name == "room"]
        if self.kind.cut_to or self.kind.count != "room":
            return self.size(self.kind.cut_to or self.kind.length)
        return REPORTED_COUNT if rooms and rooms[0].is_answered else REPORTED_SIZE

    def inside(self, call):
        self.length = self.count_stored()
        self.stored = pattern(self.length * width_of(self.kind.element, self.library), self.position)
        if call[self.position]:
            call.write(self.position, self.stored)

    def check(self, result):
        element = self.kind.element
        if self.kind.form == "item" and self.length == 1:
            result = [result]
        else:
            assert len(result) == self.length
        if element.is_struct:
            assert {type(item) for item in result} == {class_of(element, self.library)}
            assert b"".join(map(bytes_of, result)) == self.stored
        elif self.kind.form == "list":
            assert (type(result), numpy.array(result, "f4").tobytes()) == (list, self.stored)
        else:
            assert isinstance(result, numpy.ndarray if self.kind.form == "ndarray" else memoryview)
            assert result.tobytes() == self.stored


class _MemberArgument:
    """One Python argument of a request, and the bytes that its member must hold."""

    def __init__(self, kind, library, seed):
        self.kind, member = kind, kind.member
        self.argument, self.raw = seed + 1, bytes([seed + 1])
        if member.shape == "text":
            self.argument, self.raw = "name", b"name\0"
        elif member.shape == "array":
            self.argument = self.raw = pattern(member.capacity, seed)
        elif member.shape == "list":
            self.argument = class_of(member.value, library)(REPORTED_COUNT)
            self.raw = bytes(ctypes.c_void_p(self.argument.ptr))

    def too_small(self):
        return None


class Request(Case, kind="request"):
    def start(self):
        self.dtype = dtype_of(self.kind.value, self.library)
        if self.kind.optional:
            self.argument, self.members = class_of(self.kind.value, self.library)(), []
        else:
            self.members = [_MemberArgument(kind, self.library, seed) for seed, kind in enumerate(self.kind.inputs())]

    def inputs(self):
        return [self] if self.kind.optional else self.members

    def inside(self, call):
        view = numpy.frombuffer((ctypes.c_char * self.dtype.itemsize).from_address(call[self.position]), self.dtype)
        if version := self.library.values.version(self.kind.value):
            assert view["version"][0] == version
        for given in self.members:
            offset = self.dtype.fields[given.kind.member.name][1]
            assert ctypes.string_at(call[self.position] + offset, len(given.raw)) == given.raw
        self.expected = {}
        for member in self.kind.call.members(self.kind.value):
            if member.variable.name == self.kind.fetches:
                view[self.kind.member(member.options.length).name] = REPORTED_COUNT
            elif (
                (member.shape in ("value", "buffer") or member.options.reads_address)
                and not member.value.is_struct
                and not self._is_count(member)
            ):
                view[member.name] = self.expected[member.name] = 77
            elif member.shape == "text":
                view[member.name][0, :3] = list(b"ok\0")
                self.expected[member.name] = "ok"

    def _is_count(self, member):
        return any(other.options.length == member.variable.name for other in self.kind.call.members(self.kind.value))

    def check(self, result):
        if self.kind.returns is None:
            assert type(result) is class_of(self.kind.value, self.library)
            assert not self.kind.optional or result is self.argument
            found = {member.name: getattr(result, member.name) for member in self.kind.call.members(self.kind.value)}
        else:
            names = [self.kind.member(name).name for name in self.kind.returns]
            found = dict(zip(names, result if len(names) > 1 else [result], strict=True))
        for name in set(found) & set(self.expected):
            assert found[name] == self.expected[name], name
        if self.kind.fetches:
            assert len(found[self.kind.member(self.kind.fetches).name]) == REPORTED_COUNT
