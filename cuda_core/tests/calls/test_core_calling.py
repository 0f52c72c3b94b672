"""The stream, the device and the shape of a call."""

import math
import threading

import numpy as np
import pytest
import simulator
from calls_support import QUICK, witnesses
from hypothesis import given
from hypothesis import strategies as st

import cuda.core
from cuda.core import CUDAError, LaunchConfig

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]


def threads_launched(**shape):
    total = cuda.core.zeros((), "i4")
    witnesses()["witness_count"](total, **shape)
    return total.to_numpy()


class Foreign:
    """Another library's array, whose current stream is `stream`."""

    def __init__(self, stream):
        self.array = cuda.core.zeros(1, "i4", stream=stream)
        self.__cuda_array_interface__ = self.array.__cuda_array_interface__


@QUICK
@given(
    st.lists(st.integers(0, 70) | st.integers(0, 1500), min_size=1, max_size=3).filter(lambda n: math.prod(n) < 10**6)
)
def test_threads_are_rounded_up_to_whole_blocks_and_a_few_are_exact(threads):
    wanted, launched = math.prod(threads), threads_launched(threads=threads)
    assert launched == wanted if wanted <= 256 and [*threads, 0, 0][2] <= 64 else wanted <= launched <= 8 * wanted


def test_the_ways_to_give_a_shape():
    assert threads_launched(threads=90.0) == 90
    assert threads_launched(threads=90, block=32) == 96
    assert threads_launched(threads=(5, 5), block=(4, 2)) == 48
    assert threads_launched(grid=(2, 3), block=7) == 42
    assert threads_launched(grid=0, block=7) == 0
    assert threads_launched(config=LaunchConfig(grid=2, block=3, is_cooperative=True)) == 6
    for shape in ({}, {"grid": 1}, {"block": 1}, {"threads": 1, "grid": 1}, {"threads": 1, "config": 1}, {"config": 1}):
        with pytest.raises(TypeError, match="config"):
            threads_launched(**shape)
    with pytest.raises(TypeError, match="thread'"):
        threads_launched(thread=1)
    assert threads_launched(**{"".join(["thre", "ads"]): 3}) == 3
    for threads in (-1, 1.5, (), (1, 1, 1, 1), 2**62):
        with pytest.raises(ValueError, match="threads"):
            threads_launched(threads=threads)
    with pytest.raises(TypeError, match="the array is float64"):
        witnesses()["witness_count"](cuda.core.empty(0), threads=0)


def test_shared_memory_opts_in_by_itself(stream):
    assert threads_launched(threads=5, shmem_size=100_000) == 5
    total, config = cuda.core.zeros((), "i4"), LaunchConfig(grid=1, block=1, shmem_size=64 << 10)
    cuda.core.launch(stream, config, witnesses()["witness_add"], total, 2)
    definition = cuda.core.graph.GraphDefinition()
    definition.launch(config, witnesses()["witness_append"], total, 3)
    definition.instantiate().launch(stream)
    assert total.to_numpy(stream=stream) == 23


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ({"grid": 1, "block": 2048}, "The block has 2048 threads, and the device allows 1024"),
        ({"grid": 1, "block": (1, 1, 65)}, "The block is 65 long in z, and the device allows 64"),
        ({"grid": (1, 65536), "block": 1}, "The grid is 65536 long in y, and the device allows 65535"),
        ({"threads": 1, "shmem_size": 1 << 20}, r"1048576 dynamic and \d+ static bytes .* the device allows \d+"),
        ({"config": LaunchConfig(grid=1, cluster=32, block=1)}, "A cluster has 32 blocks"),
    ],
)
def test_a_refused_launch_names_the_limit(shape, words):
    with pytest.raises(CUDAError, match=words):
        threads_launched(**shape)


@pytest.mark.gpu
def test_a_kernels_own_limit_is_named_and_respected():
    kernel = cuda.core.compile_kernel("__global__ void __launch_bounds__(64) k() {}", "k")
    kernel(threads=1000)
    with pytest.raises(CUDAError, match="128 threads, and this kernel allows 64"):
        kernel(grid=1, block=128)
    if cuda.core.Device().compute_capability >= (9, 0):
        with pytest.raises(CUDAError, match=r"not a multiple of this kernel's __cluster_dims__, \(2, 1, 1\)"):
            cuda.core.compile_kernel("__global__ void __cluster_dims__(2) k() {}", "k")(threads=1)


