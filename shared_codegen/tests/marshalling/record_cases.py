"""The kinds of parameter that NVML, cuFile and cuDLA add. `test_records.py` checks the offsets used here."""

import ctypes

import numpy
from cases import Case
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
        self.argument = _ADDRESS + self.position

    def inside(self, call):
        assert call[self.position] == self.argument


class RecordInput(Case, kind="record"):
    def start(self):
        self.length = REPORTED_COUNT if self.kind.measured_in else self.size(self.kind.count)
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
        return None if self.kind.measured_in else bytearray(self.needed - 1)


class Measured(Case, kind="measured"):
    def inside(self, call):
        assert call[self.position] == REPORTED_COUNT


class Room(Case, kind="room"):
    def inside(self, call):
        if self.kind.is_answered:
            assert call.items(self.position, ctypes.c_uint, 1)[0] in (self.kind.initial, REPORTED_COUNT)
            call.write(self.position, ctypes.c_uint(REPORTED_COUNT))
        else:
            assert call[self.position] == self.kind.initial


class TextOutput(Case, kind="out_text"):
    def inside(self, call):
        if call[self.position]:
            call.write(self.position, "é\0".encode())

    def check(self, result):
        assert result == "é"


class ListOutput(Case, kind="out_list"):
    def inside(self, call):
        element = self.kind.element
        is_record = element.kind == "record"
        width = dtype_of(element, self.library).itemsize if is_record else width_of(element, self.library)
        self.length = self.size(self.kind.count) or REPORTED_COUNT
        self.stored = pattern(self.length * width, self.position)
        if call[self.position]:
            call.write(self.position, self.stored)

    def check(self, result):
        is_record = self.kind.element.kind == "record"
        assert type(result) is (class_of(self.kind.element, self.library) if is_record else memoryview)
        assert len(result) == self.length
        assert (bytes_of(result) if is_record else bytes(result)) == self.stored


class _MemberArgument:
    """One Python argument of a request, and the bytes that its member must hold."""

    def __init__(self, kind, library, seed):
        self.kind, member = kind, kind.member
        self.argument, self.raw = seed + 1, bytes([seed + 1])
        if member.shape == "text":
            self.argument, self.raw = "name", b"name\0"
        elif member.shape == "array":
            self.argument = self.raw = pattern(member.length, seed)
        elif member.shape == "list":
            self.argument = class_of(member.record, library)(REPORTED_COUNT)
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
        for member in self.library.fields(self.kind.value):
            if member.variable.name == self.kind.fetches:
                view[self.kind.member(member.count).name] = REPORTED_COUNT
            elif member.shape in ("value", "address") and not member.record and not self._is_count(member):
                view[member.name] = self.expected[member.name] = 77
            elif member.shape == "text":
                view[member.name][0, :3] = list(b"ok\0")
                self.expected[member.name] = "ok"

    def _is_count(self, member):
        return any(other.count == member.variable.name for other in self.library.fields(self.kind.value))

    def check(self, result):
        if self.kind.returns is None:
            assert type(result) is class_of(self.kind.value, self.library)
            assert not self.kind.optional or result is self.argument
            found = {member.name: getattr(result, member.name) for member in self.library.fields(self.kind.value)}
        else:
            names = [self.kind.member(name).name for name in self.kind.returns]
            found = dict(zip(names, result if len(names) > 1 else [result], strict=True))
        for name in set(found) & set(self.expected):
            assert found[name] == self.expected[name], name
        if self.kind.fetches:
            assert len(found[self.kind.member(self.kind.fetches).name]) == REPORTED_COUNT
