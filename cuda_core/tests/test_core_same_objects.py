"""What programs written for NVIDIA's cuda.core rely on, beyond a call's result: identities, hashes and classes."""

import ctypes
import gc
import pickle
import weakref

import numpy
import pytest
from simulator.witnesses import compile_witnesses, echo_kernel, witness

from cuda.bindings import driver, nvjitlink
from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    ContextOptions,
    CUDAError,
    DeviceMemoryResource,
    Host,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    Program,
    SMResourceOptions,
    Stream,
    StreamOptions,
    VirtualMemoryResource,
    host_launch,
)
from cuda.core.graph import GraphDefinition
from cuda.core.texture import ResourceDescriptor


@pytest.fixture
def green(device):
    groups, _ = device.resources.sm.split(SMResourceOptions(count=16))
    yield device.create_context(ContextOptions(groups))
    device.set_current()


def test_set_current_gives_back_the_object_that_it_was_given(device, green):
    primary = device.context
    assert device.set_current(green) is primary and device.context is green
    assert device.set_current(primary) is green and device.context is primary
    assert green._handle == green.handle != primary._handle


@pytest.mark.ours_only
def test_closing_a_device_s_context_leaves_the_device_an_open_one(device, green):
    handle = green.handle
    device.set_current(green)
    green.close()
    assert device.context is device.context and device.context.handle == handle
    with device:
        assert device.set_current(device.context).is_green


def test_a_property_gives_the_same_object_again(device, stream):
    kernel, graph = witness("add"), GraphDefinition()
    pool = DeviceMemoryResource(device, {"ipc_enabled": True, "max_size": 1 << 25})
    owners = {
        "properties resources compute_capability context": device,
        "attributes occupancy": kernel,
        "attributes": pool,
        "ipc_descriptor": pool.allocate(8, stream=stream),
        "then else_": graph.if_else(graph.create_condition()),
    }
    for names, owner in owners.items():
        assert [name for name in names.split() if getattr(owner, name) is not getattr(owner, name)] == []


@pytest.mark.ours_only
def test_that_object_keeps_nothing_once_it_is_dropped(device):
    kernel = compile_witnesses().get_kernel("witness_stall")
    gc.disable()
    try:
        assert kernel.attributes is kernel.attributes
        gone = weakref.ref(kernel)
        del kernel
        assert gone() is None
    finally:
        gc.enable()


def test_unequal_objects_hash_apart(device):
    streams = [LEGACY_DEFAULT_STREAM, PER_THREAD_DEFAULT_STREAM, Stream.from_handle(0)]
    buffers = [Buffer.from_handle(4096 + offset, size) for offset in range(8) for size in (1, 2)]
    for objects in streams, buffers:
        assert len(set(map(hash, objects))) == len(objects)


@pytest.mark.ours_only
def test_a_closed_buffer_is_still_found_in_its_set():
    buffers = {first := Buffer.from_handle(4096, 1), second := Buffer.from_handle(4096, 2)}
    first.close()
    second.close()
    assert first in buffers and first != second


@pytest.mark.parametrize("nonblocking", [True, False])
def test_asking_about_a_stream_does_not_spoil_its_capture(device, nonblocking):
    stream = device.create_stream(options=StreamOptions(nonblocking, -1))
    builder = stream.create_graph_builder().begin_building()
    assert (stream.is_nonblocking, stream.priority) == (nonblocking, -1)
    assert builder.end_building().graph_definition.nodes() == set()


@pytest.mark.ours_only
def test_a_borrowed_stream_answers_in_a_capture_only_if_it_was_asked_before(stream):
    asked, unasked = (Stream.from_handle(int(stream.handle)) for _ in range(2))
    assert asked.is_nonblocking
    builder = stream.create_graph_builder().begin_building()
    assert asked.is_nonblocking
    with pytest.raises(CUDAError, match="CAPTURE_UNSUPPORTED"):
        _ = unasked.is_nonblocking
    assert builder.end_building().graph_definition.nodes() == set()


