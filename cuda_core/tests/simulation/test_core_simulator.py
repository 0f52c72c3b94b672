"""The simulated driver catches each kind of fault, and its controls do what they say."""

import ctypes
import subprocess
import sys
import threading
import time

import pytest
import simulator
from simulator import expect_faults, raw
from simulator.raw import Capture, ok, status_of
from simulator.witnesses import SOURCE

from cuda.bindings import driver
from cuda.core import Program, ProgramOptions

pytestmark = [pytest.mark.simulated, pytest.mark.usefixtures("device")]


@pytest.fixture
def queue():
    return raw.new_stream()


@pytest.fixture
def kernel():
    return raw.load()[1]


@pytest.fixture(params=["launch", "fill", "copy"])
def use(request, kernel):
    spare = ok(driver.cuMemAlloc(64))
    return {
        "launch": lambda address, stream: raw.launch(kernel, stream, int(address) + 8),
        "fill": lambda address, stream: driver.cuMemsetD8Async(address, 0, 64, stream),
        "copy": lambda address, stream: driver.cuMemcpyAsync(spare, address, 64, stream),
    }[request.param]


def test_freed_memory_is_caught_at_the_call(use, queue):
    address = ok(driver.cuMemAllocAsync(64, queue))
    ok(driver.cuMemFreeAsync(address, queue))
    with expect_faults("in 64 bytes that cuMemFreeAsync freed"):
        assert status_of(use(address, queue)) == "INVALID_VALUE"


@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_free_that_does_not_wait_is_caught_when_the_work_runs(use, queue, is_ordered):
    other, address = raw.new_stream(), ok(driver.cuMemAllocAsync(64, queue))
    with simulator.Hold(int(queue)):
        ok(use(address, queue))
        if is_ordered:
            ok(driver.cuStreamWaitEvent(other, raw.record(queue), 0))
        ok(driver.cuMemFreeAsync(address, other))
    simulator.drain()
    faults = simulator.take_faults()
    assert ["use of freed memory when its queued work ran" in each for each in faults] == ([] if is_ordered else [True])


def test_a_replay_of_freed_memory_is_caught(use, queue):
    address = ok(driver.cuMemAlloc(64))
    with Capture(queue) as capture:
        ok(use(address, queue))
    executable = ok(driver.cuGraphInstantiate(capture.graph, 0))
    ok(driver.cuMemFree(address))
    with expect_faults("use of freed memory"):
        ok(driver.cuGraphLaunch(executable, queue))


def test_a_pointer_to_the_end_of_an_allocation_is_no_fault(kernel, queue):
    ok(raw.launch(kernel, queue, int(ok(driver.cuMemAlloc(4096))) + 4096))


def test_unloaded_code_is_caught_in_a_launch_and_in_a_replay(queue):
    library, kernel = raw.load()
    with Capture(queue) as capture:
        ok(raw.launch(kernel, queue))
    executable = ok(driver.cuGraphInstantiate(capture.graph, 0))
    ok(driver.cuLibraryUnload(library))
    for call in (lambda: raw.launch(kernel, queue), lambda: driver.cuGraphLaunch(executable, queue)):
        with expect_faults("use of unloaded code"):
            assert status_of(call()) == "INVALID_HANDLE"


LIVES = {
    "device_memory": (lambda: ok(driver.cuMemAlloc(8)), driver.cuMemFree, "double free"),
    "pinned_memory": (lambda: ok(driver.cuMemAllocHost(8)), driver.cuMemFreeHost, "double free"),
    "pool_memory": (lambda: ok(driver.cuMemAllocAsync(8, 0)), lambda at: driver.cuMemFreeAsync(at, 0), "double free"),
    "stream": (raw.new_stream, driver.cuStreamDestroy, "dead handle: stream"),
    "event": (lambda: raw.record(0), driver.cuEventDestroy, "dead handle: event"),
    "graph": (raw.new_graph, driver.cuGraphDestroy, "dead handle: graph"),
    "library": (lambda: raw.load()[0], driver.cuLibraryUnload, "unloaded code"),
}


@pytest.mark.parametrize("kind", LIVES)
def test_a_handle_is_counted_and_can_be_released_only_once(kind):
    (make, release, words), before = LIVES[kind], simulator.live()
    handle = make()
    assert simulator.live() - before == {kind: 1}
    ok(release(handle))
    assert simulator.live() == before
    with expect_faults(words):
        assert release(handle)[0]


@pytest.mark.parametrize("is_destructor", [False, True])
def test_a_driver_call_from_a_callback_is_caught(queue, is_destructor):
    statuses = []
    callback = raw.Callback(lambda _: statuses.append(status_of(driver.cuStreamQuery(queue))))
    with expect_faults("cuStreamQuery: called from a host function or a user object's destructor"):
        if is_destructor:
            graph = raw.new_graph()
            raw.attach(graph, callback, 0)
            ok(driver.cuGraphDestroy(graph))
        else:
            ok(driver.cuLaunchHostFunc(queue, raw.host_function(callback), 0))
    assert statuses == ["NOT_PERMITTED"]


