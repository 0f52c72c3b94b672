"""Memory and reference counts stay flat for every function and member, whether it succeeds or fails."""

import contextlib
import ctypes
import gc
import sys
import tracemalloc
from functools import partial

import pytest
from good_calls import classes_with_members, good_calls
from hostile_values import REFUSALS
from standin import MODULE_NAMES, WITH_STRUCTS

from cuda.bindings import driver
from cuda.bindings._internal.errors import StatusError

ROUNDS = 12
POOL_CAPACITY = 32  # of each pool in boxes.c
# Python's cache of attributes keeps thousands of the names that C code asks for.
_clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def _pools_worth():
    return [(driver.CUstream(), driver.CUuuid()) for _ in range(POOL_CAPACITY)]


@pytest.fixture(autouse=True)
def _tracing():
    gc.collect()
    gc.freeze()  # Each reading collects garbage, which is quick with only new objects to visit.
    pooled_before_tracing = _pools_worth()
    tracemalloc.start()
    yield pooled_before_tracing
    tracemalloc.stop()
    gc.unfreeze()


def _nested(values):
    for value in values:
        yield value
        yield from _nested(value) if isinstance(value, list | tuple) else ()


def _take_reading(watched, reading, clear):
    """Fills the bindings' pools and empties Python's free lists, in which a leak could hide."""
    _pools_worth()
    clear()
    gc.collect()
    reading[0] = tracemalloc.get_traced_memory()[0]
    reading[1] = sum(map(sys.getrefcount, watched))


def leaks(action, arguments=()):
    """A cache grows once or twice, and a leak every time. Clearing Python's is slow, so it comes second."""
    return _always_grows(action, arguments, 3, int) and _always_grows(action, arguments, ROUNDS, _clear_caches)


def _always_grows(action, arguments, rounds, clear):
    watched, before, after = list(_nested(arguments)), (ctypes.c_int64 * 2)(), (ctypes.c_int64 * 2)()
    _take_reading(watched, before, clear)
    for _ in range(rounds):
        with contextlib.suppress(*REFUSALS, StatusError):
            action()
        _take_reading(watched, after, clear)
        if after[0] <= before[0] and after[1] == before[1]:
            return False
        before, after = after, before
    return True


@pytest.mark.parametrize(
    "make", [driver.CUstream, lambda: (object,) * int("2"), None], ids=["handle", "tuple", "count"]
)
def test_a_leak_is_noticed(make):
    argument = bytearray(8)
    assert leaks(lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(make() if make else argument)), [argument])
    assert not leaks(make or argument.copy, [argument])


def _spoiled(good):
    """Each argument in turn is wrong, or wrong in its last item, when those before it have been converted."""
    for name, value in good.arguments.items():
        yield {name: object()}
        if isinstance(value, list) and value:
            yield {name: [*value[:-1], object()]}
    for case in good.trial.inputs if good.trial else ():
        if (short := case.too_small()) is not None:
            yield {case.kind.argument_name: short}


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_every_function(standin, name, tally):
    library, leaking = standin(name), []
    bindings = library.library.bindings
    destroyers = [found.name for found in bindings if any(getattr(kind, "destroys", False) for kind in found.kinds)]
    raises = library.library.style.raises
    keepers = {
        found.name: found.sibling(handle).argument_name
        for found in bindings
        for kind in found.kinds
        if (handle := getattr(kind, "kept_by", "") or getattr(kind, "copy_kept_by", ""))
    }

    def call(good, arguments):
        library.calls.clear()
        result = None
        try:
            result = good.function(**arguments)
        finally:
            if good.name in keepers and (
                handle := good.arguments.get(keepers[good.name]) or (result and (result if raises else result[1]))
            ):
                with contextlib.suppress(StatusError):
                    getattr(library.module, destroyers[0])(int(handle))

    def check(good, path, changes):
        tally["paths checked for leaks"] += 1
        arguments = good.arguments | changes
        if leaks(partial(call, good, arguments), arguments.values()):
            leaking.append((good.name, path))

    for good in good_calls(library):
        kinds = good.trial.binding.kinds if good.trial else ()
        if any((kind.name == "array" and kind.writes) or getattr(kind, "by_address", False) for kind in kinds):
            library.on_call(None)  # The trial would notice that its first call changed the argument.
        check(good, "success", {})
        for changes in _spoiled(good):
            check(good, f"bad {next(iter(changes))}", changes)
        library.on_call(
            lambda call: call.result_size in (4, 8) and "ErrorString" not in call.symbol and call.returns(2)
        )
        if not good.trial or good.trial.binding.returns_status:
            check(good, "failure", {})
    assert not leaking


@pytest.mark.parametrize("name", WITH_STRUCTS)
def test_every_member(build_standin, name, tally):
    library, leaking = build_standin(name), []
    items = {
        (library.library.values.by_name[owner].public, member.name): getattr(library.module, member.value.public)
        for owner, members in library.library.members.items()
        for member in members
        if member.shape == "list" and member.value.is_class
    }

    def use(cls, member, values):
        made = cls()
        for value in values:
            with contextlib.suppress(*REFUSALS):
                setattr(made, member, value)
                setattr(cls(), member, getattr(made, member))

    for cls, members in classes_with_members(library):
        for member in members:
            tally["paths checked for leaks"] += 1
            item = items.get((cls.__name__, member), int)()
            values = [bytearray(3), "text", [item, item], [item, object()], ((ctypes.c_int(1),), (None,)), 2**40]
            if leaks(partial(use, cls, member, values), values):
                leaking.append((cls.__name__, member))
    assert not leaking
