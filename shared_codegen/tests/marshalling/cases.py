"""For each kind of parameter: what to pass, what the library must see, and what must come back."""

import ctypes
import math

from samples import address_of, assert_same, number_sample, pattern, sample_of

from bindgen.model import VOID, Pointer

CASES = {}
REPORTED_SIZE = 5  # what a `sized_by` function answers
_SIZE_FUNCTIONS = {
    "rows": lambda pitch, width, height: pitch * (height - 1) + width,
    "ceil_div": lambda a, b: math.ceil(a / b),
    "when": lambda condition, size: size if condition else 0,
}


class Case:
    """`argument` is what Python passes, and `inside` runs in the library."""

    def __init_subclass__(cls, kind):
        CASES[kind] = cls

    def __init__(self, kind, position, siblings):
        self.kind, self.position, self.siblings = kind, position, siblings
        self.library = kind.call.library

    def start(self):
        """Runs in order of the kinds' stages."""

    def inputs(self):
        """What has a `kind`, an `argument` and `too_small`, for each Python argument."""
        return [self] if self.kind.accepts() else []

    def inside(self, call):
        pass

    def afterwards(self):
        pass

    def too_small(self):
        """An argument that is one short of what the call needs, where there is such a thing."""

    def sample(self, value, index=0):
        return sample_of(value, self.library, self.position * 5 + index)

    def count(self):
        """A small number that differs by position, for a parameter that sizes another."""
        return self.position + 4

    def size(self, text):
        counts = {name: case.count() for name, case in self.siblings.items()}
        # Only the numbers that the case picked are known here, and no enum among them matches its condition.
        return eval(text or "0", _SIZE_FUNCTIONS | dict.fromkeys(self.library.model.enumerators) | counts)

    def scalar(self, value):
        name = self.kind.variable.name
        is_size = any(getattr(case.kind, "length", None) == name for case in self.siblings.values())
        if value.kind == "enum" and self.kind.call.is_count(name):
            return number_sample(0, value, self.library)
        if is_size or self.kind.call.is_count(name):
            return number_sample(self.count(), value, self.library)
        keyed = self.keyed_sibling()
        return self.key_sample(keyed.kind.choices, keyed.choices()[0]) if keyed else self.sample(value)

    @property
    def is_measured(self):
        return self.kind.length in self.siblings and self.siblings[self.kind.length].kind.name == "measured"

    @property
    def is_callback_data(self):
        """It then reaches the callback, and not the library."""
        return any(getattr(case.kind, "data", None) == self.kind.variable.name for case in self.siblings.values())

    def keyed_sibling(self):
        keyed = [case for case in self.siblings.values() if getattr(case.kind, "key", None) == self.kind.variable.name]
        return keyed[0] if keyed else None

    def key_sample(self, choices, choice):
        return number_sample(self.library.model.enumerators[choice.key], choices.key_type, self.library)


class ByValue(Case, kind="value"):
    def start(self):
        self.given = self.scalar(self.kind.value_of(self.kind.variable.type))
        self.argument = self.given.python

    def inside(self, call):
        assert call.raw[self.position] == self.given.raw


class Callback(Case, kind="callback"):
    def start(self):
        self.received = []
        self.prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * len(self.kind.signature.parameters))
        self.function = self.prototype(lambda *arguments: self.received.append(arguments))
        self.argument = ctypes.cast(self.function, ctypes.c_void_p).value

    def inside(self, call):
        data, types = self.siblings[self.kind.data], self.kind.signature.parameters

        def arguments(address):
            return tuple(address if ctype == Pointer(VOID) else 1 + index for index, ctype in enumerate(types))

        self.prototype(call[self.position])(*arguments(call[data.position]))
        assert self.received.pop() == arguments(data.address)


class Output(Case, kind="out"):
    def start(self):
        is_count = self.kind.call.is_count(self.kind.variable.name)
        self.stored = self.scalar(self.kind.value) if is_count else self.sample(self.kind.value)

    def inside(self, call):
        call.write(self.position, self.stored.raw)

    def check(self, result):
        assert_same(result.decode() if self.kind.raw else result, self.stored, self.kind.value, self.library)


