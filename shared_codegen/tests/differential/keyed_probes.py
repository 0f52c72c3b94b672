"""Probes for the parameters whose type another parameter picks: attributes and options."""

import ctypes

from c_memory import ITEMS, random_text, read
from probes import ROUND, Probe


class Keyed(Probe):
    @property
    def choice(self):
        return self.kind.choices.rows[self.trial.seed // ROUND % len(self.kind.choices.rows)]

    def stored_value(self, size, rng):
        if self.choice.shape == "text":
            return random_text(rng, 30) + b"\0"
        if self.choice.shape == "list":
            return rng.randbytes(size)
        if self.choice.value.kind in ("enum", "struct"):
            return self.side.sample(self.choice.value, rng)
        if self.choice.value.kind == "boolean":
            return bytes([self.plain])
        width = self.memory.size(self.choice.value.ctype) if self.plain else 8
        return bytes(0x80 | byte for byte in rng.randbytes(width))

    def given_value(self, rng):
        value = self.choice.value
        if self.choice.shape == "text":
            return random_text(rng, 20)
        if self.choice.shape == "list":
            return 2**45 if self.plain else [self.side.make(value, rng) for _ in range(ITEMS)]
        if self.choice.shape == "buffer" or value.kind == "address":
            # A view of a struct stands for its address.
            is_bare = self.plain or self.choice.shape == "buffer" or self.side.library.style.has_records
            return 2**45 if is_bare else self.side.module.CUuuid(2**45)
        if value.kind == "integer" and not self.plain:
            return self.side.wrap(self.side.library.status, 1)
        return self.plain if value.kind == "boolean" else self.side.make(value, rng)


class AttributeOutput(Keyed, kinds="out_attribute"):
    def answer(self, call):
        self.store(call, self.stored_value(self.size(self.kind.length), self.rng()))


class AttributeOutputs(Keyed, kinds="out_attributes"):
    def answer(self, call):
        count, rng = self.size(self.kind.length), self.rng()
        sizes = [*map(int, self.trial.probes[self.kind.sizes_in].argument)] if self.kind.sizes_in else [0] * count
        for address, size in zip(call.items(self.position, ctypes.c_size_t, count), sizes, strict=True):
            data = self.stored_value(size, rng)
            ctypes.memmove(address, data, len(data))


class AttributeInput(Keyed, kinds="attribute"):
    def start(self):
        self.argument = self.given_value(self.rng())
        if self.kind.by_address:
            self.argument = self.memory.allocate(self.samples(self.choice.value, 1))

    def seen(self, call):
        return read(
            call[self.position], 21 if self.choice.shape == "text" else self.memory.size(self.choice.value.ctype)
        )


class OptionValues(Keyed, kinds="option_values"):
    def start(self):
        rng = self.rng()
        self.argument = [self.given_value(rng) for _ in range(self.size(self.kind.length))]
        if self.side.library.style.takes_addresses and self.plain:
            self.argument = self.memory.allocate(rng.randbytes(8 * len(self.argument)))

    def seen(self, call):
        if isinstance(self.argument, int):
            return call[self.position]
        # The driver casts each slot to the option's type.
        width = self.memory.size(self.choice.value.ctype) if self.choice.shape == "value" else 8
        slots = call.items(self.position, ctypes.c_size_t, len(self.argument))
        if self.choice.shape == "list" and not self.plain:
            item = ctypes.c_char_p if self.choice.value.kind == "string" else ctypes.c_size_t
            return [repr(list((item * ITEMS).from_address(slot))) for slot in slots]
        return [slot % 256**width for slot in slots]
