"""Whatever is passed, the result is a value or an exception that Python can handle, never a crash.

Every argument and every member gets each hostile value in turn. Hypothesis then nests and combines them:
CUDA_BINDINGS_TEST_EXAMPLES sets how many examples each of its tests tries.
"""

import contextlib
import copy
import ctypes
import inspect
import os
import resource
from pathlib import Path

import pytest
from cases import REPORTED_SIZE
from good_calls import classes_with_members, good_call, good_calls
from hostile_values import MAKERS, REFUSALS, is_wild_address
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from standin import MODULE_NAMES, WITH_STRUCTS, report_size
from touching import touch_everything

from cuda.bindings import driver, runtime, utils
from cuda.bindings._internal.errors import StatusError

EXAMPLES = int(os.environ.get("CUDA_BINDINGS_TEST_EXAMPLES", "100"))
CALLS, SETS = "hostile calls", "hostile sets of a member"
many = settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
# NumPy warns of some of the casts that it is given.
pytestmark = pytest.mark.filterwarnings("ignore")

# Hypothesis draws recipes, which it can print and replay, rather than the values.
single = st.integers(0, len(MAKERS) - 1)
recipes = single | st.lists(single, max_size=9) | st.tuples(st.tuples(single), st.tuples(single))


def make(recipe):
    return MAKERS[recipe]() if isinstance(recipe, int) else type(recipe)(map(make, recipe))


@pytest.fixture(autouse=True)
def _little_memory():
    """A count of billions must fail to allocate, and not fill this machine."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def act_like_the_library(library, good):
    def answer(call):
        library.calls.clear()
        if call.symbol == good.trial.symbol:
            touch_everything(good.trial.binding, call)
        elif any(getattr(kind, "sized_by", "") for kind in good.trial.binding.kinds):
            report_size(library.library, call, REPORTED_SIZE)

    library.on_call(good.trial and answer)


def attempt_call(good, changes, tally):
    if not any(name in good.followed and is_wild_address(value) for name, value in changes.items()):
        tally[CALLS] += 1
        with contextlib.suppress(*REFUSALS, StatusError):
            good.function(**good.arguments | changes)


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_each_argument_of_each_function(standin, name, tally):
    library = standin(name)
    for good in good_calls(library):
        tally["functions given hostile arguments"] += bool(good.arguments)
        act_like_the_library(library, good)
        good.function(**good.arguments)
        for argument in good.arguments:
            for maker in MAKERS:
                attempt_call(good, {argument: maker()}, tally)
        library.raise_faults()


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_several_arguments_at_once(standin, name, tally):
    library = standin(name)
    bindings = {binding.name: binding for binding in library.library.bindings if binding.inputs}

    @many
    @given(st.sampled_from(list(bindings)), st.data())
    def attempt(function, data):
        good = good_call(library, bindings[function])
        act_like_the_library(library, good)
        changes = data.draw(st.dictionaries(st.sampled_from(list(good.arguments)), recipes, min_size=1, max_size=3))
        attempt_call(good, {argument: make(recipe) for argument, recipe in changes.items()}, tally)
        library.raise_faults()

    attempt()


def attempt_set(made, member, value, tally):
    """A set that fails changes nothing."""
    tally[SETS] += 1
    before = contents(made)
    try:
        setattr(made, member, value)
    except REFUSALS:
        assert contents(made) == before, (type(made), member, type(value))
    getattr(made, member)


def contents(made):
    if hasattr(made, "ptr") and not hasattr(made, "getPtr"):
        return bytes(made[0] if hasattr(made, "__len__") else made)
    # `getPtr` would tell the struct that C code may have stored lists in its unions.
    address = ctypes.c_void_p.from_address(id(made) + object.__basicsize__).value
    return ctypes.string_at(address, driver.sizeof(type(made)))


@pytest.mark.parametrize("name", WITH_STRUCTS)
def test_each_member_of_each_struct(build_standin, name, tally):
    for cls, members in classes_with_members(build_standin(name)):
        for member in members:
            made = cls()
            for maker in MAKERS:
                attempt_set(made, member, maker(), tally)


@pytest.mark.parametrize("name", WITH_STRUCTS)
def test_several_members_in_turn(build_standin, name, tally):
    classes = {cls.__name__: (cls, members) for cls, members in classes_with_members(build_standin(name))}

    @many
    @given(st.sampled_from(sorted(classes)), st.data())
    def attempt(class_name, data):
        cls, members = classes[class_name]
        made = cls()
        for member, recipe in data.draw(st.lists(st.tuples(st.sampled_from(members), recipes), min_size=1, max_size=4)):
            attempt_set(made, member, make(recipe), tally)
        repr([made, *(getattr(made, member) for member in members)])

    attempt()


def attempt_all(actions, tally, *refusals):
    for action in actions:
        for maker in MAKERS:
            tally[CALLS] += 1
            with contextlib.suppress(*REFUSALS, *refusals):
                action(maker())


def record_actions(cls):
    memory = cls(2) if hasattr(cls, "__len__") else cls()
    yield from (cls.from_buffer, cls.from_data, memory.__eq__)
    yield lambda value: cls.from_ptr(value, owner=memory)
    yield lambda value: cls.from_ptr(memory.ptr, value)
    yield lambda value: memory.__setitem__(0, value)
    yield lambda value: memory.__setitem__(value, memory)
    if hasattr(cls, "__len__"):
        yield lambda value: copy.copy(memory[value])
        yield lambda value: memory[value:2:value]
        yield lambda value: memory.__setitem__(slice(None), value)


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_each_class(standin, name, tally):
    public = [found for key, found in vars(standin(name).module).items() if not key.startswith("_")]
    for cls in filter(inspect.isclass, public):
        actions = [cls]
        if hasattr(cls, "__members__"):
            actions += [lambda value, cls=cls: value in cls, lambda value, cls=cls: cls[value]]
        elif hasattr(cls, "from_buffer"):
            actions += record_actions(cls)
        elif "__setstate__" in dir(cls) and hasattr(cls, "getPtr"):
            actions += [cls().__setstate__, lambda value, cls=cls: cls().__setstate__((1, value))]
        if hasattr(cls, "set_dsts_srcs"):
            actions += [lambda value, cls=cls: cls().set_dsts_srcs(value, value)]
        attempt_all(actions, tally, LookupError)


def test_the_utilities(tally):
    functions = [utils.get_cuda_native_handle, utils.get_minimal_required_cuda_ver_from_ptx_ver, utils.get_ptx_ver]
    attempt_all([*functions, runtime.sizeof], tally)