class InOut(Output, kind="inout"):
    def start(self):
        self.given, self.stored = self.scalar(self.kind.value), self.sample(self.kind.value, 1)
        self.argument = bytearray(self.given.raw) if self.kind.by_address else self.given.python

    def afterwards(self):
        assert not self.kind.by_address or self.argument == self.stored.raw

    def inside(self, call):
        assert call.read(self.position, len(self.given.raw)) == self.given.raw
        super().inside(call)


class StructPointer(Case, kind="struct"):
    def start(self):
        self.given = self.sample(self.kind.value_of(self.kind.target))
        self.argument = self.given.python

    def inside(self, call):
        assert call[self.position] == address_of(self.argument)


class HandlePointer(StructPointer, kind="handle_pointer"):
    def start(self):
        super().start()
        if type(self.argument) is int:
            self.memory = ctypes.c_uint64(self.argument)
            self.argument = ctypes.addressof(self.memory)

    def inside(self, call):
        assert call.read(self.position, len(self.given.raw)) == self.given.raw

    def check(self, result):
        assert result == self.argument


class SuppliedSize(Case, kind="supplied_size"):
    def inside(self, call):
        assert 0 < call.items(self.position, ctypes.c_size_t, 1)[0] <= 1024


class Buffer(Case, kind="buffer"):
    def start(self):
        self.needed = REPORTED_SIZE if self.kind.sized_by else self.size(self.kind.length)
        # The zero stops an image from being copied to end it.
        self.argument = bytearray(b"\0" + pattern(max(self.needed, 1) - 1, self.position))
        self.before = bytes(self.argument)

    @property
    def address(self):
        return ctypes.addressof(ctypes.c_char.from_buffer(self.argument))

    def inside(self, call):
        if self.is_callback_data:
            return
        assert call[self.position] == self.address
        assert call.read(self.position, len(self.before)) == self.before

    def too_small(self):
        return bytearray(self.needed - 1) if self.needed else None


class OverrunText(Buffer, kind="overrun_text"):
    def start(self):
        super().start()
        size = self.siblings[self.kind.length]
        size.stored = number_sample(2, size.kind.value, self.library)

    def inside(self, call):
        call.write(self.position, b"ok")

    def afterwards(self):
        assert self.argument == b"ok\0" + self.before[3:]


class Buffers(Case, kind="buffers"):
    def start(self):
        self.sizes = self.siblings[self.kind.sizes_in].argument
        self.argument = [bytearray(size) for size in self.sizes]

    def inside(self, call):
        addresses = [ctypes.addressof(ctypes.c_char.from_buffer(part)) for part in self.argument]
        assert call.items(self.position, ctypes.c_void_p, len(addresses)) == addresses

    def too_small(self):
        return [*self.argument[:-1], bytearray(self.sizes[-1] - 1)]


class String(Case, kind="string"):
    def start(self):
        self.argument = f"stríng {self.position}"

    def inside(self, call):
        assert ctypes.string_at(call[self.position]) == self.argument.encode()


class BytesOutput(Case, kind="out_bytes"):
    def inside(self, call):
        self.stored = pattern(REPORTED_SIZE if self.kind.sized_by else self.size(self.kind.length), 1)
        call.write(self.position, self.stored)

    def check(self, result):
        assert result == self.stored


class KernelParameters(Case, kind="kernel_parameters"):
    argument = ((-2, 0.5), (ctypes.c_int, ctypes.c_double))

    def inside(self, call):
        first, second = call.items(self.position, ctypes.c_void_p, 2)
        assert (ctypes.c_int.from_address(first).value, ctypes.c_double.from_address(second).value) == (-2, 0.5)


