"""Graphs that are laid out node by node."""

import ctypes

import numpy
import pytest
import simulator
from graph_support import ONE, run
from simulator.witnesses import echo_kernel, witness

from cuda.bindings import driver
from cuda.core import EventOptions, LaunchConfig, LegacyPinnedMemoryResource, launch
from cuda.core._base.versions import has_cuda
from cuda.core._utils.cuda_utils import CUDAError, handle_return
from cuda.core.graph import EmptyNode, GraphDefinition, IfElseNode, KernelNode

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def cells(pinned):
    return pinned(8, numpy.int32)


@pytest.fixture
def definition(device):
    return GraphDefinition()


def append(after, cells, digit):
    return after.launch(ONE, witness("append"), cells.ctypes.data, digit)


def result(graph, stream, cells):
    cells[0] = 0
    run(graph.instantiate() if isinstance(graph, GraphDefinition) else graph, stream)
    return cells[0]


def test_nodes_describe_themselves(definition, cells):
    config = LaunchConfig(grid=(2, 3), block=4, shmem_size=16)
    first = definition.launch(config, witness("add"), cells.ctypes.data, 1)
    second = definition.empty()
    last = first.join(second)
    assert (first.grid, first.block, first.shmem_size, first.config) == ((2, 3, 1), (4, 1, 1), 16, config)
    assert first.kernel == witness("add") and first.graph == definition and "KernelNode" in repr(first)
    assert first.type == driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL and isinstance(last, EmptyNode)
    assert definition.nodes() == {first, second, last} and definition.edges() == {(first, last), (second, last)}
    assert next(iter(first.succ)) is last
    del first
    assert {type(node) for node in last.pred} == {KernelNode, EmptyNode}


def test_edges_are_sets_that_edit_the_graph(definition, stream, cells):
    one, two, three = (append(definition, cells, digit) for digit in (1, 2, 3))
    one.succ.add(two)
    one.succ.add(two)
    three.pred = {two}
    assert result(definition, stream, cells) == 123 and two in one.succ and one not in three.pred
    two.succ.discard(three)
    two.pred = [three]
    one.pred.update([two, three])
    assert result(definition, stream, cells) == 321 and len(one.pred) == 2
    one.pred.remove(three)
    assert one.pred == {two}
    three.succ.clear()
    assert definition.edges() == {(two, one)}


@pytest.mark.ours_only
def test_edges_are_edited_in_place(definition):
    one, two, three = (definition.empty() for _ in range(3))
    one.succ |= {two, three}
    one.succ -= {two}
    assert definition.edges() == {(one, three)}


def test_a_cycle_is_refused(definition):
    first = definition.empty()
    first.join().succ.add(first)
    with pytest.raises((CUDAError, RuntimeError)):
        definition.instantiate()


@pytest.mark.ours_only
def test_a_refused_graph_says_why(definition):
    definition.create_condition()
    definition.empty()
    with pytest.raises(RuntimeError, match="condition that no conditional node uses"):
        definition.instantiate()


def test_a_destroyed_node_is_gone(definition, stream, cells):
    first = append(definition, cells, 1)
    second = append(first, cells, 2)
    first.destroy()
    first.destroy()
    assert not first.is_valid and definition.nodes() == {second} and not second.pred
    assert result(definition, stream, cells) == 2
    with pytest.raises(RuntimeError, match="destroyed"):
        first.join()


def test_allocation_fill_copy_and_free(definition, stream, cells):
    alloc = definition.allocate(32)
    clear = alloc.memset(alloc.dptr, 0, 32)
    fill = clear.memset(alloc.dptr, numpy.int32(5), 2, 2, 16)
    copy = fill.memcpy(cells.ctypes.data, alloc.dptr, 32)
    free = copy.deallocate(alloc.dptr)
    assert (alloc.bytesize, alloc.device_id, alloc.memory_type, alloc.peer_access) == (32, 0, "device", ())
    assert (fill.dptr, fill.value, fill.element_size) == (alloc.dptr, 5, 4)
    assert (fill.width, fill.height, fill.pitch) == (2, 2, 16)
    assert (copy.dst, copy.src, copy.size, free.dptr) == (cells.ctypes.data, alloc.dptr, 32, alloc.dptr)
    run(definition.instantiate(), stream, 2)
    assert list(cells) == [5, 5, 0, 0] * 2


