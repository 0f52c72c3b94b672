"""Makes one seeded call of a function, and notes what reached the library and what came back."""

import ctypes
import random

import keyed_probes  # noqa: F401 (adds to PROBES)
import record_probes  # noqa: F401
from c_memory import ITEMS
from probes import PROBES, REPORTED_SIZE, ROUND
from standin import report_size

FAILING_SEED = 9


def seeds_for(binding, least):
    """Each attribute or option gets a round of its own."""
    keys = [len(kind.choices.rows) for kind in binding.kinds if hasattr(kind, "choices")]
    return range(ROUND * max(keys) if keys and least > 1 else least)


def outcome_of(side, action):
    try:
        return side.describe(action())
    except Exception as error:
        status = getattr(error, "status", None)
        return f"raises {type(error).__name__}" + (f" with status {int(status)}" if status else f": {error}"[:150])


class FunctionTrial:
    def __init__(self, binding, seed, side, recorder):
        self.binding, self.seed, self.side, self.recorder = binding, seed, side, recorder
        self.probes = {
            kind.variable.name: PROBES[kind.name](kind, position, self) for position, kind in enumerate(binding.kinds)
        }
        self.notes, self.last_call, self.is_short = {}, None, False
        grows = [kind for kind in binding.kinds if getattr(kind, "grows", False)]
        self.room_wanted = side.memory.size(grows[0].value.ctype) if grows else ITEMS
        self.size_queries = {getattr(kind, "sized_by", "") for kind in binding.kinds}
        keys = [probe.choice.key for probe in self.probes.values() if hasattr(probe, "choice")]
        self.subject = binding.name + (f"({','.join(keys)})" if keys else "")

    def run(self):
        for probe in sorted(self.probes.values(), key=lambda probe: probe.kind.stage):
            probe.start()
        arguments = {name: value for probe in self.probes.values() for name, value in probe.arguments().items()}
        function = getattr(self.side.module, self.binding.name)
        self.recorder.on_call(self.answer)
        by_keyword = self.seed % 3 == 1
        result = outcome_of(self.side, lambda: function(**arguments) if by_keyword else function(*arguments.values()))
        self.recorder.raise_faults()
        after = {name: found for name, probe in self.probes.items() if (found := probe.afterwards()) is not None}
        return self.notes | {"result": result, "afterwards": after}

    def answer(self, call):
        function = self.binding.function
        if call.symbol not in (function.symbol, function.per_thread_symbol):
            return self.answer_another(call)
        self.last_call, self.is_short = call, False
        self.notes |= {"symbol": call.symbol, "sent": {name: probe.seen(call) for name, probe in self.probes.items()}}
        if self.seed % ROUND == FAILING_SEED and self.binding.returns_status:
            return call.returns(self.side.library.model.enumerators.get("CU_FILE_INVALID_VALUE", 2))
        for probe in sorted(self.probes.values(), key=lambda probe: probe.kind.name != "room"):
            probe.answer(call)
        if self.is_short and self.side.library.spec.too_small:
            call.returns(self.side.library.model.enumerators[self.side.library.spec.too_small])
        elif self.binding.returned:
            call.returns(self.side.sample(self.binding.returned, random.Random(self.seed)))

    def answer_another(self, call):
        if "PossiblePlacements" in call.symbol:  # NVIDIA's asks, to learn how much room a list of instances needs.
            call.write(-1, ctypes.c_int(ITEMS))
        elif call.symbol in self.size_queries:
            report_size(self.side.library, call, REPORTED_SIZE)
        elif call.symbol.endswith(("ErrorString", "ErrorName")) and call.result_size == 8:
            call.returns(self.side.memory.allocate(b"an error"))
        elif not call.symbol.endswith(("ErrorString", "ErrorName")):
            self.notes["also called"] = call.symbol
