"""Whatever is passed, the result is a value or an exception that Python can handle, never a crash.

CUDA_BINDINGS_TEST_EXAMPLES sets how many calls are tried per library.
"""

import contextlib
import ctypes
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from standin import LIBRARY_NAMES
from test_every_function import Trial

from cuda.bindings import driver, runtime

EXAMPLES = int(os.environ.get("CUDA_BINDINGS_TEST_EXAMPLES", "600"))
REFUSALS = TypeError, ValueError, OverflowError, MemoryError, BufferError, ZeroDivisionError
many = settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))


class Raises:
    def __index__(self):
        return 1 // 0


# Each is made anew, as a call may write to it. None is an address that could be followed.
_MAKERS = [
    *(lambda value=value: value for value in (None, 0, -1, -(2**70), 2**64, 0.5, float("nan"), "", "te\0xt", "\ud800")),
    *(lambda size=size: bytes(bytearray(size)) for size in (0, 1, 3)),
    *(lambda size=size: bytearray(size) for size in (0, 1, 64)),
    object,
    Raises,
    lambda: memoryview(b"read only"),
    lambda: np.zeros(8)[::2],
    lambda: np.zeros((3, 3), order="F"),
    lambda: np.float32(1),
    lambda: np.zeros(2, "datetime64[s]"),
    lambda: ctypes.c_int(1),
    lambda: ctypes.c_float,
    driver.CUstream,
    driver.CUdevice,
    driver.CUlaunchAttribute,
    runtime.dim3,
    lambda: driver.CUresult(0),
]
single = st.sampled_from(_MAKERS).map(lambda make: make())
hostile = st.recursive(single, lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner), max_leaves=5)


@pytest.mark.parametrize("name", LIBRARY_NAMES)
def test_functions(standin, name):
    library = standin(name)
    bindings = [binding for binding in library.library.bindings if binding.inputs]
    refusals = (*REFUSALS, getattr(library.module, library.library.spec.error or "_", TypeError))

    @many
    @given(st.sampled_from(bindings), st.data())
    def attempt(binding, data):
        trial = Trial(binding, library)
        library.on_call(None)
        changes = data.draw(st.dictionaries(st.sampled_from(list(trial.arguments)), hostile, min_size=1, max_size=2))
        with contextlib.suppress(*refusals):
            trial.function(**trial.arguments | changes)
            assert trial.was_called or binding.function.inline

    attempt()


@pytest.mark.parametrize("module", [driver, runtime], ids=lambda module: module.__name__)
def test_struct_members(build_standin, module):
    structs = build_standin(module.__name__.rpartition(".")[2]).library.members

    @many
    @given(st.sampled_from(sorted(structs)), st.data())
    def attempt(name, data):
        struct, names = getattr(module, name)(), [member.python_name for member in structs[name]]
        for member, value in data.draw(st.lists(st.tuples(st.sampled_from(names), hostile), min_size=1, max_size=4)):
            before = repr(struct)
            try:
                setattr(struct, member, value)
            except REFUSALS:
                assert repr(struct) == before
        for member in names:
            repr(getattr(struct, member))

    attempt()
