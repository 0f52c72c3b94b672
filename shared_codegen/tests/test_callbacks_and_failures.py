"""Callbacks that the bindings relay, and the outputs of a call that fails."""

import ctypes

import pytest
from machine import MAJOR

from cuda.bindings import driver, runtime

Notification = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_size_t)
both = pytest.mark.parametrize(("name", "prefix"), [("driver", "cu"), ("runtime", "cuda")])


@both
def test_a_registered_callback_runs_many_times_with_its_own_data(standin, name, prefix):
    library, seen = standin(name), []
    callback = Notification(lambda *arguments: seen.append(arguments))
    for data in (10, 20):
        register = getattr(library.module, f"{prefix}DeviceRegisterAsyncNotification")
        register(0, ctypes.cast(callback, ctypes.c_void_p).value, data)
    for call in library.calls * 2:
        Notification(call[1])(1, call[2], 3)
    assert seen == [(1, 10, 3), (1, 20, 3)] * 2


def test_a_null_callback_is_the_drivers_to_refuse(standin):
    library = standin("driver")
    driver.cuStreamAddCallback(0, None, 9, 0)
    assert (library.last[1], library.last[2]) == (0, 9)


def fail_after_writing(library, position, data):
    library.on_call(lambda call: (call.write(position, data), call.returns(910)))


@both
def test_a_failed_update_says_why(standin, name, prefix):
    library = standin(name)
    fail_after_writing(library, 2, (ctypes.c_uint64 * 3)(2, 0x10, 0x20))
    status, found = getattr(library.module, f"{prefix}GraphExecUpdate")(1, 2)
    assert (status.name.lower().replace("_", ""), found.result, found.errorNode) == (
        "cudaerrorgraphexecupdatefailure",
        2,
        driver.CUgraphNode(0x10),
    )


def test_a_failed_batch_says_where(standin):
    library = standin("driver")
    fail_after_writing(library, 3, ctypes.c_size_t(1))
    assert driver.cuMemBatchDecompressAsync([driver.CUmemDecompressParams()] * 2, 2, 0, None) == (910, 1)


@pytest.mark.skipif(MAJOR != 12, reason="only CUDA 12's batched copies give an index")
def test_a_failed_batch_of_copies_says_where(standin):
    fail_after_writing(standin("runtime"), 2, ctypes.c_size_t(1))
    assert runtime.cudaMemcpy3DBatchAsync(2, [runtime.cudaMemcpy3DBatchOp()] * 2, 0, None) == (910, 1)


def test_a_failed_look_up_says_why(standin):
    fail_after_writing(standin("driver"), 4, ctypes.c_int(2))
    assert driver.cuGetProcAddress("cuInit", 1, 0) == (910, None, 2)
