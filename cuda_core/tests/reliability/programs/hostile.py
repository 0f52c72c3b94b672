"""Calls everything public with every wrong argument that a mistake can produce. Only a crash or a fault fails."""

import contextlib
import dataclasses
import inspect
import numbers
import os
import warnings
from types import SimpleNamespace

import kit
import numpy
import simulator
import specimens

import cuda.core as core
from cuda.core import graph, texture, utils

MODULES = [core, graph, texture, utils]
# An address is the caller's promise.
ADDRESSES = {"handle", "ptr", "dptr", "dst", "src", "user_data", "stream_ptr", "stream"}
SIZES = {"size", "new_size", "count", "nbytes"}
SPECIAL = "call contains eq getitem setitem delitem hash int iter len reduce repr sub enter dlpack cuda_stream"
ENDINGS = {"close", "destroy", "__exit__", "set_current", "replace_address"}


class Angry:
    def __getattr__(self, name):
        raise ZeroDivisionError

    def __index__(self):
        raise ZeroDivisionError


def plain_values():
    array = numpy.zeros((4, 4), "float32")
    interface = {"shape": (1 << 62, 1 << 62), "typestr": "<f4", "data": (0, False), "version": 3}
    return [
        *(None, True, -1, 0, 3, 1 << 31, 1 << 63, 1 << 64, -(1 << 70), 0.5, float("nan"), 1j, numpy.int8(-1)),
        *("", "text", "a\0b", "\ud800", b"", b"\xff", bytearray(3), memoryview(b"read-only")),
        *((), (None,), (0, 0), (-1, 1 << 63), [[]], {}, {"unknown": 1}, {1: 2}, object(), object, int, Angry()),
        *(array, array[::-1, ::2], array[:0], numpy.array([None])),
        *(SimpleNamespace(__cuda_stream__=answer) for answer in (lambda: None, lambda: (0, -1), (0, "text"))),
        SimpleNamespace(__dlpack__=lambda **_: None, __dlpack_device__=lambda: (1, 0)),
        *(SimpleNamespace(__cuda_array_interface__=each, __array_interface__=each) for each in (3, {}, interface)),
    ]


def blanks():
    """Objects that `__init__` never saw."""
    made = []
    for kind in specimens.public_classes(MODULES):
        for base in kind.__mro__:
            with contextlib.suppress(TypeError):
                made.append(base.__new__(kind))
                break
    return made


def good_values(made):
    """By the name of the parameter, so that a call gets as far as the one that is wrong."""
    groups = {
        "stream event_or_stream": made.stream,
        "stream_ptr": -1,
        "size width height new_size nbytes grid block block_size count num_channels num_levels itemsize": 2,
        "device_id device peer value level ptr handle dptr dynamic_shared_memory_size": 0,
        "dst buffer obj memory target": made.other,
        "src": made.buffer,
        "buf": made.virtual_buffer,
        "srcs": [made.buffer],
        "dsts": [made.other],
        "buffers": [getattr(made, "managed_buffer", None)] * 2,
        "location locations": made.device,
        "args": (None,),
        "kernel_args": None,
        "mr upstream": made.pool,
        "ipc_descriptor": made.descriptor,
        "other view tensor": made.view,
        "shape box_dim": (4, 4),
        "dtype format": "float32",
        "fn": int,
        "code source": kit.SOURCE,
        "code_type": "c++",
        "target_type": "cubin",
        "name": "idle",
        "module": kit.PTX,
        "object_codes": made.code,
        "key": "key",
        "resource": made.texels,
        "mipmapped_array": made.levels,
        "node": made.kernel_node,
    }
    return vars(made) | {name: value for names, value in groups.items() for name in names.split()}


def is_fair(function, name, value):
    """Whether the value is a mistake, and not a promise or a real request for the whole machine."""
    if name in ADDRESSES and isinstance(value, numbers.Integral) and value > 0:
        return name == "stream" and getattr(function, "__name__", "") != "__dlpack__"
    if name == "fn" and isinstance(value, core.Kernel | core.TunedKernel):  # It would fail on the driver's thread.
        return False
    if name in SIZES and isinstance(value, int) and value > 100:
        is_managed = isinstance(getattr(function, "__self__", None), core.ManagedMemoryResource)
        return value >= 1 << 63 and name != "count" and not is_managed
    return True