@pytest.mark.ours_only
def test_a_managed_allocation_works_or_names_the_version_that_it_needs(definition, stream, cells):
    if not hasattr(driver.CUmemAllocationType, "CU_MEM_ALLOCATION_TYPE_MANAGED"):
        with pytest.raises(RuntimeError, match=r"13\.0"):
            definition.allocate(4, memory_type="managed")
        return
    alloc = definition.allocate(4, memory_type="managed")
    alloc.memset(alloc.dptr, 1, 4).memcpy(cells.ctypes.data, alloc.dptr, 4).deallocate(alloc.dptr)
    assert alloc.memory_type == "managed" and result(definition, stream, cells) == 0x01010101


def test_an_allocation_names_its_peers(definition, device):
    assert definition.allocate(8, device=device, peer_access=[device]).peer_access == (0,)
    with pytest.raises(ValueError, match="disk"):
        definition.allocate(8, memory_type="disk")


@pytest.mark.parametrize("is_executable", [False, True])
def test_kernels_fills_and_copies_are_updated(definition, stream, cells, is_executable):
    first, second = (LegacyPinnedMemoryResource().allocate(8) for _ in range(2))
    fill = definition.memset(first, 1, 8)
    copy = fill.memcpy(cells[2:].ctypes.data, first, 4)
    call = append(copy, cells, 1)
    graph = definition.instantiate()
    fill, copy, call = (graph[node] if is_executable else node for node in (fill, copy, call))
    fill.update(dst=second, value=2, width=8)
    copy.update(dst=cells[4:].ctypes.data, src=second, size=8)
    call.update(config=LaunchConfig(grid=3, block=1), kernel=witness("add"), args=(cells.ctypes.data, 2))
    run(graph if is_executable else definition.instantiate(), stream)
    assert list(cells) == [6, 0, 0, 0, 0x02020202, 0x02020202, 0, 0]
    assert result(definition if is_executable else graph, stream, cells) == 1


def test_an_update_keeps_what_it_is_not_given(definition, stream, cells):
    fill = definition.memset(cells[1:].ctypes.data, numpy.int32(3), 1)
    copy = fill.memcpy(cells[4:].ctypes.data, cells[1:].ctypes.data, 4)
    call = definition.launch(ONE, witness("add"), cells.ctypes.data, 2)
    fill.update(width=2)
    copy.update(size=8)
    call.update(config=LaunchConfig(grid=4, block=1))
    assert result(definition, stream, cells) == 8 and list(cells[1:]) == [3, 3, 0, 3, 3, 0, 0]
    call.update(args=(cells.ctypes.data, 5))
    assert result(definition, stream, cells) == 20
    with pytest.raises(ValueError, match="args"):
        call.update(kernel=witness("append"))


def test_an_updated_node_stays_in_its_context(device, definition, cells):
    if not has_cuda(13020):
        pytest.skip("the driver does not tell a node's context")
    fill = definition.memset(cells.ctypes.data, 3, 1)
    copy = fill.memcpy(cells[4:].ctypes.data, cells.ctypes.data, 4)
    other = handle_return(driver.cuCtxCreate(None, 0, device.device_id))
    try:
        fill.update(width=2)
        copy.update(size=8)
    finally:
        handle_return(driver.cuCtxDestroy(other))
    filled, copied = (handle_return(driver.cuGraphNodeGetParams(node.handle)) for node in (fill, copy))
    assert int(filled.memset.ctx) == int(copied.memcpy.copyCtx) == int(device.context.handle)


def test_captured_nodes_are_updated(device, stream, cells):
    source, target = (LegacyPinnedMemoryResource().allocate(4) for _ in range(2))
    builder = device.create_graph_builder().begin_building()
    source.fill(1, stream=builder)
    source.copy_to(target, stream=builder)
    launch(builder, ONE, witness("add"), cells.ctypes.data, 2)
    nodes = {type(node).__name__: node for node in builder.end_building().graph_definition.nodes()}
    nodes["MemsetNode"].update(value=2)
    nodes["KernelNode"].update(config=LaunchConfig(grid=2, block=1))
    graph = builder.complete()
    graph[nodes["MemcpyNode"]].update(dst=cells[1:].ctypes.data, src=source, size=4)
    assert result(graph, stream, cells) == 4 and cells[1] == 0x02020202


