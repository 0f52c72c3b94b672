"""What queued and captured work uses stays until that work has run, and then goes."""

import gc
import mmap
import weakref

import numpy
import pytest
import simulator
from lifetime_support import (
    ONE,
    POISON,
    DLPackArray,
    ForeignGraph,
    InterfaceArray,
    Poisoning,
    Storage,
    eventually,
    ok,
    used_bytes,
)
from simulator.witnesses import compile_witnesses, witness

from cuda.bindings import driver
from cuda.core import (
    HOST_COPY_FN,
    Buffer,
    CachingMemoryResource,
    Stream,
    VirtualMemoryResource,
    host_launch,
    launch,
    pack_host_copy_args,
)
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView


def owned_buffer(address):
    return Buffer.from_handle(address, 4, owner=Storage(address))


TEMPORARIES = {
    "interface": InterfaceArray,
    "dlpack": DLPackArray,
    "view": lambda address: StridedMemoryView.from_any_interface(InterfaceArray(address), -1),
    "numpy": lambda address: numpy.frombuffer(owned_buffer(address), "i4"),
    "owner": owned_buffer,
}


@pytest.fixture(params=TEMPORARIES)
def temporary(request):
    return TEMPORARIES[request.param]


def test_a_temporary_argument_stays_until_the_kernel_has_run(stream, stall, cells, temporary):
    total, amount, add_from = cells.take(), cells.take(7), witness("add_from")
    stall(stream)
    launch(stream, ONE, add_from, total, temporary(amount))
    gc.collect()
    stream.sync()
    assert (cells[total], cells[amount]) == (7, POISON)


def test_a_temporary_goes_at_a_garbage_collection(stream, cells, temporary):
    amount = cells.take(7)
    launch(stream, ONE, witness("add_from"), cells.take(), temporary(amount))
    assert eventually(lambda: cells[amount] == POISON)


@pytest.mark.parametrize("handle", [0, 1, 2])
def test_a_default_stream_keeps_temporaries_too(device, stall, cells, handle):
    total, stream, add_from = cells.take(), Stream.from_handle(handle), witness("add_from")
    stall(stream)
    for _ in range(40):
        launch(stream, ONE, add_from, total, InterfaceArray(cells.take(7)))
    stream.sync()
    assert cells[total] == 280 and set(cells.values[1:41]) == {POISON}


@pytest.mark.parametrize("how", ["buffer", "view", "host"])
def test_a_copy_keeps_a_temporary_source(device, stream, stall, cells, download, how):
    target = Buffer.from_handle(cells.take(), 4) if how == "host" else device.allocate(4, stream=stream)
    source = owned_buffer(cells.take(7))
    stall(stream)
    if how == "buffer":
        source.copy_to(target, stream=stream)
    elif how == "view":
        views = [StridedMemoryView.from_buffer(each, (1,), dtype="i4") for each in (source, target)]
        views.pop(0).copy_to(views[0], stream, blocking=False)
    else:
        host_launch(stream, HOST_COPY_FN, user_data=pack_host_copy_args(target, source, 4))
    source.close()
    assert numpy.frombuffer(download(target), "i4")[0] == 7


def test_a_host_copy_stops_its_memory_from_being_unmapped():
    with mmap.mmap(-1, 4) as source:
        packed = pack_host_copy_args(bytearray(4), source, 4)
        with pytest.raises(BufferError):
            source.close()
        del packed


def test_virtual_memory_stays_mapped_while_another_stream_uses_it(device, stream, stall, cells):
    total, add_from, buffer = cells.take(), witness("add_from"), VirtualMemoryResource(device).allocate(4)
    buffer.fill(numpy.int32(7), stream=stream)
    stall(stream)
    launch(stream, ONE, add_from, total, buffer)
    buffer.close()
    stream.sync()
    assert cells[total] == 7


def test_closing_frees_at_once_what_finished_work_held(stream, cells):
    resource = Poisoning(cells)
    buffer = resource.allocate(4, stream=Stream.from_handle(1))
    launch(stream, ONE, witness("count"), numpy.frombuffer(buffer, "i4"))
    ok(driver.cuStreamSynchronize(stream.handle))
    buffer.close()
    assert len(resource.freed) == 1


@pytest.mark.simulated
def test_a_host_that_runs_ahead_holds_a_bounded_share_of_the_device(device, stream, cells):
    length, alive, most = int(ok(driver.cuDeviceTotalMem(0))) // 32 // 4, weakref.WeakSet(), 0
    for _ in range(40):
        simulator.Hold(stream)
        array = InterfaceArray(cells.take(), length=length)
        alive.add(array)
        launch(stream, ONE, witness("count"), array)
        most = max(most, len(alive))
    assert 4 <= most <= 6