def test_a_device_array_is_ordered_across_streams(device, stall):
    digits, append = cuda.core.zeros((), "i4"), witnesses()["witness_append"]
    kept = device.create_stream()
    streams = [
        device.create_stream(),
        cuda.core.Stream.from_handle(kept.handle),
        None,
        cuda.core.PER_THREAD_DEFAULT_STREAM,
    ]
    for digit, stream in enumerate([*streams, device.create_stream()], start=1):
        stall(stream or digits.stream)
        append(digits[...], digit, threads=1, stream=stream)
    assert digits.to_numpy() == 12345


def test_a_dropped_array_outlasts_work_on_any_stream(device, stream, stall):
    total = cuda.core.zeros((), "i4")
    for queue in (stream, cuda.core.Stream.from_handle(stream.handle)):
        amount = cuda.core.to_device(np.int32(4))
        stall(stream)
        witnesses()["witness_add_from"](total, amount, threads=1, stream=queue)
        del amount
        cuda.core.zeros((), "i4")
    assert total.to_numpy() == 8


def test_a_call_runs_on_the_stream_of_the_arrays_library(device, stream, stall, pinned):
    theirs, other, ours = Foreign(stream), Foreign(device.create_stream()), cuda.core.to_device(np.int32([7]))
    module, one = witnesses(), LaunchConfig(grid=1, block=1)
    stall(stream)
    cuda.core.launch(stream, one, module["witness_add"], theirs.array.ptr, 1)
    module["witness_add_from"](ours, theirs, threads=1)
    assert ours.to_numpy() == 8
    stall(stream)
    module["witness_add_from"](theirs, other, threads=1)
    other.array.copy_from(100)  # Its stream was made to wait for the read.
    assert theirs.array.to_numpy() == 1


@pytest.mark.simulated
def test_arrays_on_the_calls_stream_need_no_ordering_and_others_need_it_once(device, stream):
    first, second, add = Foreign(stream), Foreign(stream), witnesses()["witness_add_from"]
    before = simulator.calls()["cuStreamWaitEvent"]
    add(first, second, threads=1)
    add(first.array, second.array, threads=1)
    assert simulator.calls()["cuStreamWaitEvent"] == before
    add(first, second, threads=1, stream=device.create_stream())
    assert simulator.calls()["cuStreamWaitEvent"] == before + 1


def test_a_call_is_captured_with_the_librarys_stream(stream, stall):
    theirs, ours = Foreign(stream), cuda.core.to_device(np.int32([2]))
    builder = stream.create_graph_builder().begin_building()
    witnesses()["witness_add_from"](ours, theirs, threads=1)
    witnesses()["witness_add"](ours, 5, threads=1, stream=builder)
    graph = builder.end_building().complete()
    assert ours.to_numpy() == 2
    stall(stream)
    graph.launch(stream)
    assert ours.to_numpy() == 7


def test_a_thread_with_no_device_uses_the_arrays_and_is_left_with_none():
    from cuda.bindings import driver

    seen, count = [], witnesses()["witness_count"]

    def work():
        total = cuda.core.to_device(np.int32(1))
        count(total, threads=2)
        count(total, threads=2, stream=cuda.core.LEGACY_DEFAULT_STREAM)
        seen.extend([total.to_numpy(), int(driver.cuCtxGetCurrent()[1])])

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == [5, 0]


@pytest.mark.simulated
def test_an_array_on_another_device_is_refused(run_python):
    program = """
    from cuda.core import Device, compile_module, zeros
    kernel = compile_module("__global__ void k(int*, const int*) {}")["k"]
    first = zeros(1, "i4")
    with Device(1):
        second = zeros(1, "i4")
    Device(0).set_current()
    kernel(second, second, threads=1)
    try:
        kernel(first, second, threads=1)
    except ValueError as error:
        print(error)
    """
    output = run_python(program)
    assert (
        output
        == "argument 1 of k(int*, const int*) is const int*, but the array is on device 1, and the kernel runs on 0"
    )


