"""What building a graph asks of the driver, and that the shortcuts which keep that small give the same answers."""

import copy
import gc
import random
import weakref
from collections import Counter

import pytest
import simulator
from graph_support import ONE, is_kept, is_released
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import Buffer, launch
from cuda.core._utils.cuda_utils import handle_return
from cuda.core.graph import GraphDefinition, GraphNode

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.ours_only]


def calls_of(work, times=1):
    """For each time, rounded down, as a release that was put off may come at any moment."""
    gc.collect()
    before = Counter(simulator.calls())
    for _ in range(times):
        work()
    return +Counter({name: count // times for name, count in (Counter(simulator.calls()) - before).items()})


@pytest.mark.simulated
def test_a_captured_launch_asks_about_the_capture_once(device, stream):
    buffer, kernel = device.allocate(4, stream=stream), witness("add")
    builder = device.create_graph_builder().begin_building()
    launch(builder, ONE, kernel, buffer, 1)
    calls = calls_of(lambda: launch(builder, ONE, kernel, buffer, 1), 100)
    assert len(builder.end_building().graph_definition.nodes()) == 101
    assert calls == {"cuCtxGetId": 1, "cuStreamGetCaptureInfo": 1, "cuLaunchKernelEx": 1}


@pytest.mark.simulated
def test_kernel_nodes_share_a_user_object(device, stream):
    buffer, kernel = device.allocate(4, stream=stream), witness("add")
    first = GraphDefinition().launch(ONE, kernel, buffer, 1)
    assert calls_of(lambda: first.launch(ONE, kernel, buffer, 1), 100) == {"cuCtxGetCurrent": 1, "cuGraphAddNode": 1}


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("side", "listing"), [("pred", "cuGraphNodeGetDependencies"), ("succ", "cuGraphNodeGetDependentNodes")]
)
def test_one_edge_is_found_without_listing_thousands(side, listing):
    definition = GraphDefinition()
    edges, leaf = getattr(definition.empty(), side), definition.empty()
    edges.update(definition.empty() for _ in range(3000))
    assert calls_of(lambda: edges.add(leaf))[listing] == 0
    # One call only counts.
    for work in (lambda: edges.add(leaf), lambda: leaf in edges, lambda: len(edges), lambda: edges.discard(leaf)):
        assert calls_of(work)[listing] == 1
    assert len(edges) == 3000 and leaf not in edges


def test_edges_agree_with_a_model_whichever_end_has_more():
    definition, choose, model = GraphDefinition(), random.Random(0), set()
    nodes = [definition.empty() for _ in range(9)]
    for _ in range(1500):
        node, *others = choose.sample(nodes, choose.randint(2, 4))
        is_forward = choose.random() < 0.5
        edges = node.succ if is_forward else node.pred
        pairs = {other: (node, other) if is_forward else (other, node) for other in nodes}
        assert (others[0] in edges) == (pairs[others[0]] in model)
        action = choose.choice(["add", "update", "discard", "discard", "pop", "pop"])
        if action == "add":
            edges.add(others[0])
            model.add(pairs[others[0]])
        elif action == "update":
            edges.update(others, others)
            model.update(pairs[other] for other in others)
        elif action == "discard":
            edges.discard(others[0])
            model.discard(pairs[others[0]])
        elif edges:
            model.remove(pairs[edges.pop()])
        assert definition.edges() == model
        assert set(edges) == {other for other in nodes if pairs[other] in model} and len(edges) == len(set(edges))


def test_edges_ignore_what_cannot_be_in_them():
    definition = GraphDefinition()
    first, gone = definition.empty(), definition.empty()
    second, stranger = first.join(gone), GraphDefinition().empty()
    stranger.join()
    gone.destroy()
    for value in (gone, stranger, definition, None, GraphNode.__new__(GraphNode)):
        second.pred.discard(value)
        assert value not in second.pred
    assert copy.copy(second.pred) == {first} and first not in gone.succ
    with pytest.raises(TypeError, match="GraphDefinition"):
        second.pred.add(definition)
    with pytest.raises(RuntimeError, match="destroyed"):
        gone.pred.add(first)
    with pytest.raises(KeyError):
        first.pred.pop()


@pytest.mark.parametrize("spare", ["pred", "succ"])
def test_an_edge_with_data_is_found_and_removed_from_either_end(device, spare):
    if device.compute_capability < (9, 0):
        pytest.skip("this GPU has no programmatic edges")
    definition = GraphDefinition()
    first, second = (definition.launch(ONE, witness("add"), None, 1) for _ in range(2))
    data = driver.CUgraphEdgeData()
    data.from_port = driver.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
    data.type = driver.CUgraphDependencyType.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC
    add = getattr(driver, "cuGraphAddDependencies_v2", driver.cuGraphAddDependencies)
    handle_return(add(definition.handle, [first.handle], [second.handle], [data], 1))
    (second.pred if spare == "pred" else first.succ).add(definition.empty())
    second.pred.add(first)
    assert first in second.pred and len(first.succ) + len(second.pred) == 3
    second.pred.discard(first)
    assert second not in first.succ and len(definition.edges()) == 1


def test_a_capture_keeps_each_of_many_owners(device, stream):
    class Owner:
        pass

    memory, references = device.allocate(4, stream=stream), []
    builder = device.create_graph_builder().begin_building()
    for _ in range(300):
        owner = Owner()
        references.append(weakref.ref(owner))
        launch(builder, ONE, witness("add"), Buffer.from_handle(memory.handle, 4, owner=owner), 1)
    graph = builder.end_building().complete()
    del owner, builder
    assert is_kept(references[0]) and all(reference() for reference in references)
    del graph
    assert all(map(is_released, references))
