"""One call that works for every function of a library, hand-written ones included."""

import ctypes
import inspect
from dataclasses import dataclass, field

from test_every_function import Trial

from cuda.bindings import cufile, driver

_HANDWRITTEN = {
    "sizeof": lambda: {"objType": driver.CUstream},
    "getLocalRuntimeVersion": dict,
    "get_local_runtime_version": dict,
    "check_status": lambda: {"status": 0},
    "check_status_size": lambda: {"status": 0},
    "module_get_attributes": lambda: {"h_module": 16, "attr_type": 2},
    "batch_io_get_status": lambda: {
        "batch_idp": 16,
        "min_nr": 1,
        "nr": ctypes.c_uint(2),
        "iocbp": cufile.IOEvents(2),
        "timeout": cufile.Timespec(),
    },
    "device_get_handle_by_uuidv": lambda: {"type": 1, "uuid": "u" * 40},
    "device_get_field_values": lambda: {"device": 16, "values": [1, (2, 3)]},
    "device_clear_field_values": lambda: {"device": 16, "values": [1, (2, 3)]},
    "system_event_set_wait": lambda: {"event_set": 16, "timeout_ms": 1, "buffer_size": 2},
}


@dataclass
class GoodCall:
    name: str
    function: object
    arguments: dict
    trial: Trial | None = None
    # The arguments that the bindings themselves read or write through, if given as an address.
    followed: set = field(default_factory=set)


def good_calls(library):
    """Each is ready until the next one is taken."""
    bindings = {binding.name: binding for binding in library.library.bindings}
    functions = {name: found for name, found in vars(library.module).items() if inspect.isroutine(found)}
    for name, function in functions.items():
        if name in bindings:
            yield good_call(library, bindings[name])
        elif not name.startswith("_") and name not in library.library.aliases:
            library.on_call(None)
            yield GoodCall(name, function, _HANDWRITTEN[name](), followed={"nr"})


def good_call(library, binding):
    trial = Trial(binding, library)
    kinds = [kind for kind in binding.kinds if kind.name == "overrun_text" or getattr(kind, "stamps", False)]
    kinds += [kind for kind in binding.kinds if getattr(kind, "by_address", False)]
    return GoodCall(binding.name, trial.function, trial.arguments, trial, {kind.argument_name for kind in kinds})


def classes_with_members(library):
    """Each struct or record class, with the names of its members."""
    model = library.library
    for name, members in model.members.items():
        yield getattr(library.module, model.values.by_name[name].public), [member.name for member in members]
