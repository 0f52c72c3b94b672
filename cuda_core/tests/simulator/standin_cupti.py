"""Puts a stand-in in CUPTI's place, and has the simulated driver feed it. It proves only our side."""

import ctypes
import functools

import simulator
from cuda.bindings._internal import cupti as loader
from simulator import build


@functools.cache
def library():
    """Its `standin_*` functions are the tests' controls. Calls through this object keep the GIL."""
    loaded = ctypes.PyDLL(str(build.cupti_library()))
    loaded.standin_drop.argtypes = [ctypes.c_size_t]
    loaded.standin_kernels.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint32, *[ctypes.c_uint64] * 3]
    return loaded


def attach():
    """On a GPU it does nothing, and the real CUPTI serves."""
    if simulator.is_active():
        library().standin_reset(0, 0)
        loader._rebind(library()._handle)
        ctypes.CDLL(build.NAME).simulator_observe(ctypes.byref(ctypes.c_char.in_dll(library(), "standin_observer")))


def detach():
    if simulator.is_active():
        ctypes.CDLL(build.NAME).simulator_observe(None)
        loader._rebind(None)
