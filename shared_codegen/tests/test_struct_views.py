"""What is stored through a struct that was made with `_ptr=` outlives that view."""

import ctypes
import weakref

import numpy as np
import pytest

from cuda.bindings import driver


def view_of(owner):
    return driver.CUlaunchConfig(_ptr=owner.getPtr())


def attribute_over(host):
    made = driver.CUlaunchAttribute()
    made.value.accessPolicyWindow.base_ptr = host
    return made


def test_a_buffer_lives_as_long_as_the_struct_that_was_viewed_and_its_copies():
    node, host = driver.CUgraphNodeParams(), np.zeros(4)
    alive = weakref.ref(host)
    driver.CUgraphNodeParams(_ptr=node.getPtr()).host.userData = host
    del host
    assert node.host.userData == alive().ctypes.data
    other = driver.CUgraphNodeParams()
    other.host = node.host
    del node
    assert other.host.userData == alive().ctypes.data
    del other
    assert alive() is None


def test_the_owner_reads_a_list_that_a_view_set():
    config, host = driver.CUlaunchConfig(), np.zeros(4)
    alive = weakref.ref(host)
    view_of(config).attrs = [attribute_over(host)]
    del host
    assert [item.value.accessPolicyWindow.base_ptr for item in config.attrs] == [alive().ctypes.data]
    view_of(config).attrs = []
    assert alive() is None


def test_memory_that_is_not_ours_keeps_a_buffer_until_it_is_set_again():
    memory, host = ctypes.create_string_buffer(driver.sizeof(driver.CUDA_MEMCPY2D)), np.zeros(4)
    alive = weakref.ref(host)
    driver.CUDA_MEMCPY2D(ctypes.addressof(memory)).srcHost = host
    del host
    assert driver.CUDA_MEMCPY2D(ctypes.addressof(memory)).srcHost == alive().ctypes.data
    driver.CUDA_MEMCPY2D(ctypes.addressof(memory)).srcHost = 0
    assert alive() is None


@pytest.mark.parametrize("passed", [view_of, lambda owner: owner], ids=["view", "owner"])
def test_a_count_is_checked_against_a_list_that_a_view_set(standin, passed):
    standin("driver")
    config = driver.CUlaunchConfig()
    view_of(config).attrs, config.numAttrs = [driver.CUlaunchAttribute()], 2
    with pytest.raises(ValueError, match=r"config\.attrs: holds 1 items, but the call needs 2"):
        driver.cuLaunchKernelEx(passed(config), 0, None, 0)


def test_a_view_is_checked_against_its_buffer(standin):
    standin("driver")
    owner = driver.CUDA_MEMCPY2D()
    plan = driver.CUDA_MEMCPY2D(owner.getPtr())
    plan.dstMemoryType, plan.dstHost, plan.WidthInBytes, plan.Height = 1, bytearray(64), 64, 2
    for passed in (plan, owner):
        with pytest.raises(ValueError, match="dstHost: holds 64 bytes, but the call needs 128"):
            driver.cuMemcpy2D(passed)
