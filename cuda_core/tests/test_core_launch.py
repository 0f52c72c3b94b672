"""Launch configurations, kernels and launches."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from simulator.witnesses import compile_witnesses, echo_kernel, witness

from cuda.bindings import driver
from cuda.core import CUDAError, Kernel, LaunchConfig, launch

gpu = pytest.mark.gpu
ours_only = pytest.mark.ours_only
ONE_THREAD = LaunchConfig(grid=1, block=1)


@pytest.fixture
def echo(stream, pinned):
    """Passes a value as a parameter of a C type, and returns the bytes that the kernel saw."""

    def run(c_type, value, size, declarations=""):
        kernel = echo_kernel(c_type, declarations)
        out = pinned(size, "u1")
        launch(stream, ONE_THREAD, kernel, numpy.int8(0), value, out.ctypes.data)
        stream.sync()
        return out.tobytes()

    return run


@pytest.fixture
def clusters(device):
    if device.compute_capability < (9, 0):
        pytest.skip("this GPU has no clusters")


def test_a_config_pads_its_extents():
    config = LaunchConfig(grid=2, block=(3, 4))
    assert (config.grid, config.block, config.cluster, config.shmem_size) == ((2, 1, 1), (3, 4, 1), None, 0)
    assert (config.is_cooperative, config.cluster_scheduling_policy_preference, config.priority) == (False, None, 0)
    assert {config} == {LaunchConfig(grid=(2, 1), block=(3, 4, 1))} != {ONE_THREAD}


@pytest.mark.parametrize("grid", [None, 0, -1, (1, 0), (1, 1, 1, 1), 1.5, (1.5,), "1"])
def test_a_bad_extent_is_refused(grid):
    with pytest.raises(ValueError, match="grid"):
        LaunchConfig(grid=grid, block=1)


def test_a_bad_policy_is_refused():
    with pytest.raises(ValueError, match="cluster_scheduling_policy_preference"):
        LaunchConfig(grid=1, block=1, cluster_scheduling_policy_preference="FASTEST")


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("int", -5, numpy.int32(-5)),
        ("unsigned long long", 2**62, numpy.uint64(2**62)),
        ("bool", True, numpy.bool_(True)),
        ("double", 0.1, numpy.float64(0.1)),
        ("double2", 1 + 2j, numpy.complex128(1 + 2j)),
        ("float", numpy.float32(0.1), numpy.float32(0.1)),
        ("short", numpy.float16(0.1), numpy.float16(0.1)),
        ("int", numpy.int64(9), numpy.int32(9)),
        ("float", ctypes.c_float(2), numpy.float32(2)),
        pytest.param("float", 0.1, numpy.float32(0.1), marks=ours_only),
        pytest.param("float2", 1j, numpy.complex64(1j), marks=ours_only),
        pytest.param("void*", None, numpy.uint64(0), marks=ours_only),
    ],
)
def test_scalars_arrive(echo, c_type, value, expected):
    assert echo(c_type, value, expected.nbytes) == expected.tobytes()


@ours_only
@pytest.mark.parametrize("count", [1, 900])
def test_structs_arrive(echo, count):
    class Struct(ctypes.Structure):
        _fields_ = (("scale", ctypes.c_double), ("values", ctypes.c_int * (count + count % 2)))

    value = Struct(1.5, tuple(range(1, count + 1)))
    declaration = f"struct S {{ double scale; int values[{len(value.values)}]; }};"
    for each in (value, numpy.frombuffer(value, numpy.dtype(Struct))[0]):
        assert echo("S", each, ctypes.sizeof(value), declaration) == bytes(value)


@ours_only
def test_a_wrong_call_launches_nothing(stream, pinned):
    kernel, out = witness("add"), pinned(1, "i4")
    for arguments, message in (
        ((out,), "witness_add takes 2 arguments, but 1"),
        ((out, 1.0, 2), "witness_add takes 2 arguments, but 3"),
        ((out, numpy.float64(1)), "argument 1 of kernel witness_add: this float64 is 8 bytes, but the parameter is 4"),
        ((out, out), "pointer of 8 bytes, but the parameter is 4"),
    ):
        with pytest.raises(TypeError, match=message):
            launch(stream, ONE_THREAD, kernel, *arguments)
    stream.sync()
    assert out[0] == 0


@ours_only
def test_pageable_memory_is_used_only_if_the_device_can_reach_it(device, build, stream):
    kernel, out = build("(int* out) { *out = 1; }"), numpy.zeros(1, "i4")
    if device.properties.pageable_memory_access:
        launch(stream, ONE_THREAD, kernel, out)
        stream.sync()
        assert out[0] == 1
    else:
        with pytest.raises(ValueError, match="argument 0 of kernel run: it is in pageable host memory"):
            launch(stream, ONE_THREAD, kernel, out)


@gpu
def test_the_config_reaches_the_kernel(device, build, stream, download):
    kernel = build("""(unsigned* out) {
        unsigned shared;
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
        unsigned values[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, shared};
        for (int i = 0; i < 7; i++) out[i] = values[i];
    }""")
    out = device.allocate(28, stream=stream)
    config = LaunchConfig(
        grid=(2, 3, 4), block=(5, 6, 7), shmem_size=128, priority=-1, programmatic_stream_serialization=True
    )
    launch(stream, config, kernel, out)
    assert numpy.frombuffer(download(out), "u4").tolist() == [2, 3, 4, 5, 6, 7, 128]


def test_a_config_that_the_device_cannot_run_is_refused(build, stream):
    kernel = build("() {}")
    with pytest.raises(CUDAError, match="CUDA_ERROR_INVALID_VALUE"):
        launch(stream, LaunchConfig(grid=1, block=4096), kernel)
    with pytest.raises(ValueError, match="priority"):
        LaunchConfig(grid=1, block=1, priority=-1000)


@gpu
def test_a_grid_of_clusters(clusters, build, stream, pinned):
    kernel, out = build("(int* out) { out[0] = gridDim.x; out[1] = __clusterSizeInBlocks(); }"), pinned(2, "i4")
    config = LaunchConfig(grid=3, cluster=2, block=32, cluster_scheduling_policy_preference="SPREAD")
    launch(stream, config, kernel, out.ctypes.data)
    stream.sync()
    assert out.tolist() == [6, 2]
    assert kernel.occupancy.max_active_clusters(config, stream=stream) > 0
    assert kernel.occupancy.max_potential_cluster_size(config, stream=stream) >= 2


@gpu
def test_a_launch_can_be_cooperative(build, stream, pinned):
    # The driver gives a grid a workspace for its barrier only in a cooperative launch.
    kernel = build("""(int* out) {
        unsigned high, low;
        asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
        *out = (high | low) != 0;
    }""")
    out = pinned(1, "i4")
    launch(stream, LaunchConfig(grid=4, block=32, is_cooperative=True), kernel, out.ctypes.data)
    stream.sync()
    assert out[0] == 1


def test_a_cooperative_launch_must_fit(build, stream):
    with pytest.raises(ValueError, match="exceeds"):
        launch(stream, LaunchConfig(grid=1 << 20, block=32, is_cooperative=True), build("() {}"))


def test_a_kernel_describes_itself(device, build):
    kernel = build("(char a, double b, int* c) { __shared__ int s[64]; s[a] = b; __syncthreads(); *c = s[3]; }")
    assert kernel.num_arguments == 3
    assert [(each.offset, each.size) for each in kernel.arguments_info] == [(0, 1), (8, 8), (16, 8)]
    attributes, occupancy = kernel.attributes, kernel.occupancy
    assert attributes.shared_size_bytes == attributes[device].shared_size_bytes == attributes[0].shared_size_bytes
    assert (attributes.binary_version, attributes.cache_mode_ca) == (int(device.arch), False)
    names = [name for name in dir(attributes) if name[0] != "_" and name != "device_node_update_supported"]
    assert [isinstance(getattr(attributes, name), int) for name in names] == [True] * 16
    assert occupancy.max_active_blocks_per_multiprocessor(256, 0) > 0
    assert occupancy.max_potential_block_size(0, 128).max_block_size == 128
    assert occupancy.available_dynamic_shared_memory_per_block(1, 32) > 0
    assert Kernel.from_handle(int(kernel.handle)) == kernel


def test_a_borrowed_function_launches(stream, pinned):
    kernel, out = witness("add"), pinned(1, "i4")
    function = Kernel.from_handle(int(driver.cuKernelGetFunction(kernel.handle)[1]))
    launch(stream, ONE_THREAD, function, out.ctypes.data, 5)
    stream.sync()
    assert out[0] == 5


def test_a_running_kernel_survives_its_last_reference(stream, stall, pinned):
    out = pinned(1, "i4")
    kernel = compile_witnesses().get_kernel("witness_count")
    stall(stream)
    launch(stream, ONE_THREAD, kernel, out.ctypes.data)
    del kernel
    gc.collect()
    stream.sync()
    assert out[0] == 1


def test_threads_with_no_context_launch_together(device, stream, download):
    kernel, total = witness("add"), device.allocate(4, stream=stream)
    total.fill(0, stream=stream)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: launch(stream, ONE_THREAD, kernel, total, n), range(1000)))
    assert int.from_bytes(download(total), "little") == sum(range(1000))


def test_launch_checks_its_first_arguments(build, stream):
    kernel = build("() {}")
    for arguments in ((None, ONE_THREAD, kernel), (stream, (1, 1), kernel), (stream, ONE_THREAD, "run")):
        with pytest.raises(TypeError):
            launch(*arguments)
