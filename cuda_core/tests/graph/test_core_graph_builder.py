"""Graphs that are captured from streams."""

import ctypes
import sys

import numpy
import pytest
import simulator
from graph_support import ONE, is_released, run
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import GraphMemoryResource, host_launch, launch
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.graph import GraphBuilder, GraphCompleteOptions, GraphDebugPrintOptions, IfNode, KernelNode

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def cell(pinned):
    return pinned(2, numpy.int32)


@pytest.fixture
def builder(device):
    builder = device.create_graph_builder().begin_building()
    yield builder
    builder.close()


def append(builder, cell, digit):
    launch(builder, ONE, witness("append"), cell.ctypes.data, digit)
    return builder


def test_captured_work_runs_only_when_launched(builder, stream, cell):
    append(append(builder, cell, 1), cell, 2)
    assert builder.is_building and not builder.end_building().is_building
    graph = builder.complete(GraphCompleteOptions(upload_stream=stream, use_node_priority=True))
    graph.upload(stream)
    stream.sync()
    assert cell[0] == 0
    run(graph, stream, 2)
    assert cell[0] == 1212
    graph.close()
    assert graph.is_closed
    with pytest.raises(RuntimeError, match="closed"):
        graph.launch(stream)


def test_a_builder_goes_through_its_states_in_order(stream):
    builder = stream.create_graph_builder()
    assert builder.stream is stream and not builder.is_building
    for early in (builder.end_building, builder.complete, builder.create_condition, lambda: builder.callback(print)):
        with pytest.raises(RuntimeError):
            early()
    with pytest.raises(ValueError, match="mode"):
        builder.begin_building("lax")
    builder.begin_building("thread_local").end_building()
    with pytest.raises(RuntimeError, match="resume"):
        builder.begin_building()
    builder.close()
    with pytest.raises(RuntimeError, match="closed"):
        builder.complete()


def test_forks_run_between_the_split_and_the_join(builder, stream, cell):
    branches = append(builder, cell, 1).split(3)
    assert [each.is_join_required for each in branches] == [False, True, True] and branches[0] is builder
    for branch in branches:
        launch(branch, ONE, witness("add"), cell.ctypes.data, 2)
    assert GraphBuilder.join(*reversed(branches)) is builder and branches[1].is_closed
    run(append(builder, cell, 5).end_building().complete(), stream)
    assert cell[0] == 75
    assert len(builder.graph_definition.edges()) == 6


def test_bad_splits_and_joins_are_refused(builder):
    with pytest.raises(ValueError, match="count"):
        builder.split(1)
    with pytest.raises(ValueError, match="two"):
        GraphBuilder.join(builder)
    with pytest.raises(TypeError):
        GraphBuilder.join(builder, None)


def test_a_failed_capture_leaves_no_graph_and_a_usable_stream(builder, cell):
    _, fork = builder.split(2)
    append(fork, cell, 1)
    with pytest.raises(CUDAError, match="UNJOINED"):
        builder.end_building()
    with pytest.raises(RuntimeError):
        builder.complete()
    append(builder.stream, cell, 3).sync()
    assert cell[0] == 3


def test_dropping_a_builder_ends_its_capture(stream, cell):
    append(stream.create_graph_builder().begin_building(), cell, 1)
    append(stream, cell, 2).sync()
    assert cell[0] == 2


def test_a_child_runs_in_its_place(device, builder, stream, cell):
    child = append(device.create_graph_builder().begin_building(), cell, 2)
    with pytest.raises(ValueError, match="finished"):
        builder.embed(child)
    append(builder, cell, 1).embed(child.end_building())
    child.close()
    run(append(builder, cell, 3).end_building().complete(), stream)
    assert cell[0] == 123