# A stand-in for CuPy takes the route that its arrays and PyTorch's do.
LIKE_CUPY = """
    import gc, sys, types, weakref, numpy, simulator
    from simulator.witnesses import SOURCE
    from cuda.core import LEGACY_DEFAULT_STREAM, Device, compile_module, zeros

    class PooledMemory:
        size = 4

    class ndarray:
        def __init__(self, dtype="i4", stride=4):
            self.held = zeros(2, dtype, stream=theirs)
            self.shape, self.strides, self.dtype, self.size = (2,), (stride,), numpy.dtype(dtype), 2
            self.data = types.SimpleNamespace(ptr=self.held.ptr, device_id=0, mem=PooledMemory())
            self._c_contiguous = stride == 4
        __dlpack__ = None
        def __dlpack_device__(self):
            return 2, 0

    Device().set_current()
    theirs, ours = LEGACY_DEFAULT_STREAM if ON_LEGACY else Device().create_stream(), Device().create_stream()
    cuda = types.SimpleNamespace(get_current_stream=lambda device: types.SimpleNamespace(ptr=int(theirs.handle)))
    sys.modules["cupy"] = types.SimpleNamespace(__version__="14.0.0", ndarray=ndarray, cuda=cuda)
    add, total, amount = compile_module(SOURCE)["witness_add_from"], ndarray(), ndarray()
    amount.held[0] = 3
"""


def like_cupy(program, *, on_legacy):
    return f"    ON_LEGACY = {on_legacy}{LIKE_CUPY}{program}"


@pytest.mark.simulated
def test_arrays_on_the_legacy_stream_stay_until_their_last_use_with_few_events(run_python):
    program = """
    simulator.set_delay(60)
    add(total, amount, threads=1)
    theirs.sync()
    hold, before, gone = simulator.Hold(theirs), simulator.calls(), []
    for _ in range(10):
        add(total, amount, threads=1)
        fresh = ndarray()
        add(total, fresh, threads=1)
        gone.append(weakref.ref(fresh))
    assert (simulator.calls() - before)["cuEventRecord"] <= 2
    gone.append(weakref.ref(amount))
    del amount, fresh
    gc.collect()
    assert all(each() is not None for each in gone)
    theirs.sync()
    assert all(each() is None for each in gone)
    print(total.held.to_numpy()[0])
    """
    assert run_python(like_cupy(program, on_legacy=True)) == "33"


@pytest.mark.simulated
def test_a_worker_can_release_what_the_legacy_stream_kept_of_an_unknown_size(run_python):
    program = """
    import threading

    class Slice:
        __cuda_array_interface__ = dict(shape=(1,), typestr="<i4", data=(amount.held.ptr, False), version=3, stream=1)

    def work():
        simulator.drain()
        gc.collect()
        gc.collect()  # Free-threaded Python leaves what another thread made to that thread, or to the next collection.
        print(gone() is None)

    simulator.set_delay(60)
    hold, part = simulator.Hold(theirs), Slice()
    for argument in (amount, part, amount):
        add(total, argument, threads=1)
    gone, worker = weakref.ref(part), threading.Thread(target=work)
    del part
    hold.release()
    worker.start()
    worker.join()
    """
    assert run_python(like_cupy(program, on_legacy=True)) == "True"


@pytest.mark.simulated
def test_a_legacy_stream_that_is_never_idle_keeps_only_the_latest_arrays(run_python):
    program = """
    simulator.set_delay(60)
    fresh = [ndarray() for _ in range(200)]
    gone = [weakref.ref(each) for each in fresh]
    while fresh:
        add(total, fresh.pop(0), threads=1)
    simulator.drain()
    hold = simulator.Hold(theirs)
    gc.collect()
    assert all(each() is None for each in gone[:-32])
    """
    run_python(like_cupy(program, on_legacy=True))


@pytest.mark.simulated
def test_the_quick_route_checks_orders_and_keeps_an_array(run_python):
    program = """
    simulator.set_delay(60)
    for stream, waits in ((None, 0), (ours, 1)):
        before = simulator.calls()
        for _ in range(20):
            add(total, amount, threads=1, stream=stream)
        made = simulator.calls() - before
        assert (made["cuStreamWaitEvent"], made["cuEventRecord"]) == (20 * waits, 20 + 20 * waits), made
    hold = simulator.Hold(ours)
    add(total, amount, threads=1, stream=ours)
    gone = weakref.ref(amount)
    del amount
    gc.collect()
    assert gone() is not None
    ours.sync()
    theirs.sync()
    assert gone() is None
    print(total.held.to_numpy()[0])
    for wrong in (ndarray("f4"), ndarray(stride=8)):
        try:
            add(total, wrong, threads=1)
        except (TypeError, ValueError) as error:
            print(type(error).__name__)
    """
    assert run_python(like_cupy(program, on_legacy=False)).split() == ["123", "TypeError", "ValueError"]