class Tester:
    def __init__(self):
        self.progress = os.open("hostile.progress", os.O_WRONLY | os.O_CREAT)
        self.calls = self.returns = 0
        if simulator.is_active():
            simulator.collect_faults()
        self.closed = [each for each in vars(specimens.make()).values() if hasattr(each, "close")]
        for each in self.closed:
            each.close()
        self.blanks = blanks()
        self.refresh()

    def refresh(self):
        self.made = self.good = self.values = None
        self.made = specimens.make()
        self.good = good_values(self.made)
        self.values = [*plain_values(), *self.blanks, *self.closed, *vars(self.made).values()]

    def attempt(self, label, function, *args, **kwargs):
        os.pwrite(self.progress, f"The last call was {label}".ljust(200).encode(), 0)
        self.calls += 1
        try:
            function(*args, **kwargs)
            self.returns += 1
        except (SystemError, UnboundLocalError, NameError):
            raise
        except Exception:
            pass

    def call(self, label, function, with_wrong_arguments):
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            parameters = []
        parameters = [each for each in parameters if each.kind != each.VAR_KEYWORD]
        good = {
            each.name: self.good.get(each.name) if each.default is each.empty else each.default for each in parameters
        }

        def attempt(label, values):
            by_name = {each.name: values[each.name] for each in parameters if each.kind == each.KEYWORD_ONLY}
            self.attempt(label, function, *(values[name] for name in values if name not in by_name), **by_name)

        attempt(label, good)
        for name in good if with_wrong_arguments else ():
            for index, value in enumerate(self.values):
                if is_fair(function, name, value):
                    attempt(f"{label}({name}=value {index}, a {type(value).__name__})", good | {name: value})

    def use(self, label, target, with_wrong_arguments):
        kind = type(target)
        names = [name for name in dir(kind) if name[0] != "_" or (name[:2] == "__" and name[2:-2] in SPECIAL.split())]
        for name in sorted(names, key=ENDINGS.__contains__):
            member = inspect.getattr_static(kind, name)
            if not inspect.isroutine(member) or type(member).__module__.startswith("cuda"):
                self.attempt(f"{label}.{name}", getattr, target, name)
                for index, value in enumerate(self.values if with_wrong_arguments else ()):
                    self.attempt(f"{label}.{name} = value {index}", setattr, target, name, value)
            else:
                self.call(f"{label}.{name}", getattr(target, name), with_wrong_arguments)
                if name == "__enter__":
                    self.attempt(f"{label}.__exit__", target.__exit__, None, None, None)

    def report(self):
        kit.assert_works(kit.start()[1])
        if simulator.is_active():
            simulator.drain()
            # One of the wrong arguments is a buffer of a graph that has not run.
            faults = [each for each in simulator.take_faults() if "graph memory that is not allocated" not in each]
            assert not faults, faults[:20]
        assert 0 < self.returns < self.calls
        print(self.calls)


def wrong_arguments(part, parts):
    warnings.simplefilter("ignore")
    tester = Tester()
    members = [getattr(module, name) for module in MODULES for name in module.__all__]
    for member in [each for each in members if callable(each) and each is not core.HOST_COPY_FN][part::parts]:
        tester.call(member.__name__, member, with_wrong_arguments=True)
    names = {type(each): name for name, each in reversed(vars(tester.made).items())}
    for name in [name for kind, name in names.items() if kind.__module__.startswith("cuda.core")][part::parts]:
        tester.use(name, getattr(tester.made, name), with_wrong_arguments=True)
        tester.refresh()
    tester.report()


def unfinished_objects():
    warnings.simplefilter("ignore")
    tester = Tester()
    for state, objects in (("blank", tester.blanks), ("closed", tester.closed)):
        for each in objects:
            tester.use(f"a {state} {type(each).__name__}", each, with_wrong_arguments=False)
    for name, each in vars(tester.made).items():
        if type(each).__module__.startswith("cuda.core") and not dataclasses.is_dataclass(each):
            tester.call(f"{name}.__init__", each.__init__, with_wrong_arguments=False)
    for name, each in reversed(vars(tester.made).items()):
        if type(each).__module__.startswith("cuda.core"):
            tester.use(f"{name}, initialized twice", each, with_wrong_arguments=False)
    tester.report()