@pytest.mark.parametrize(
    ("method", "arguments", "results"),
    [("if_then", (), [9, 19, 19]), ("if_else", (), [29, 19, 19]), ("switch", (2,), [19, 29, 9])],
)
def test_a_kernel_chooses_the_branch(builder, stream, cell, method, arguments, results):
    condition = builder.create_condition()
    launch(builder, ONE, witness("choose"), condition, cell[1:].ctypes.data)
    bodies = getattr(builder, method)(condition, *arguments)
    for digit, body in enumerate(bodies if isinstance(bodies, tuple) else [bodies], 1):
        append(body.begin_building(), cell, digit).end_building()
    graph = append(builder, cell, 9).end_building().complete()
    for choice, result in enumerate(results):
        cell[:] = 0, choice
        run(graph, stream)
        assert cell[0] == result


def test_a_loop_runs_until_its_condition_is_zero(builder, stream, cell):
    condition = builder.create_condition(default_value=1)
    body = append(builder.while_loop(condition).begin_building(), cell, 7)
    launch(body, ONE, witness("count_down"), condition, cell[1:].ctypes.data)
    body.end_building()
    cell[1] = 4
    run(builder.end_building().complete(), stream)
    assert cell[0] == 7777


def test_a_captured_graph_can_be_edited(builder, stream, cell):
    builder.if_then(builder.create_condition(1)).graph_definition.launch(ONE, witness("append"), cell.ctypes.data, 1)
    definition = append(builder, cell, 2).end_building().graph_definition
    ((_, last),) = definition.edges()
    assert isinstance(last, KernelNode) and last.kernel == witness("append")
    last.launch(ONE, witness("append"), cell.ctypes.data, 3)
    run(builder.complete(), stream)
    assert cell[0] == 123


@pytest.mark.ours_only
def test_a_captured_conditional_is_described_on_any_driver(builder):
    condition = builder.create_condition(1)
    body = builder.if_then(condition)
    (node,) = builder.end_building().graph_definition.nodes()
    assert isinstance(node, IfNode) and node.condition == condition and node.then == body.graph_definition


def test_callbacks_run_at_every_replay(builder, stream):
    calls = []
    native = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda data: calls.append(ctypes.string_at(data, 2)))
    builder.callback(lambda: calls.append(1))
    builder.callback(native, user_data=b"hi")
    host_launch(builder, lambda: calls.append(3))
    run(builder.end_building().complete(), stream, 3)
    assert calls == [1, b"hi", 3] * 3


def test_an_exception_in_a_callback_is_reported(builder, stream, cell, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_type))
    builder.callback(lambda: 1 / 0)
    run(append(builder, cell, 1).end_building().complete(), stream, 2)
    assert reports == [ZeroDivisionError] * 2 and cell[0] == 11


def test_an_executable_is_updated_from_a_builder(device, builder, stream, cell):
    graph = append(builder, cell, 1).end_building().complete()
    other = append(device.create_graph_builder().begin_building(), cell, 2)
    with pytest.raises(ValueError, match="finished"):
        graph.update(other)
    graph.update(other.end_building())
    run(graph, stream)
    assert cell[0] == 2
    with pytest.raises(CUDAError, match="TOPOLOGY_CHANGED"):
        graph.update(device.create_graph_builder().begin_building().end_building())


def test_dot_output_names_the_kernel(builder, cell, tmp_path):
    path = tmp_path / "graph.dot"
    append(builder, cell, 1).end_building().debug_dot_print(str(path), GraphDebugPrintOptions(verbose=True))
    assert path.read_text().startswith("digraph") and "append" in path.read_text()


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_graph_allocates_and_frees(device, builder, stream, cell, is_closed):
    resource = GraphMemoryResource(device)
    assert resource is GraphMemoryResource(0) and resource.is_device_accessible and not resource.is_host_accessible
    scratch = resource.allocate(8 << 20, stream=builder)  # Too large to share a page that another test has left in use.
    scratch.fill(numpy.int32(6), stream=builder)
    launch(builder, ONE, witness("add_from"), cell.ctypes.data, scratch)
    if is_closed:
        scratch.close()
    del scratch
    graph = builder.end_building().complete()
    run(graph, stream, 3)
    assert cell[0] == 18 and resource.attributes.reserved_mem_current >= 4
    assert "FreeNode" in {type(node).__name__ for node in builder.graph_definition.nodes()}
    graph.close()
    builder.close()
    device.sync()
    before = resource.attributes.reserved_mem_current
    resource.trim()
    resource.attributes.reserved_mem_high = 0
    assert resource.attributes.reserved_mem_high < before