def test_an_executable_node_is_switched_off_and_on(definition, stream, cells):
    node = append(append(definition, cells, 1), cells, 2)
    graph = definition.instantiate()
    graph[node].disable()
    assert not graph[node].is_enabled and result(graph, stream, cells) == 1
    graph[node].enable()
    assert graph[node].is_enabled and result(graph, stream, cells) == 12
    with pytest.raises(TypeError):
        graph[definition.empty()]


def test_a_child_is_a_copy(definition, stream, cells):
    children = [GraphDefinition() for _ in range(3)]
    for digit, child in enumerate(children, 1):
        append(child, cells, digit)
    node = definition.embed(children[0])
    copy, graph = node.child_graph, definition.instantiate()
    (inner,) = copy.nodes()
    append(inner, cells, 9)
    assert result(definition, stream, cells) == 19 and len(children[0].nodes()) == 1
    node.update(children[1])
    assert result(definition, stream, cells) == 2 and not copy.is_valid and not inner.is_valid
    graph[node].update(children[2])
    assert result(graph, stream, cells) == 3


def test_events_order_a_graph_with_other_work(definition, device, stream, cells, stall):
    unused, before, after = (device.create_event(EventOptions(timing_enabled=True)) for _ in range(3))
    wait = definition.wait(unused)
    record = append(wait, cells, 2).record(unused)
    wait.update(before)
    assert wait.event == before and record.event.is_timing_enabled
    graph, other = definition.instantiate(), device.create_stream()
    graph[record].update(after)
    stall(other)
    launch(other, ONE, witness("append"), cells.ctypes.data, 1)
    other.record(before)
    graph.launch(stream)
    after.sync()
    assert cells[0] == 12 and after - before >= 0


def test_callbacks_are_replaced(definition, stream):
    calls = []
    node = definition.callback(calls.clear)
    assert node.callback == calls.clear
    node.update(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(calls.append), user_data=5)
    assert node.callback is None
    graph = definition.instantiate()
    run(graph, stream, 2)
    graph[node].update(lambda: calls.append(6))
    run(graph, stream)
    assert calls == [5, 5, 6]


def test_conditionals_nest(definition, stream, cells):
    looping = definition.create_condition(default_value=1)
    loop = definition.while_loop(looping)
    choice = loop.body.create_condition()
    switch = loop.body.launch(ONE, witness("choose"), choice, cells[1:].ctypes.data).switch(choice, 3)
    switch.launch(ONE, witness("count_down"), looping, cells[1:].ctypes.data)
    append(switch.branches[1], cells, 1)
    append(switch.branches[2], cells, 2)
    fork = loop.if_else(definition.create_condition(0))
    append(fork.then, cells, 8)
    append(fork.else_, cells, 9)
    append(fork.if_then(definition.create_condition(1)).then, cells, 4)
    cells[1] = 3
    assert result(definition, stream, cells) == 2194
    assert (loop.cond_type, switch.cond_type, loop.condition) == ("while", "switch", looping)
    body = loop.body
    assert isinstance(fork, IfElseNode)
    loop.destroy()
    assert not body.is_valid and not switch.is_valid


@pytest.mark.ours_only
def test_clusters_and_cooperative_launches(definition, device, stream, cells, build):
    if device.compute_capability < (9, 0):
        pytest.skip("this GPU has no clusters")
    report = build('(int* size) { asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*size)); }')
    clustered, cooperative = LaunchConfig(grid=3, cluster=2, block=1), LaunchConfig(2, block=1, is_cooperative=True)
    first = definition.launch(clustered, report, cells)
    second = first.launch(cooperative, witness("add"), cells, 10)
    assert (first.config, first.grid, second.config) == (clustered, (6, 1, 1), cooperative)
    first.update(config=LaunchConfig(grid=1, cluster=2, block=1))
    # Only a GPU runs the kernel that reports its cluster.
    assert result(definition, stream, cells) == (20 if simulator.is_active() else 22)
    with pytest.raises(NotImplementedError, match="cluster"):
        first.update(config=ONE)


