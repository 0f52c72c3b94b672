import ctypes

import numpy as np
import pytest

from cuda.bindings.v2 import driver, runtime

pytestmark = pytest.mark.gpu


def launch_config(stream):
    config, attribute = driver.LaunchConfig(), driver.LaunchAttribute()
    config.grid_dim_x = config.grid_dim_y = config.grid_dim_z = config.block_dim_y = config.block_dim_z = 1
    attribute.id, attribute.value.priority = driver.LaunchAttributeID.PRIORITY, 0
    config.block_dim_x, config.h_stream, config.attrs, config.num_attrs = 1, stream, [attribute], 1
    return config


def test_a_captured_launch_is_listed_and_replayed(module, memory, stream, read):
    """The fixtures are the older module's handles."""
    kernel = driver.module_get_function(module, "gather")
    assert kernel in driver.module_enumerate_functions(module) and driver.func_get_name(kernel) == b"gather"
    types = ctypes.c_byte, ctypes.c_ushort, ctypes.c_int, ctypes.c_longlong, ctypes.c_float, ctypes.c_double
    arguments = (memory, 1, 2, 3, 4, 5.0, 6.0, True, 7 << 16), (None, *types, ctypes.c_bool, ctypes.c_int)
    driver.stream_begin_capture_v2(stream, driver.StreamCaptureMode.RELAXED)
    driver.memset_d8_async(memory, 0, 64, stream)
    driver.launch_kernel_ex(launch_config(stream), kernel, arguments, 0)
    status, _, _, last, _ = driver.stream_get_capture_info_v3(stream)
    graph = driver.stream_end_capture(stream)
    first, second, edges = driver.graph_get_edges(graph)
    assert (status, len(edges), list(second)) == (driver.StreamCaptureStatus.ACTIVE, 1, last.tolist())
    assert set(driver.graph_get_nodes(graph)) == set(runtime.graph_get_nodes(graph)) == {first[0], second[0]}
    assert driver.graph_kernel_node_get_params_v2(second[0]).func == kernel
    executable = driver.graph_instantiate(graph, 0)
    driver.graph_launch(executable, stream)
    assert read(memory, 8, "f8") == [1, 2, 3, 4, 5, 6, 1, 7]
    empty = driver.graph_create(0)
    with pytest.raises(driver.GraphExecUpdateFailureError) as raised:
        driver.graph_exec_update_v2(executable, empty)
    assert raised.value.result_info.result == driver.GraphExecUpdateResult.ERROR_TOPOLOGY_CHANGED
    driver.graph_exec_destroy(executable)
    for made in graph, empty:
        driver.graph_destroy(made)


def test_failures_raise_their_classes(device):
    with pytest.raises(driver.InvalidDeviceError):
        driver.device_get(1000)
    with pytest.raises(driver.OutOfMemoryError):
        driver.mem_alloc_v2(2**50)
    with pytest.raises(runtime.InvalidDeviceError):
        runtime.set_device(1000)
    assert (runtime.get_last_error(), runtime.get_last_error()) == (runtime.Error.ERROR_INVALID_DEVICE, 0)


def test_a_pool_takes_and_gives_its_attributes(device):
    properties = driver.MemPoolProps_v1()
    properties.alloc_type, properties.location.type = driver.MemAllocationType.PINNED, driver.MemLocationType.DEVICE
    pool, threshold = driver.mem_pool_create(properties), driver.MemPoolAttribute.RELEASE_THRESHOLD
    driver.mem_pool_set_attribute(pool, threshold, ctypes.c_uint64(2**40))
    assert driver.mem_pool_get_attribute(pool, threshold) == 2**40
    runtime.mem_pool_set_attribute(pool, threshold, 5)
    assert driver.mem_pool_get_attribute(pool, threshold) == 5
    driver.mem_pool_destroy(pool)


def test_the_multiprocessors_are_split(device):
    whole = driver.device_get_dev_resource(device, driver.DevResourceType.SM)
    groups, rest = driver.dev_sm_resource_split_by_count(whole, 0, 16)
    assert len(groups) > 1
    assert sum(group.sm.sm_count for group in groups) + rest.sm.sm_count == whole.sm.sm_count


def test_the_runtime_copies_and_describes_the_device(device):
    source, target, pointer = np.arange(64, dtype="u1"), np.zeros(64, "u1"), runtime.malloc(64)
    runtime.memcpy(pointer, source, 64, runtime.MemcpyKind.HOST_TO_DEVICE)
    runtime.memcpy(target, pointer, 64, runtime.MemcpyKind.DEVICE_TO_HOST)
    assert driver.pointer_get_attributes([driver.PointerAttribute.RANGE_START_ADDR], pointer) == [pointer]
    runtime.free(pointer)
    assert target.tolist() == source.tolist()
    assert runtime.get_device_properties(0).name.encode() == driver.device_get_name(256, device).rstrip(b"\0")