@pytest.mark.simulated
def test_one_large_array_that_is_used_often_never_makes_a_launch_wait(device, stream, cells):
    array = InterfaceArray(cells.take(), length=int(ok(driver.cuDeviceTotalMem(0))) // 8)
    count, waits = witness("count"), simulator.blocking_waits()
    simulator.Hold(stream)
    for _ in range(40):
        launch(stream, ONE, count, array)
    assert simulator.blocking_waits() == waits


@pytest.mark.simulated
def test_running_out_of_memory_waits_for_temporaries(device, stream, pool):
    simulator.limit_memory(simulator.counters()["allocated_bytes"] + (3 << 20))
    other, waits = device.create_stream(), simulator.blocking_waits()
    for _ in range(8):
        view = StridedMemoryView.from_buffer(pool.allocate(1 << 20, stream=other), (1,), dtype="i4")
        stream.wait(other)
        simulator.Hold(stream)
        launch(stream, ONE, witness("count"), view)
        del view
    assert simulator.blocking_waits() > waits


def test_a_graph_keeps_a_temporary_whoever_builds_it(stream, cells, capture, temporary):
    total, amount, add_from = cells.take(), cells.take(7), witness("add_from")
    with capture(stream) as graph:
        launch(stream, ONE, add_from, total, temporary(amount))
    gc.collect()
    for _ in range(3):
        graph.launch(stream)
        stream.sync()
    graph.close()
    assert cells[total] == 21 and eventually(lambda: cells[amount] == POISON)


@pytest.mark.parametrize("is_cached", [False, True])
def test_another_librarys_graph_keeps_buffers_and_callbacks(stream, cells, pool, is_cached):
    total, calls, add_from = cells.take(), [], witness("add_from")
    resource = CachingMemoryResource(pool) if is_cached else pool
    buffer = resource.allocate(4, stream=stream)
    buffer.fill(numpy.int32(7), stream=stream)
    with ForeignGraph(stream) as graph:
        launch(stream, ONE, add_from, total, buffer)
        host_launch(stream, lambda: calls.append(1))
        buffer.close()
    stream.sync()
    with resource.allocate(4, stream=stream) as squatter:
        squatter.fill(0, stream=stream)
        graph.launch(stream)
        graph.launch(stream)
        stream.sync()
    graph.close()
    if is_cached:
        resource.close()
    assert (cells[total], calls) == (14, [1, 1]) and eventually(lambda: used_bytes(pool) == 0)


def test_a_borrowed_stream_may_go_before_a_graph_that_keeps_its_buffer(stream, cells, pool, capture):
    raw = ok(driver.cuStreamCreate(1))
    total, add_from, buffer = cells.take(), witness("add_from"), pool.allocate(4, stream=Stream.from_handle(raw))
    buffer.fill(numpy.int32(7), stream=Stream.from_handle(raw))
    ok(driver.cuStreamSynchronize(raw))
    with capture(stream) as graph:
        launch(stream, ONE, add_from, total, buffer)
    buffer.close()
    ok(driver.cuStreamDestroy(raw))
    graph.launch(stream)
    stream.sync()
    graph.close()
    assert cells[total] == 7 and eventually(lambda: used_bytes(pool) == 0)


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
def test_a_captured_launch_follows_its_producer_in_the_capture(device, stream, stall, cells, capture, kind):
    total, amount, side = cells.take(), cells.take(), device.create_stream()
    add, add_from, array = witness("add"), witness("add_from"), kind(amount, stream)
    with capture(stream) as graph:
        side.wait(stream)
        stall(stream)
        launch(stream, ONE, add, amount, 7)
        launch(side, ONE, add_from, total, array)
        stream.wait(side)
    graph.launch(stream)
    stream.sync()
    graph.close()
    assert (cells[total], graph.edge_count) == (7, 2)


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
@pytest.mark.parametrize("is_captured", [False, True])
def test_a_graph_follows_a_producer_outside_it(device, stream, stall, cells, kind, is_captured):
    total, amount, producer = cells.take(), cells.take(), device.create_stream()
    add, add_from, array = witness("add"), witness("add_from"), kind(amount, producer)
    stall(producer)
    launch(producer, ONE, add, amount, 7)
    if is_captured:
        builder = stream.create_graph_builder().begin_building("global")
        launch(builder, ONE, add_from, total, array)
        definition = builder.end_building().graph_definition
    else:
        definition = GraphDefinition().launch(ONE, add_from, total, array).graph
    assert len(definition.nodes()) == 1
    definition.instantiate().launch(stream)
    stream.sync()
    assert cells[total] == 7


def test_code_stays_loaded_for_another_librarys_graph(stream, cells):
    total, count = cells.take(), compile_witnesses().get_kernel("witness_count")
    launch(stream, ONE, count, total)
    with ForeignGraph(stream) as graph:
        launch(stream, ONE, count, total)
    del count
    gc.collect()
    graph.launch(stream)
    stream.sync()
    graph.close()
    assert cells[total] == 2


def test_dropping_code_waits_for_nothing(stream, stall, cells):
    count = compile_witnesses().get_kernel("witness_count")
    launch(stream, ONE, count, cells.take())
    stream.sync()
    stall(stream)
    done = stream.record()
    del count
    assert not done.is_done


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("change", [lambda node: node.destroy(), lambda node: node.update(args=(None,))])
def test_a_changed_node_of_an_embedded_graph_lets_go(device, cells, depth, change):
    changed, kept, definition = cells.take(), cells.take(), GraphDefinition()
    definition.launch(ONE, witness("count"), owned_buffer(changed)).memset(owned_buffer(kept), 0, 4)
    for _ in range(depth):
        definition = GraphDefinition().embed(definition).graph
    inner = definition
    for _ in range(depth):
        inner = inner.nodes().pop().child_graph
    change(next(node for node in inner.nodes() if not node.pred))
    assert eventually(lambda: cells[changed] == POISON) and cells[kept] == 0
    del definition, inner
    assert eventually(lambda: cells[kept] == POISON)
