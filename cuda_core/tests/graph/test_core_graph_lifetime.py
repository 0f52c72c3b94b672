"""A graph keeps what its nodes use for as long as anything can run them, and no longer."""

import ctypes
import gc
import itertools
import warnings
import weakref
from pathlib import Path

import numpy
import pytest
from graph_support import ONE, is_kept, is_released, run
from simulator.witnesses import compile_witnesses, witness

from cuda.core import Buffer, LegacyPinnedMemoryResource, launch
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.ours_only]

REPLAYS = 1000


def captured(device, add_from, step, scratch, total, callback):
    builder = device.create_graph_builder().begin_building()
    step.fill(numpy.int32(3), stream=builder)
    step.copy_to(scratch, stream=builder)
    launch(builder, ONE, add_from, total, scratch)
    builder.callback(callback)
    return builder.end_building().graph_definition


def built(device, add_from, step, scratch, total, callback):
    definition = GraphDefinition()
    copy = definition.memset(step, numpy.int32(3), 1).memcpy(scratch, step, 4)
    copy.launch(ONE, add_from, total, scratch).record(device.create_event()).callback(callback)
    return definition


def embedded(definition):
    parent = GraphDefinition()
    parent.embed(definition)
    return parent


@pytest.mark.parametrize("make", [captured, built])
@pytest.mark.parametrize("depth", [0, 2])
def test_a_graph_replays_after_everything_else_is_dropped(device, stream, pinned, download, make, depth):
    total, calls = pinned(1, numpy.int32), itertools.count()
    buffers = [device.allocate(4, stream=stream) for _ in range(2)]
    addresses = {buffer.handle for buffer in buffers}
    definition = make(device, compile_witnesses().get_kernel("witness_add_from"), *buffers, total, lambda: next(calls))
    for _ in range(depth):
        definition = embedded(definition)
    graph = definition.instantiate()
    buffers[0].close()
    del buffers, definition
    gc.collect()
    stream.sync()

    # These would take the place of anything that had been freed.
    squatters = [device.allocate(4, stream=stream) for _ in range(64)]
    for squatter in squatters:
        squatter.fill(0xEE, stream=stream)
    others = [compile_witnesses().get_kernel("witness_append"), *(lambda: None for _ in range(1000))]
    run(graph, stream, REPLAYS)
    del others
    assert (total[0], next(calls)) == (3 * REPLAYS, REPLAYS)
    assert addresses.isdisjoint(squatter.handle for squatter in squatters)
    assert {download(squatter) for squatter in squatters} == {b"\xee" * 4}


def watched():
    """A buffer, and a weak reference that dies when its memory is released."""
    memory = LegacyPinnedMemoryResource().allocate(4)
    memoryview(memory)[:] = bytes(4)
    return Buffer.from_handle(memory.handle, 4, owner=memory), weakref.ref(memory)


def adding(after):
    buffer, reference = watched()
    return after.launch(ONE, witness("add"), buffer, 1), reference


def test_owners_go_with_the_last_graph(device, stream):
    definition = GraphDefinition()
    reference = adding(definition)[1]
    parent = embedded(definition)
    del definition
    assert is_kept(reference)
    graph = parent.instantiate()
    del parent
    assert is_kept(reference)
    run(graph, stream)
    graph.close()
    assert is_released(reference)


@pytest.mark.parametrize("is_captured", [False, True])
def test_an_executable_keeps_what_a_branch_uses(device, stream, is_captured):
    builder = device.create_graph_builder().begin_building()
    body = builder.if_then(builder.create_condition(1))
    buffer, reference = watched()
    if is_captured:
        launch(body.begin_building(), ONE, witness("add"), buffer, 1)
        body.end_building()
    else:
        body.graph_definition.launch(ONE, witness("add"), buffer, 1)
    graph = builder.end_building().complete()
    del builder, body, buffer
    assert is_kept(reference)
    run(graph, stream, 2)
    assert memoryview(reference())[0] == 2
    del graph
    assert is_released(reference)


def test_a_graph_keeps_the_views_that_it_copies(device, stream):
    (source, reference), (target, _) = watched(), watched()
    memoryview(reference())[:] = b"view"
    views = [StridedMemoryView.from_buffer(buffer, (4,), dtype="u1") for buffer in (source, target)]
    builder = device.create_graph_builder().begin_building()
    views[0].copy_to(views[1], builder, blocking=False)
    graph = builder.end_building().complete()
    del source, views, builder
    assert is_kept(reference)
    run(graph, stream)
    assert bytes(memoryview(target)) == b"view"
    del graph
    assert is_released(reference)


def test_a_graph_keeps_an_object_that_supplies_its_argument(device):
    class Supplier:
        def _kernel_argument(self):
            return ctypes.c_void_p()

    supplier = Supplier()
    reference, builder = weakref.ref(supplier), device.create_graph_builder().begin_building()
    launch(builder, ONE, witness("add"), supplier, 1)
    graph = builder.end_building().complete()
    del supplier, builder
    assert is_kept(reference)
    del graph
    assert is_released(reference)


