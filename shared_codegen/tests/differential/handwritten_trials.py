"""Trials of the functions that are written by hand, and so have no kinds to go by.

Each script is a generator: it yields the arguments, and is then sent each call, for which it yields what it saw.
"""

import ctypes
import random

from c_memory import ITEMS, random_address, random_text, read
from function_trials import outcome_of

from bindgen.model import Named


class ScriptedTrial:
    def __init__(self, script, seed, side, recorder):
        self.script, self.seed, self.side, self.recorder, self.subject = script, seed, side, recorder, script.__name__

    def run(self):
        steps, notes = self.script(self.side, random.Random(self.seed)), {}
        arguments = next(steps)
        self.recorder.on_call(lambda call: notes.update(symbol=call.symbol, sent=steps.send(call)))
        notes["result"] = outcome_of(self.side, lambda: getattr(self.side.module, self.subject)(*arguments))
        self.recorder.raise_faults()
        return notes


def _view(side, name, address, count=1):
    return (side.memory.mirror(Named(name)) * count).from_address(address)


def _fill(side, name, address, rng):
    data = b"".join(side.memory.sample(Named(name), rng) for _ in range(ITEMS))
    ctypes.memmove(address, data, len(data))


def module_get_attributes(side, rng):
    call = yield random_address(rng), rng.randrange(6)
    while True:
        if call[1] in (0, 1, 4):
            call.write(2, ctypes.c_uint32(ITEMS))
        else:
            _fill(side, "cudlaModuleTensorDescriptor", call.items(2, ctypes.c_size_t, 1)[0], rng)
        call = yield call[0], call[1]


def batch_io_get_status(side, rng):
    count = side.memory.allocate(bytes(ctypes.c_uint(ITEMS)))
    events, timeout = side.memory.allocate(bytes(256)), side.memory.allocate(rng.randbytes(16))
    call = yield random_address(rng), rng.randrange(ITEMS), count, events, timeout
    yield [part.hex() for part in call.raw]


def device_get_handle_by_uuidv(side, rng):
    is_text = rng.random() < 0.5
    uuid = random_text(rng, 40 if is_text else 16)
    call = yield 1 if is_text else 2, uuid
    call.write(1, ctypes.c_size_t(random_address(rng)))
    yield read(call[0], 8 + len(uuid))


def device_get_field_values(side, rng):
    call = yield random_address(rng), [rng.randrange(200), (rng.randrange(200), rng.randrange(9)), 7]
    sent = [(item.fieldId, item.scopeId) for item in _view(side, "nvmlFieldValue_t", call[2], call[1])]
    _fill(side, "nvmlFieldValue_t", call[2], rng)
    yield call[0], sent


def device_clear_field_values(side, rng):
    yield from device_get_field_values(side, rng)


def system_event_set_wait(side, rng):
    call = yield random_address(rng), rng.randrange(1000), ITEMS + 2
    (request,) = _view(side, "nvmlSystemEventSetWaitRequest_v1_t", call[0])
    _fill(side, "nvmlSystemEventData_v1_t", request.data, rng)
    request.numEvent = ITEMS
    yield request.version, request.timeoutms, request.set, request.dataSize


def _by_name(*scripts):
    return {script.__name__: script for script in scripts}


SCRIPTS = {
    "cudla": _by_name(module_get_attributes),
    "cufile": _by_name(batch_io_get_status),
    "nvml": _by_name(
        device_get_handle_by_uuidv, device_get_field_values, device_clear_field_values, system_event_set_wait
    ),
}
