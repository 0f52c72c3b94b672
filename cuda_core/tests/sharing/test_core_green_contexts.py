"""Green contexts. On a GPU, kernels report the multiprocessors that they ran on."""

import gc

import numpy
import pytest
import simulator
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import (
    ContextOptions,
    CUDAError,
    DeviceResources,
    LaunchConfig,
    SMResource,
    SMResourceOptions,
    Stream,
    StreamOptions,
    WorkqueueResourceOptions,
    launch,
)
from cuda.core.utils import copy_batch

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.filterwarnings("error::cuda.core.CUDAWarning")]


@pytest.fixture
def groups(device):
    whole = device.resources.sm
    return whole.split(SMResourceOptions(count=[whole.min_partition_size] * 2))[0]


@pytest.fixture
def multiprocessors_used(build, pinned):
    kernel = build("""(int* seen) {
        unsigned id;
        asm("mov.u32 %0, %%smid;" : "=r"(id));
        seen[id] = 1;
        for (long long start = clock64(); clock64() - start < 20000;) {}
    }""")

    def run(stream):
        seen = pinned(1024, numpy.int32)
        launch(stream, LaunchConfig(grid=2048, block=1024), kernel, seen.ctypes.data)
        stream.sync()
        return set(numpy.flatnonzero(seen))

    return run


def test_a_split_accounts_for_every_multiprocessor(device):
    whole = device.resources.sm
    assert whole.sm_count == device.context.resources.sm.sm_count == device.properties.multiprocessor_count
    assert whole.handle and whole.flags == 0
    for dry_run in (False, True):
        count = whole.min_partition_size + whole.coscheduled_alignment
        (group,), rest = whole.split(SMResourceOptions(count=count), dry_run=dry_run)
        assert (group.sm_count, rest.sm_count) == (count, whole.sm_count - count)
    with pytest.raises(ValueError, match="dry-run"):
        device.create_context(ContextOptions([group]))


@pytest.mark.gpu
def test_two_contexts_run_on_their_own_multiprocessors(device, groups, stream, multiprocessors_used):
    contexts = [device.create_context(ContextOptions([group])) for group in groups]
    first, second = (multiprocessors_used(context.create_stream()) for context in contexts)
    assert len(first) == len(second) == groups[0].sm_count and not first & second
    assert len(multiprocessors_used(stream)) == device.resources.sm.sm_count
    assert [each.is_green for each in (*contexts, device.context)] == [True, True, False]


@pytest.mark.gpu
def test_groups_combine_and_a_context_splits_again(device, groups, multiprocessors_used):
    context = device.create_context(ContextOptions(groups))
    assert context.resources.sm.sm_count == 2 * groups[0].sm_count
    inner = device.create_context(ContextOptions(context.resources.sm.split(SMResourceOptions(groups[0].sm_count))[0]))
    assert multiprocessors_used(inner.create_stream()) < multiprocessors_used(context.create_stream())


@pytest.mark.ours_only
def test_a_batch_of_copies_runs_on_a_green_stream(device, groups, download):
    stream = device.create_context(ContextOptions(groups)).create_stream()
    sources, targets = ([device.allocate(4, stream=stream) for _ in range(2)] for _ in range(2))
    for value, source in enumerate(sources, 1):
        source.fill(value, stream=stream)
    copy_batch(stream, sources, targets)
    stream.sync()
    assert list(map(download, targets)) == [b"\1" * 4, b"\2" * 4]


def test_a_green_context_can_be_current(device, groups, multiprocessors_used):
    context = device.create_context(ContextOptions(groups[:1]))
    previous = device.set_current(context)
    try:
        for stream in (device.create_stream(), device.default_stream):
            assert stream.context == context and stream.context.is_green
            assert stream.resources.sm.sm_count == groups[0].sm_count
            assert simulator.is_active() or len(multiprocessors_used(stream)) == groups[0].sm_count
    finally:
        assert device.set_current(previous).is_green


def test_a_stream_keeps_its_context(device, groups, multiprocessors_used, download):
    context = device.create_context(ContextOptions(groups[:1]))
    stream = context.create_stream(StreamOptions(priority=-1))
    context.close()
    gc.collect()
    buffer = device.allocate(64, stream=stream)
    buffer.fill(3, stream=stream)
    stream.record().sync()
    assert stream.priority == -1
    assert simulator.is_active() or len(multiprocessors_used(stream)) == groups[0].sm_count
    assert download(buffer) == b"\3" * 64
    with pytest.raises(RuntimeError):
        context.create_stream()


@pytest.mark.ours_only
def test_a_context_goes_with_its_last_user_and_its_work_finishes(device, groups, stall, pinned):
    kernel, flag = witness("count"), pinned(1, numpy.int32)
    stream = device.create_context({"resources": groups}).create_stream()
    found = Stream.from_handle(int(stream.handle)).context
    resources = found.resources
    stall(stream)
    launch(stream, LaunchConfig(grid=1, block=1), kernel, flag)
    stream.close()
    found.close()
    assert resources.sm.sm_count == 2 * groups[0].sm_count
    del resources
    device.sync()
    assert flag[0] == 1


def test_what_cuda_13_1_added_works_or_names_it(device):
    whole = device.resources.sm
    unit = whole.coscheduled_alignment * 2
    uneven = SMResourceOptions(count=[unit, 2 * unit])
    if min(driver.CUDA_VERSION, driver.cuDriverGetVersion()[1]) >= 13010:
        assert [group.sm_count for group in whole.split(uneven)[0]] == [unit, 2 * unit]
        queues = device.resources.workqueue
        queues.configure(WorkqueueResourceOptions("green_ctx_balanced", 2))
        context = device.create_context(ContextOptions([whole.split(uneven)[0][0], queues]))
        assert context.resources.workqueue.concurrency_limit == 2
        return
    for call in (lambda: whole.split(uneven), lambda: device.resources.workqueue):
        with pytest.raises(RuntimeError, match=r"13\.1"):
            call()


def test_bad_requests(device, groups):
    for options in ({"count": -1}, {"count": []}, {"count": 8, "backfill": [True]}):
        with pytest.raises(ValueError, match="count"):
            device.resources.sm.split(SMResourceOptions(**options))
    with pytest.raises(CUDAError):
        device.resources.sm.split(SMResourceOptions(count=10_000))
    for options, error in ((None, ValueError), (ContextOptions([]), ValueError), (ContextOptions([1]), TypeError)):
        with pytest.raises(error):
            device.create_context(options)
    with pytest.raises(RuntimeError, match="green contexts"):
        device.context.create_stream()
    with pytest.raises(ValueError, match="non-blocking"):
        device.create_context(ContextOptions(groups)).create_stream(StreamOptions(nonblocking=False))
    for kind in (SMResource, DeviceResources):
        with pytest.raises(RuntimeError, match="directly"):
            kind()