def test_numpy_s_booleans_count_as_python_s(device):
    assert LaunchConfig(grid=1, block=1, shmem_size=numpy.False_).shmem_size == 0
    (group,), _ = device.resources.sm.split(SMResourceOptions(count=16, backfill=numpy.False_))
    assert group.sm_count == 16
    with pytest.raises(ValueError):
        Host(numpy.True_)


def test_the_results_of_a_split_know_their_limits(device, run_python):
    source = """
        from cuda.core import Device, SMResourceOptions
        (group,), rest = Device().resources.sm.split(SMResourceOptions(count=16))
        print(all(each.min_partition_size and each.coscheduled_alignment for each in (group, rest)))
    """
    assert run_python(source, CUDA_CORE_TEST_DRIVER_VERSION="13000") == "True"


def test_a_condition_s_handle_is_an_integer(device):
    handle = GraphDefinition().create_condition().handle
    assert handle == ctypes.c_uint64(handle).value == pickle.loads(pickle.dumps(handle))


@pytest.mark.ours_only
def test_a_condition_s_handle_still_serves_the_bindings(device, stream, pinned):
    handle, seen = GraphDefinition().create_condition().handle, pinned(1, numpy.uint64)
    assert ctypes.c_uint64.from_address(handle.getPtr()).value == handle
    arguments = (0, handle, seen.ctypes.data), (ctypes.c_byte, None, ctypes.c_void_p)
    kernel = echo_kernel("long long")
    assert driver.cuLaunchKernel(int(kernel.handle), *[1] * 6, 0, stream.handle, arguments, 0) == (0,)
    stream.sync()
    assert seen[0] == handle


def test_a_buffer_that_can_never_be_shared_has_no_descriptor(device):
    for buffer in LegacyPinnedMemoryResource().allocate(8), Buffer.from_handle(4096, 8):
        assert not hasattr(buffer, "ipc_descriptor")


def test_a_misalignment_is_a_cuda_error(device, stream):
    buffer = device.allocate(4096, stream=stream)
    image = ResourceDescriptor.from_pitch2d(buffer, format="uint8", num_channels=1, width=8, height=4, pitch_bytes=9)
    with pytest.raises(CUDAError):
        device.create_texture_object(resource=image)
    with pytest.raises(CUDAError):
        VirtualMemoryResource(device, {"addr_align": 3}).allocate(8)


def test_a_target_that_cannot_be_had_raises_the_library_s_error(device):
    source = 'extern "C" __global__ void k() {}'
    ptx = Program(source, "c++").compile("ptx")
    for call in lambda: Linker(ptx).link("ptx"), lambda: Program(ptx.code.decode(), "ptx").compile("ptx"):
        with pytest.raises(nvjitlink.nvJitLinkError) as refusal:
            call()
        assert pickle.loads(pickle.dumps(refusal.value)).status == nvjitlink.Result.ERROR_INVALID_INPUT
    with pytest.raises(CUDAError):
        Program(source, "c++", {"link_time_optimization": True}).compile("ltoir").get_kernel("k")


def test_empty_user_data_is_a_null_pointer(stream):
    seen = []
    host_launch(stream, ctypes.CFUNCTYPE(None, ctypes.c_void_p)(seen.append), user_data=b"")
    stream.sync()
    assert seen == [None]


def test_a_param_holder_serves_another_launcher(stream, download):
    from cuda.core._kernel_arg_handler import ParamHolder

    total = stream.device.allocate(4, stream=stream)
    total.fill(0, stream=stream)
    kernel, holder = witness("add"), ParamHolder([total, ctypes.c_int(7)])
    assert driver.cuLaunchKernel(int(kernel._handle), 2, *[1] * 5, 0, stream.handle, holder.ptr, 0) == (0,)
    assert download(total) == (14).to_bytes(4, "little") and ParamHolder(()).ptr == 0


def test_readings_can_be_hashed_and_weakly_referred_to(fake_nvml, run_python):
    source = """
        import weakref
        from cuda.core import system
        gpu = system.Device(index=0)
        readings = {gpu.cooler, link := gpu.get_nvlink(0), process := gpu.compute_running_processes[0]}
        print(len(readings), weakref.ref(link)() is link, weakref.ref(process)() is process)
    """
    assert run_python(source, **fake_nvml) == "3 True True"