@pytest.mark.ours_only
def test_bad_nodes_are_refused_and_leave_nothing(definition, device, stream):
    buffer, stranger = device.allocate(8, stream=stream), GraphDefinition().empty()
    fill = definition.memset(buffer, 0, 8)
    for error, text, attempt in [
        (ValueError, "9 bytes into dst", lambda: fill.update(width=9)),
        (ValueError, "20 bytes into dst", lambda: definition.memset(buffer, b"ab", 2, 2, 16)),
        (ValueError, "into src", lambda: definition.memcpy(buffer.handle, buffer, 9)),
        (ValueError, "dst_owner", lambda: definition.memset(buffer, 0, 8, dst_owner=buffer)),
        (TypeError, "dst must be", lambda: definition.memset("here", 0, 8)),
        (OverflowError, "value", lambda: definition.memset(buffer, 256, 8)),
        (TypeError, "takes 2 arguments", lambda: definition.launch(ONE, witness("add"), buffer)),
        (TypeError, "config", lambda: definition.launch(None, witness("add"), buffer, 1)),
        (ValueError, "another graph", lambda: fill.succ.add(stranger)),
        (TypeError, "event", lambda: definition.record(stream)),
        (TypeError, "condition", lambda: definition.if_then(1)),
        (TypeError, "child", lambda: definition.embed(fill)),
    ]:
        with pytest.raises(error, match=text):
            attempt()
    assert definition.nodes() == {fill}


@pytest.mark.ours_only
def test_ids_work_or_name_the_version_that_they_need(definition):
    node = definition.empty()
    has_ids = hasattr(driver, "cuGraphGetId") and handle_return(driver.cuDriverGetVersion()) >= 13010
    for owner, name in ((definition, "id"), (definition.instantiate(), "id"), (node, "local_id"), (node, "tools_id")):
        if has_ids:
            assert getattr(owner, name) >= 0
        else:
            with pytest.raises(RuntimeError, match=r"13\.1"):
                getattr(owner, name)


@pytest.mark.ours_only
def test_an_object_can_supply_its_own_argument(definition, stream, cells):
    class Supplier:
        def __init__(self, value):
            self._value = value

        def _kernel_argument(self):
            return self._value

    location = driver.CUmemLocation()
    location.id = 40
    first = definition.launch(ONE, echo_kernel("Pair", "struct Pair { int type, id; };"), 0, Supplier(location), cells)
    first.launch(ONE, witness("add"), cells[1:], Supplier(ctypes.c_int(2)))
    assert result(definition, stream, cells) == 0 and cells[1] == 42
    with pytest.raises(TypeError, match=r"argument 1 .* Supplier is 8 bytes"):
        launch(stream, ONE, witness("add"), cells, Supplier(location))


@pytest.mark.ours_only
@pytest.mark.parametrize("handle_of", ["node", "graph"])
def test_a_property_follows_an_update_and_an_edit_through_a_handle(definition, cells, handle_of):
    node = definition.memset(cells.ctypes.data, 1, 4)
    assert node.width == 4
    node.update(width=8)
    assert node.width == 8
    handle = node.handle if handle_of == "node" else handle_return(driver.cuGraphGetNodes(definition.handle, 1))[0][0]
    params = driver.CUgraphNodeParams()
    params.type, fill = driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_MEMSET, params.memset
    fill.dst, fill.elementSize, fill.width, fill.height = cells.ctypes.data, 1, 12, 1
    fill.ctx = handle_return(driver.cuCtxGetCurrent())
    handle_return(driver.cuGraphNodeSetParams(handle, params))
    assert node.width == 12
    with pytest.raises(AttributeError, match="width"):
        node.width = 4


@pytest.mark.ours_only
def test_a_property_that_was_read_raises_once_its_graph_has_gone(definition, cells):
    holder = definition.embed(GraphDefinition().memset(cells.ctypes.data, 1, 4).graph)
    (inner,) = holder.child_graph.nodes()
    assert inner.width == 4
    holder.update(GraphDefinition().memset(cells.ctypes.data, 1, 8).graph)
    assert [node.width for node in holder.child_graph.nodes()] == [8]
    with pytest.raises(RuntimeError, match="no longer valid"):
        inner.width  # noqa: B018
