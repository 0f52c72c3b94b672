"""Controls the simulated CUDA driver. docs/testing.md describes it.

Only `is_active` and `expect_faults` work on a GPU too.
"""

import contextlib
import ctypes
import functools
import os
from collections import Counter
from pathlib import Path

from simulator import build

SWITCH = "CUDA_CORE_TEST_SIMULATOR"
OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700


def environment():
    """What to add to the environment of a new process, so that it runs on the simulator and can import this."""

    def prepended(name, folder):
        others = [each for each in os.environ.get(name, "").split(os.pathsep) if each and each != str(folder)]
        return {name: os.pathsep.join([str(folder), *others])}

    paths = prepended("LD_LIBRARY_PATH", build.library().parent) | prepended("PYTHONPATH", Path(__file__).parents[1])
    return paths | {SWITCH: "1"}


def environment_without():
    """What to add so that a new process has the machine's own driver, or none."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(each for each in folders if Path(each).parent != build.CACHE),
        SWITCH: "0",
    }


def activate():
    """Make it the driver of this process and of its children. Nothing may have loaded another yet."""
    os.environ.update(environment())
    # Whoever asks for libcuda.so.1 from now on gets the one that is loaded.
    ctypes.CDLL(str(build.library()))
    if not hasattr(_driver(), "simulator_drain"):
        raise RuntimeError("another CUDA driver was loaded before the simulated one")


def is_active():
    return os.environ.get(SWITCH) == "1"


@functools.cache
def _driver():
    return ctypes.CDLL(build.NAME)


def _call(name, *arguments, returns=None):
    function = _driver()[f"simulator_{name}"]
    function.restype = returns
    return function(*(each if isinstance(each, bytes) else ctypes.c_long(each) for each in arguments))


def _text(name, *arguments):
    return _call(name, *arguments, returns=ctypes.c_char_p).decode()


def _counts(name):
    return Counter({key: int(count) for key, count in map(str.split, _text(name).splitlines())})


def reseed(seed):
    """Choose the order in which independent work runs."""
    _call("reseed", seed)


def set_delay(seconds=0.02):
    """Work that nothing waits for runs after this long. With a long delay, the order depends only on the seed."""
    _call("set_delay", int(seconds * 1e6))


def set_duration(name, seconds, *, block=0, shared=0):
    """Say how long work takes. Events then read a clock on which only such work, and `spend`, take time.

    name: a part of a kernel's symbol, or of the call that queues other work. Of several that match, the last counts.
    block: if not 0, the threads in a block.
    shared: the least bytes of shared memory that the block has.
    """
    _call("set_duration", name.encode(), round(seconds * 1e9), block, shared)


def spend(seconds):
    """Let the host take this long on the clock of `set_duration`, and return its time. A wait moves it on too."""
    return _call("spend", round(seconds * 1e9), returns=ctypes.c_long) / 1e9


def drain():
    """Finish all queued work and all destructors of user objects. It is no driver call, so it spoils no capture."""
    _call("drain")


def collect_faults():
    """From now on a fault is kept for `take_faults`. Until then, one aborts the process."""
    _call("collect_faults")


def take_faults():
    return _text("take_faults").splitlines()


@contextlib.contextmanager
def expect_faults(words):
    """The block must cause at least one fault, and each must hold these words. On a GPU this checks nothing."""
    yield
    if is_active():
        drain()
        faults = take_faults()
        assert faults and all(words in fault for fault in faults), f"expected {words!r}, and the faults are {faults}"


def live():
    """A `Counter` of the live handles and allocations, by kind. Subtract an earlier one to find leaks."""
    return _counts("live")


def calls():
    """A `Counter` of the calls so far, by the function's name with no `_v2`."""
    return _counts("calls")


def errors():
    """A `Counter` of the calls so far that returned an error, by name. `CUDA_ERROR_NOT_READY` is not one."""
    return _counts("errors")


def blocking_waits():
    """How many calls have had to wait for unfinished work."""
    return counters()["blocking_waits"]


def counters():
    """`allocated_bytes`, `blocking_waits`, `calls_after_fork`, `open_captures` and this thread's `context_depth`."""
    return _counts("counters")


def last(symbol):
    """What the latest call was given, for the few functions whose arguments leave no other trace."""
    return _text("last", symbol.encode())


def fail_call(number, name="", status=OUT_OF_MEMORY):
    """Fail the `number`th call from now of this function, or of all those that take resources. 0 cancels.

    Returns how many calls the previous plan still had to go, which is 0 if its failure happened.
    """
    return _call("fail_call", number, status, name.encode(), returns=ctypes.c_long)


def limit_memory(size=0):
    """Let the devices hold only this many bytes in all. 0 restores the default."""
    _call("limit_memory", size)


def lose_context(status=ILLEGAL_ADDRESS):
    """Make nearly every later call fail, as after a kernel's crash. A `status` of 0 undoes it."""
    _call("set_sticky_error", status)


def set_process_state(state=0):
    """Set the `CUprocessState` that the checkpoint functions report."""
    _call("set_process_state", state)


class Hold:
    """Keeps a stream busy until it is released, or until something waits for the stream. A few polls are no wait."""

    def __init__(self, stream):
        handle = stream if isinstance(stream, int) else stream.__cuda_stream__()[1]
        self._number = _call("hold", handle, returns=ctypes.c_long)
        if self._number < 0:
            raise RuntimeError(f"the stream cannot be held: status {-self._number}")

    @property
    def is_held(self):
        return bool(_call("is_held", self._number, returns=ctypes.c_int))

    def release(self):
        _call("release", self._number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()


def reset(seed):
    """Undo every setting that a test may have made."""
    reseed(seed)
    set_delay()
    fail_call(0)
    limit_memory()
    lose_context(0)
    set_process_state()
    _call("forget_durations")
