"""A call that holds the GIL while it waits would deadlock with a callback, so only those named may hold it."""

import ctypes
import os
import subprocess

import pytest
from good_calls import good_calls
from standin import MODULE_NAMES

# A recorder written in Python would take the GIL itself.
_RECORDER = """
int PyGILState_Check(void), calls, holding;
void record(void) { calls++; holding += PyGILState_Check(); }
"""


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorder") / "librecorder.so"
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=_RECORDER, text=True, check=True)
    return ctypes.CDLL(str(path))


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_every_function_releases_the_gil_unless_it_can_never_wait(standin, recorder, name):
    library, released = standin(name), 0
    calls, holding = (ctypes.c_int.in_dll(recorder, variable) for variable in ("calls", "holding"))
    library.loaded.standin_set_recorder(recorder.record)
    try:
        for good in good_calls(library):
            calls.value = holding.value = 0
            good.function(**good.arguments)
            assert holding.value == (calls.value if good.trial and good.trial.binding.keeps_gil else 0), good.name
            released += calls.value - holding.value
    finally:
        library.listen()
    assert released