def test_an_allocation_can_outlast_the_launch(device, builder, stream, download):
    buffer = GraphMemoryResource(device).allocate(4, stream=builder)
    buffer.fill(7, stream=builder)
    graph = builder.end_building().complete(GraphCompleteOptions(auto_free_on_launch=True))
    run(graph, stream, 2)
    assert download(buffer) == b"\7" * 4
    buffer.close(stream)


@pytest.mark.ours_only
def test_dropped_graph_memory_is_freed_after_the_latest_launch(device, builder, stream, stall, cell):
    buffer = GraphMemoryResource(device).allocate(4, stream=builder)
    buffer.fill(numpy.int32(6), stream=builder)
    stall(builder)
    launch(builder, ONE, witness("add_from"), cell.ctypes.data, buffer)
    graph = builder.end_building().complete()
    graph.launch(stream)
    del buffer
    builder.stream.sync()
    assert cell[0] == 6
    run(graph, stream)  # The driver refuses this unless the memory was freed.
    assert cell[0] == 12


@pytest.mark.ours_only
@pytest.mark.parametrize("is_same_stream", [True, False])
def test_another_graph_keeps_graph_memory(device, stream, cell, is_same_stream):
    freed = []

    class Watched(GraphMemoryResource):
        def deallocate(self, ptr, size, *, stream):
            freed.append(ptr)
            super().deallocate(ptr, size, stream=stream)

    first = stream.create_graph_builder().begin_building()
    buffer = Watched(device).allocate(4, stream=first)
    buffer.fill(numpy.int32(6), stream=first)
    run(first.end_building().complete(), stream)
    second = (stream if is_same_stream else device).create_graph_builder().begin_building()
    launch(second, ONE, witness("add_from"), cell.ctypes.data, buffer)
    graph = second.end_building().complete()
    del buffer, first, second
    run(graph, stream, 2)
    assert (cell[0], freed) == (12, [])
    graph.close()
    assert is_released(lambda: None if freed else freed)


@pytest.mark.ours_only
def test_a_buffer_that_outlives_its_graph_frees_no_other_graphs_memory(device, stream, download):
    def allocate():
        with device.create_graph_builder().begin_building() as builder:
            buffer = GraphMemoryResource(device).allocate(1 << 21, stream=builder)
            buffer.fill(7, stream=builder)
            return buffer, builder.end_building().complete()

    old = [allocate()[0] for _ in range(3)]
    buffer, graph = allocate()
    run(graph, stream)
    print("The address was reused:", buffer in old)
    old.clear()
    device.sync()
    GraphMemoryResource(device).trim()
    assert download(buffer) == b"\7" * (1 << 21)


def test_graph_memory_needs_a_capture(device, stream):
    with pytest.raises(RuntimeError, match="non-capturing"):
        GraphMemoryResource(device).allocate(4, stream=stream)
    with pytest.raises(AttributeError, match="zero"):
        GraphMemoryResource(device).attributes.used_mem_high = 1


@pytest.mark.ours_only
def test_a_view_does_not_move_the_free_node(device, builder):
    scratch = GraphMemoryResource(device).allocate(4, stream=builder)
    capsule = scratch.__dlpack__(stream=-1)
    scratch.close()
    assert len(builder.end_building().graph_definition.nodes()) == 2 and capsule


@pytest.mark.ours_only
def test_a_spoiled_body_spoils_its_graph(builder):
    body = builder.if_then(builder.create_condition(1)).begin_building()
    with simulator.expect_faults("illegal during a capture"):
        assert driver.cuStreamSynchronize(body.stream.handle)[0] != 0
    with pytest.raises(CUDAError, match="INVALIDATED"):
        body.end_building()
    with pytest.raises((RuntimeError, CUDAError)):
        builder.end_building().complete()
