"""Lays out the headers' types with ctypes, and fills them with seeded values. Neither bindings take part."""

import ctypes
import functools
import mmap

from bindgen.model import VOID, Array, Enum, Named, Pointer, Primitive, Record, without_const

_NUMBERS = {
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "char": ctypes.c_byte,
    "signed char": ctypes.c_byte,
    "unsigned char": ctypes.c_ubyte,
    "long long": ctypes.c_longlong,
    "unsigned long long": ctypes.c_ulonglong,
    "off_t": ctypes.c_long,
    "intptr_t": ctypes.c_ssize_t,
    "uintptr_t": ctypes.c_size_t,
}
_ARENA, _ARENA_SIZE = 0x20_0000_0000, 2**24
ITEMS = 3  # in every list whose length the library picks


def read(address, size):
    return ctypes.string_at(address, size).hex() if address else None


def random_text(rng, length):
    return bytes(rng.choices(b"abcdefghijklmnopqrstuvwxyz", k=length))


def random_address(rng):
    return rng.randrange(2**44, 2**46)


class Memory:
    def __init__(self, library):
        self.library, self.model = library, library.model
        self._records, self._used = {}, 0
        self.mirror = functools.cache(self._mirror)
        # The same address in both processes, so that pointers which a trial makes compare equal.
        allocate = ctypes.CDLL(None).mmap
        allocate.restype, allocate.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * 6
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        assert allocate(_ARENA, _ARENA_SIZE, mmap.PROT_READ | mmap.PROT_WRITE, flags, 0, 0) == _ARENA

    def reset(self):
        self._used = 0

    def _mirror(self, ctype):
        resolved, declared = self.model.resolve(ctype), self.model.declaration(ctype)
        if isinstance(resolved, Pointer):
            return ctypes.c_size_t
        if isinstance(resolved, Array):
            return self.mirror(resolved.element) * resolved.length
        if isinstance(declared, Enum):
            return ctypes.c_int if declared.signed else ctypes.c_uint
        if isinstance(declared, Record):
            return self._records.get(declared.name) or self._mirror_record(declared)
        name = resolved.name.replace("unsigned ", "u")
        return _NUMBERS.get(resolved.name) or getattr(ctypes, f"c_{name}", None) or getattr(ctypes, f"c_{name[:-2]}")

    def _mirror_record(self, record):
        fields = [
            (member.name or f"_unnamed{index}", self.mirror(member.type)) for index, member in enumerate(record.members)
        ]
        body = {"_anonymous_": [name for name, _ in fields if name.startswith("_unnamed")], "_fields_": fields}
        base = ctypes.Union if record.keyword == "union" else ctypes.Structure
        return self._records.setdefault(record.name, type(record.name, (base,), body))

    def size(self, ctype):
        return ctypes.sizeof(self.mirror(ctype))

    def offset(self, record, member):
        return getattr(self.mirror(Named(record.name)), member).offset

    def allocate(self, data):
        address, self._used = _ARENA + self._used, self._used + len(data) // 64 * 64 + 64
        assert self._used <= _ARENA_SIZE
        return ctypes.memmove(address, data + b"\0", len(data) + 1)

    def number(self, ctype, rng):
        """Any value of a scalar type. Half of the integers have their top bit set."""
        mirror, declared = self.mirror(ctype), self.model.declaration(ctype)
        if isinstance(declared, Enum):
            return rng.choice(declared.enumerators)[1]
        if isinstance(self.model.resolve(ctype), Pointer):
            return random_address(rng)
        if mirror in (ctypes.c_float, ctypes.c_double):
            return rng.randrange(-1000, 1000) / 8
        return True if mirror is ctypes.c_bool else mirror.from_buffer_copy(rng.randbytes(8)).value

    def sample(self, ctype, rng):
        """The bytes of a valid value. Text ends, enums are known, and a struct's lists have their counts."""
        resolved, declared = self.model.resolve(ctype), self.model.declaration(ctype)
        if isinstance(resolved, Array):
            if without_const(resolved.element) == Primitive("char"):
                return random_text(rng, min(resolved.length - 1, 20)).ljust(resolved.length, b"\0")
            if self.size(resolved.element) == 1:
                return rng.randbytes(resolved.length)
            cycle = b"".join(self.sample(resolved.element, rng) for _ in range(min(resolved.length, ITEMS)))
            return (cycle * (resolved.length // ITEMS + 1))[: self.size(ctype)]
        if isinstance(declared, Record):
            data = bytearray(self.size(ctype))
            members = self.model.flat_members(declared)
            self.fill(data, declared, [rng.choice(members)] if declared.keyword == "union" else members, rng)
            return bytes(data)
        if isinstance(resolved, Pointer) and resolved.target == Primitive("char", const=True):
            return bytes(ctypes.c_size_t(self.allocate(random_text(rng, 12))))
        return bytes(self.mirror(ctype)(self.number(ctype, rng)))

    def counts(self, record):
        """For each member that holds a counted list, the member that counts it."""
        value = self.library.values.by_name.get(record.name)
        members = self.library.members.get(value.name, ()) if value and not self.library.style.takes_addresses else ()
        return {
            found.variable.name: found.options.length for found in members if found.length and found.shape != "buffer"
        }

    def item_type(self, pointer):
        target = self.model.resolve(pointer).target
        return Primitive("unsigned char") if without_const(target) == VOID else target

    def fill(self, data, record, members, rng):
        counts, view = self.counts(record), self.mirror(Named(record.name)).from_buffer(data)
        for member in members:
            resolved = self.model.resolve(member.type)
            if isinstance(resolved, Pointer) and (member.name in counts or resolved.target == Primitive("char")):
                items = b"".join(self.sample(self.item_type(member.type), rng) for _ in range(ITEMS))
                setattr(view, member.name, self.allocate(items if member.name in counts else random_text(rng, 9)))
            else:
                start, raw = self.offset(record, member.name), self.sample(member.type, rng)
                data[start : start + len(raw)] = raw
        for member in members:
            if counts.get(member.name, "").isidentifier():
                setattr(
                    view, counts[member.name], min(ITEMS, getattr(self.model.resolve(member.type), "length", ITEMS))
                )