@pytest.mark.parametrize("prelude", ["", "import simulator; simulator.collect_faults()"])
def test_a_fault_fails_a_process_that_ignores_it(prelude):
    program = f"""if True:
        from cuda.bindings import driver
        {prelude}
        driver.cuInit(0)
        graph = driver.cuGraphCreate(0)[1]
        driver.cuGraphDestroy(graph), driver.cuGraphDestroy(graph)
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode and "cuGraphDestroy: dead handle: graph" in result.stderr


def test_an_expected_fault_must_happen():
    with pytest.raises(AssertionError, match="expected 'anything'"), expect_faults("anything"):
        pass


def test_the_seed_chooses_the_order_of_streams_and_never_that_within_one():
    streams, address = [raw.new_stream() for _ in range(4)], ok(driver.cuMemAllocHost(1))
    simulator.set_delay(1000)

    def last_writer(seed):
        simulator.reseed(seed)
        for value, stream in enumerate(streams):
            ok(driver.cuMemsetD8Async(address, 99, 1, stream))
            ok(driver.cuMemsetD8Async(address, value, 1, stream))
        ok(driver.cuCtxSynchronize())
        return ctypes.string_at(address, 1)[0]

    outcomes = list(map(last_writer, range(100)))
    assert set(outcomes) == {0, 1, 2, 3} and outcomes == list(map(last_writer, range(100)))


@pytest.mark.parametrize("is_polled", [False, True])
def test_work_is_late_but_needs_no_wait(queue, is_polled):
    cell = ctypes.c_byte.from_address(ok(driver.cuMemAllocHost(1)))
    cell.value, deadline = 0, time.monotonic() + 30
    simulator.set_delay(1000)
    ok(driver.cuMemsetD8Async(ctypes.addressof(cell), 1, 1, queue))
    time.sleep(0.05)
    assert cell.value == 0
    if not is_polled:
        simulator.set_delay()
    while not (raw.is_idle(queue) if is_polled else cell.value) and time.monotonic() < deadline:
        time.sleep(0.001)
    assert cell.value == 1


def test_host_functions_have_a_thread_of_their_own(queue):
    threads = []
    callback = raw.Callback(lambda _: threads.append(threading.get_ident()))
    ok(driver.cuLaunchHostFunc(queue, raw.host_function(callback), 0))
    ok(driver.cuStreamSynchronize(queue))
    assert len(threads) == 1 and threads != [threading.get_ident()]


def test_a_hold_ends_for_a_wait_and_not_for_a_few_polls(queue):
    hold, waits = simulator.Hold(int(queue)), simulator.blocking_waits()
    time.sleep(0.05)
    assert not any(raw.is_idle(queue) for _ in range(5))
    ok(driver.cuStreamSynchronize(raw.new_stream()))
    assert (hold.is_held, simulator.blocking_waits()) == (True, waits)
    ok(driver.cuMemFreeHost(ok(driver.cuMemAllocHost(8))))
    assert (hold.is_held, simulator.blocking_waits(), raw.is_idle(queue)) == (False, waits + 1, True)


def test_calls_are_counted_and_one_can_fail():
    before = simulator.calls()
    simulator.fail_call(2)
    assert [status_of(driver.cuMemAlloc(8)) for _ in range(3)] == ["SUCCESS", "OUT_OF_MEMORY", "SUCCESS"]
    assert (simulator.calls() - before, simulator.fail_call(0)) == ({"cuMemAlloc": 3}, 0)


def test_a_lost_context_fails_every_later_call(queue):
    simulator.lose_context()
    assert {status_of(driver.cuStreamQuery(queue)), status_of(driver.cuMemAlloc(8))} == {"ILLEGAL_ADDRESS"}


def test_the_null_stream_can_be_each_threads_own(run_python):
    program = """
        from cuda.bindings import driver
        from cuda.core import Device

        Device().set_current()
        print(int(driver.cuStreamGetId(0)[1]) == int(driver.cuStreamGetId(2)[1]))
    """
    answers = [run_python(program, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=switch) for switch in "01"]
    assert answers == ["False", "True"]


def fatbin_of(image, is_compressed):
    from cuda.bindings import nvfatbin

    options = ["-compress-all"] if is_compressed else ["-compress=false"]
    handle = nvfatbin.create(options, len(options))
    nvfatbin.add_cubin(handle, image, len(image), "90", "witnesses")
    fatbin = bytearray(nvfatbin.size(handle))
    nvfatbin.get(handle, fatbin)
    nvfatbin.destroy(handle)
    return bytes(fatbin)


@pytest.mark.parametrize("form", ["ptx", "cubin", "fatbin", "compressed fatbin"])
def test_parameters_are_read_from_every_form_of_code(form):
    # Once NVRTC has compiled anything for debugging, it would unroll a copy of this struct, which takes 20 seconds.
    big = "struct alignas(16) Big { char bytes[4992]; __device__ void operator=(const Big&) {} };"
    source = f"{big}\n#define ECHOED Big\n{SOURCE}"
    image = Program(source, "c++", ProgramOptions(arch="sm_90")).compile("ptx" if form == "ptx" else "cubin").code
    if "fatbin" in form:
        image = fatbin_of(image, form != "fatbin")
    library = ok(driver.cuLibraryLoadData(image + b"\0", [], [], 0, [], [], 0))
    for name, layout in {"add": [(0, 8), (8, 4)], "stall": [], "echo": [(0, 1), (16, 4992), (5008, 8)]}.items():
        kernel = ok(driver.cuLibraryGetKernel(library, f"witness_{name}".encode()))
        assert [ok(driver.cuKernelGetParamInfo(kernel, index)) for index in range(len(layout))] == layout
        assert status_of(driver.cuKernelGetParamInfo(kernel, len(layout))) == "INVALID_VALUE"