class InputArray(Case, kind="array"):
    def start(self):
        count, element, keyed = self.size(self.kind.length), self.kind.element, self.keyed_sibling()
        name = self.kind.variable.name
        if keyed:
            self.given = [self.key_sample(keyed.kind.choices, choice) for choice in keyed.choices()]
        elif any(getattr(case.kind, "sizes_in", 0) == name for case in self.siblings.values()):
            self.given = [number_sample(8 + index, element, self.library) for index in range(count)]
        else:
            self.given = [self.sample(element, index) for index in range(count)]
        self.argument = [sample.python for sample in self.given]

    def inside(self, call):
        if self.kind.element.kind == "string":
            assert call.items(self.position, ctypes.c_char_p, len(self.given)) == self.argument
            return
        expected = b"".join(sample.raw for sample in self.given)
        assert call.read(self.position, len(expected)) == expected
        if self.kind.writes:
            self.stored = [self.sample(self.kind.element, index + 1) for index in range(len(self.given))]
            call.write(self.position, b"".join(sample.raw for sample in self.stored))

    def afterwards(self):
        for item, sample in zip(self.argument, self.stored, strict=True) if self.kind.writes else ():
            assert_same(item, sample, self.kind.element, self.library)

    def too_small(self):
        return self.argument[:-1] if len(self.argument) > self.kind.optional and not self.is_measured else None


class OutputArray(Case, kind="out_array"):
    def inside(self, call):
        count = REPORTED_SIZE if getattr(self.kind, "sized_by", "") else self.size(self.kind.length)
        self.stored = [self.sample(self.kind.element, index) for index in range(count)]
        self.store(call, b"".join(sample.raw for sample in self.stored))

    def store(self, call, data):
        call.write(self.position, data)

    def check(self, result):
        assert type(result) is list
        for item, sample in zip(result, self.stored, strict=True):
            assert_same(item, sample, self.kind.element, self.library)


class BorrowedArray(OutputArray, kind="borrowed_array"):
    def store(self, call, data):
        self.memory = ctypes.create_string_buffer(data)
        call.write(self.position, ctypes.c_void_p(ctypes.addressof(self.memory)))

    def check(self, result):
        if self.library.style.has_records:
            assert (result if self.kind.is_bytes else result.tobytes()) == self.memory.raw[:-1]
        else:
            super().check(result)


class AttributeOutput(Case, kind="out_attribute"):
    def choices(self):
        """Attributes with one plain value. The others are tested by hand."""
        plain = [choice for choice in self.kind.choices.rows if choice.shape == "value"]
        count = self.size(self.kind.length if self.kind.name in ("out_attributes", "option_values") else "1")
        return [plain[(self.position + index) % len(plain)] for index in range(count)]

    def start(self):
        self.stored = [self.sample(choice.value, index) for index, choice in enumerate(self.choices())]

    def inside(self, call):
        call.write(self.position, self.stored[0].raw)

    def check(self, result):
        assert_same(result, self.stored[0], self.choices()[0].value, self.library)


class AttributeInput(AttributeOutput, kind="attribute"):
    def start(self):
        super().start()
        self.argument = bytearray(self.stored[0].raw) if self.kind.by_address else self.stored[0].python

    def inside(self, call):
        assert call.read(self.position, len(self.stored[0].raw)) == self.stored[0].raw


class AttributeOutputs(AttributeOutput, kind="out_attributes"):
    def inside(self, call):
        for address, sample in zip(
            call.items(self.position, ctypes.c_void_p, len(self.stored)), self.stored, strict=True
        ):
            ctypes.memmove(address, sample.raw, len(sample.raw))

    def check(self, result):
        for item, sample, choice in zip(result, self.stored, self.choices(), strict=True):
            assert_same(item, sample, choice.value, self.library)


class OptionValues(AttributeOutput, kind="option_values"):
    def start(self):
        super().start()
        self.argument = [sample.python for sample in self.stored]

    def inside(self, call):
        assert call.read(self.position, 8 * len(self.stored)) == b"".join(s.raw.ljust(8, b"\0") for s in self.stored)

    def too_small(self):
        return self.argument[:-1]
