"""A cycle that passes through a struct is collected."""

import ctypes
import gc
import weakref

import pytest

from cuda.bindings import driver, nvml
from cuda.bindings.v2 import driver as v2


class Host(bytearray):
    """A buffer that can refer back to what points at it."""


def through_the_struct(host):
    host.back = made = driver.CUDA_MEMCPY2D()
    made.srcHost = host


def through_a_view_that_came_first(host):
    made = driver.CUgraphNodeParams()
    host.back = [made.host, made.kernel.func, made.memset]
    del host.back[2]
    made.host.userData = host


def through_a_list(host):
    attribute, host.back = driver.CUlaunchAttribute(), driver.CUlaunchConfig()
    attribute.value.accessPolicyWindow.base_ptr = host
    host.back.attrs = [attribute]


def through_kernel_arguments(host):
    argument = ctypes.c_int()
    argument.host, host.back = host, driver.CUDA_KERNEL_NODE_PARAMS()
    host.back.kernelParams = (argument,), (None,)


def through_a_subclass(host):
    host.back = type("Derived", (driver.CUDA_MEMCPY2D,), {})()
    host.back.srcHost = host


def through_a_record(host):
    host.back = nvml.GetCPER_v1()
    host.back.buffer = host


def through_records_that_point_at_each_other(host):
    first, second = v2.HostNodeParams_v1(), v2.MemCpy2d_v2()
    first.user_data, second.src_host, second.dst_host = second, first, host


def through_the_owner_of_a_view(host):
    host.back = v2.Uuid.from_ptr(ctypes.addressof(ctypes.c_char.from_buffer(host)), owner=host)


def through_a_viewed_buffer(host):
    host.back = v2.Uuid.from_buffer(host)


@pytest.mark.parametrize("tie", [found for name, found in list(globals().items()) if name.startswith("through_")])
def test_a_cycle_is_collected(tie):
    host = Host(16)
    alive = weakref.ref(host)
    tie(host)
    del host
    gc.collect()
    assert alive() is None


def test_a_view_keeps_a_cycle_alive():
    host = Host(16)
    through_a_view_that_came_first(host)
    alive, view = weakref.ref(host), host.back[0]
    del host
    gc.collect()
    assert view.userData == ctypes.addressof(ctypes.c_char.from_buffer(alive()))


def test_a_cycle_that_holds_a_memoryview_is_collected():
    host, plan = Host(16), driver.CUDA_MEMCPY2D()
    host.back, alive = plan, weakref.ref(host)
    plan.srcHost, plan.dstHost = memoryview(bytearray(8)), host
    del host, plan
    gc.collect()
    assert alive() is None