def test_an_executable_keeps_what_was_added_to_a_child(device):
    parent = embedded(GraphDefinition())
    reference = adding(next(iter(parent.nodes())).child_graph)[1]
    graph = parent.instantiate()
    del parent
    assert is_kept(reference)
    del graph
    assert is_released(reference)


@pytest.mark.parametrize("change", [lambda node: node.destroy(), lambda node: node.update(args=(None, 0))])
def test_a_changed_node_lets_go_once_no_executable_has_it(device, change):
    definition = GraphDefinition()
    (node, reference), (_, neighbour) = adding(definition), adding(definition)
    graph = definition.instantiate()
    change(node)
    assert is_kept(reference)
    del graph
    assert is_released(reference) and is_kept(neighbour)


@pytest.mark.parametrize("change", ["close", "update", "update_node"])
def test_a_launch_in_flight_keeps_its_owners(stream, pinned, stall, change):
    cells, totals_at_release = pinned(2, numpy.int32), []
    # Freeing real memory would wait for the device, and so hide an early release.
    used, spare = cells[:1], cells[1:]
    reference = weakref.ref(used, lambda _: totals_at_release.append(cells[0]))
    node = GraphDefinition().launch(ONE, witness("add"), spare if change == "update_node" else used, 1)
    graph = node.graph.instantiate()
    if change == "update_node":
        graph[node].update(config=ONE, kernel=witness("add"), args=(used, 1))
    node.update(args=(spare, 1))
    del used
    stall(stream)
    graph.launch(stream)
    if change == "close":
        graph.close()
    elif change == "update":
        graph.update(node.graph)
    else:
        for _ in range(3):
            graph[node].update(config=ONE, kernel=witness("add"), args=(spare, 1))
            graph.launch(stream)
        stream.sync()
        graph[node].update(config=ONE, kernel=witness("add"), args=(spare, 1))
        graph.launch(stream)
    assert is_released(reference) and totals_at_release == [1]


def test_an_executable_keeps_what_it_was_updated_with(device, stream):
    graph = adding(GraphDefinition())[0].graph.instantiate()
    node, reference = adding(GraphDefinition())
    graph.update(node.graph)
    del node
    assert is_kept(reference)
    run(graph, stream)
    assert memoryview(reference())[0] == 1
    graph.close()
    assert is_released(reference)


def test_an_executable_keeps_the_child_that_it_was_updated_from(device, stream):
    first, second = GraphDefinition(), GraphDefinition()
    adding(first)
    source, reference = adding(second)
    node = GraphDefinition().embed(first)
    graph = node.graph.instantiate()
    graph[node].update(second)
    source.destroy()
    assert is_kept(reference)
    run(graph, stream)
    assert memoryview(reference())[0] == 1
    graph.close()
    assert is_released(reference)


def test_memory_dropped_during_its_streams_capture_is_freed_afterwards(device, stream):
    buffer = device.allocate(1 << 20, stream=stream)
    pool = device.memory_resource.attributes
    builder = stream.create_graph_builder().begin_building("global")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        del buffer
    assert builder.is_building
    used = pool.used_mem_current
    assert not builder.end_building().graph_definition.nodes()
    stream.sync()
    assert pool.used_mem_current <= used - (1 << 20)


def test_a_long_chain_is_destroyed_on_a_small_stack(run_python):
    program = """
        import threading
        from cuda.core import Device
        from cuda.core.graph import GraphDefinition

        def main():
            with Device() as device:
                buffer = device.allocate(4, stream=device.default_stream)
                nodes = [GraphDefinition()]
                for _ in range(100_000):
                    nodes.append(nodes[-1].memset(buffer, 0, 4))
                print(len(nodes[0].edges()))
                del nodes
            print("destroyed")

        threading.stack_size(256 << 10)
        threading.Thread(target=main).start()
    """
    assert run_python(program).split() == ["99999", "destroyed"]


def test_a_program_can_exit_with_graphs_at_work(run_python):
    program = """
        from cuda.core import Device

        Device().set_current()
        builder = Device().create_graph_builder().begin_building()
        builder.callback(lambda: None)
        graph = builder.end_building().complete()
        for _ in range(100):
            graph.launch(builder.stream)
        unfinished = Device().create_graph_builder().begin_building().split(2)
        print("leaving")
    """
    assert run_python(program) == "leaving"


@pytest.mark.gpu
def test_the_example_runs(run_python, tmp_path):
    path = Path(__file__).resolve().parents[3] / "examples" / "core_graph.py"
    source = f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')"
    assert "is correct" in run_python(source, CUDA_CORE_CACHE_DIR=str(tmp_path))
