"""A buffer that is given to a graph node lives as long as any graph, clone or executable has that node."""

import ctypes
import itertools
import re
import weakref

import numpy as np
import pytest
from machine import MAJOR, ok

from cuda.bindings import driver, runtime

HANDLES = itertools.count(0x7000_0000, 16)
HOST, CHILD_GRAPH, CONDITIONAL = 3, 4, 13


class Graphs:
    """Enough of a library to make and list nodes. Its attributes are the functions, without `cuGraph`."""

    def __init__(self, library):
        self.module, self.prefix = library.module, "cuGraph" if library.module is driver else "cudaGraph"
        self.nodes, self.types, self.children, self.twins, self.fails = {}, {}, {}, {}, ""
        library.on_call(self._answer)

    def __getattr__(self, name):
        return getattr(self.module, self.prefix + name)

    def _copy(self, graph):
        made = next(HANDLES)
        self.nodes[made] = []
        for node in self.nodes[graph]:
            self.twins[node, made] = self._add(made, self.types[node], self.children.get(node))
        return made

    def _add(self, graph, kind, child):
        node = next(HANDLES)
        self.nodes.setdefault(graph, []).append(node)
        self.types[node] = kind
        if child:
            self.children[node] = self._copy(child)
        return node

    def _answer(self, call):
        name = re.sub(r"_.*", "", call.symbol.removeprefix(self.prefix))

        def give(position, number):
            call.write(position, ctypes.c_size_t(number))

        if name == self.fails:
            call.returns(1)
        elif name == "AddChildGraphNode":
            give(0, self._add(call[1], CHILD_GRAPH, call[-1]))
        elif name == "AddNode":
            kind, child = call.items(-1, ctypes.c_int, 1)[0], call.items(-1, ctypes.c_size_t, 3)[2]
            give(0, self._add(call[1], kind, kind == CHILD_GRAPH and child))
        elif name.startswith("Add"):
            give(0, self._add(call[1], HOST, None))
        elif name == "Clone":
            give(0, self._copy(call[1]))
        elif name == "Create" or name.startswith("Instantiate"):
            give(0, made := next(HANDLES))
            self.nodes[made] = []
        elif name == "GetNodes":
            if call[1]:
                call.write(1, (ctypes.c_size_t * len(self.nodes[call[0]]))(*self.nodes[call[0]]))
            give(2, len(self.nodes[call[0]]))
        elif name == "NodeGetType":
            call.write(1, ctypes.c_int(self.types[call[0]]))
        elif name == "ChildGraphNodeGetGraph":
            give(1, self.children[call[0]])
        elif name == "NodeFindInClone":
            give(0, self.twins[call[1], call[2]])

    def new(self):
        return ok(self.Create(0))

    def any_node(self, kind):
        parameters = driver.CUgraphNodeParams() if self.module is driver else runtime.cudaGraphNodeParams()
        parameters.type = kind
        return parameters

    def add(self, graph, parameters):
        return ok(self.AddNode(graph, *[None] * (2 if MAJOR >= 13 else 1), 0, parameters))

    def host_work(self, data):
        parameters = driver.CUDA_HOST_NODE_PARAMS() if self.module is driver else runtime.cudaHostNodeParams()
        parameters.userData = data
        return parameters

    def add_host(self, graph, data):
        return ok(self.AddHostNode(graph, None, 0, self.host_work(data)))


class Watched:
    def __init__(self):
        self._references = []

    def new(self):
        self._references.append(weakref.ref(made := np.zeros(8)))
        return made

    def alive(self):
        return [index for index, reference in enumerate(self._references) if reference() is not None]


@pytest.fixture(params=["driver", "runtime"])
def graphs(request, standin):
    return Graphs(standin(request.param))


@pytest.fixture
def buffers():
    return Watched()


def forms(graphs):
    """The ending of each function's name, and its last arguments for a buffer."""

    def any_node(data):
        parameters = graphs.any_node(HOST)
        parameters.host.userData = data
        return (parameters,)

    def filled(parameters, member, data, owner=None):
        setattr(owner or parameters, member, data)
        return parameters

    yield "HostNode", "", lambda data: (graphs.host_work(data),), ()
    yield "Node", "", any_node, ()
    if graphs.module is driver:
        yield "MemcpyNode", "", lambda data: (filled(driver.CUDA_MEMCPY3D(), "srcHost", data),), (None,)
        return
    yield "MemcpyNode", "1D", lambda data: (data, 16, 8, 4), ()
    yield "MemcpyNode", "1D", lambda data: (16, data, 8, 4), ()
    yield "MemsetNode", "", lambda data: (filled(runtime.cudaMemsetParams(), "dst", data),), ()
    yield "MemcpyNode", "", lambda data: (filled(plan := runtime.cudaMemcpy3DParms(), "ptr", data, plan.dstPtr),), ()


def test_each_function_that_stores_a_buffer(graphs):
    for kind, suffix, arguments, context in forms(graphs):
        buffers, graph = Watched(), graphs.new()
        edges = [None] * (2 if kind == "Node" and MAJOR >= 13 else 1)
        node = ok(getattr(graphs, f"Add{kind}{suffix}")(graph, *edges, 0, *arguments(buffers.new()), *context))
        assert buffers.alive() == [0], kind
        executable = ok(graphs.Instantiate(graph, 0))
        ok(getattr(graphs, f"{kind}SetParams{suffix}")(node, *arguments(buffers.new())))
        assert buffers.alive() == [0, 1], kind
        ok(getattr(graphs, f"Exec{kind}SetParams{suffix}")(executable, node, *arguments(buffers.new()), *context))
        assert buffers.alive() == [1, 2], kind
        ok(graphs.Destroy(graph))
        assert buffers.alive() == [2], kind
        ok(graphs.ExecDestroy(executable))
        assert buffers.alive() == [], kind


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_the_last_of_a_graph_and_its_copies_lets_go(graphs, buffers, order):
    graph, parent = graphs.new(), graphs.new()
    graphs.add_host(graph, buffers.new())
    clone = ok(graphs.Clone(graph))
    ok(graphs.AddChildGraphNode(parent, None, 0, clone))
    handles = graph, clone, parent, ok(graphs.InstantiateWithFlags(parent, 0))
    for index in order:
        assert buffers.alive() == [0]
        ok((graphs.ExecDestroy if index == 3 else graphs.Destroy)(handles[index]))
    assert buffers.alive() == []


def test_a_child_graph_in_a_struct_and_a_node_inside_it(graphs, buffers):
    child, parent, parameters = graphs.new(), graphs.new(), graphs.any_node(CHILD_GRAPH)
    graphs.add_host(child, buffers.new())
    parameters.graph.graph = child
    embedded = ok(graphs.ChildGraphNodeGetGraph(graphs.add(parent, parameters)))
    graphs.add_host(embedded, buffers.new())
    clone = ok(graphs.Clone(parent))
    ok(graphs.Destroy(child)), ok(graphs.Destroy(parent))
    assert buffers.alive() == [0, 1]
    ok(graphs.Destroy(clone))
    assert buffers.alive() == []


def test_an_update_swaps_the_buffers_only_if_it_succeeds(graphs, buffers):
    first, second = graphs.new(), graphs.new()
    graphs.add_host(first, buffers.new()), graphs.add_host(second, buffers.new())
    executable = ok(graphs.Instantiate(first, 0))
    ok(graphs.Destroy(first))
    graphs.fails = "ExecUpdate"
    assert graphs.ExecUpdate(executable, second)[0] == 1 and buffers.alive() == [0, 1]
    graphs.fails = ""
    ok(graphs.ExecUpdate(executable, second)), ok(graphs.Destroy(second))
    assert buffers.alive() == [1]
    ok(graphs.ExecDestroy(executable))


def test_an_address_or_a_failure_replaces_nothing(graphs, buffers):
    data = buffers.new()
    node, address = graphs.add_host(graphs.new(), data), data.ctypes.data
    del data
    ok(graphs.HostNodeSetParams(node, graphs.host_work(address)))
    graphs.fails = "HostNodeSetParams"
    assert graphs.HostNodeSetParams(node, graphs.host_work(buffers.new())) == (1,)
    graphs.fails = "DestroyNode"
    assert graphs.DestroyNode(node) == (1,) and buffers.alive() == [0]
    graphs.fails = ""
    ok(graphs.DestroyNode(node))
    assert buffers.alive() == []


def test_an_executable_keeps_what_the_body_of_a_conditional_node_uses(graphs, buffers):
    graph, body = graphs.new(), graphs.new()
    graphs.add(graph, graphs.any_node(CONDITIONAL))
    node = graphs.add_host(body, buffers.new())
    executable = ok(graphs.Instantiate(graph, 0))
    ok(graphs.DestroyNode(node)), ok(graphs.Destroy(graph))
    assert buffers.alive() == [0]
    ok(graphs.ExecDestroy(executable))
    assert buffers.alive() == []


@pytest.mark.skipif(MAJOR < 13, reason="CUDA 12 has no such node")
def test_the_buffers_in_the_lists_of_a_batch_node(standin, buffers):
    graphs = Graphs(standin("runtime"))
    graph, parameters = graphs.new(), graphs.any_node(runtime.cudaGraphNodeType.cudaGraphNodeTypeMemcpyBatch)
    parameters.memcpyBatch.dsts, parameters.memcpyBatch.srcs = [buffers.new()], [16, buffers.new()]
    graphs.add(graph, parameters)
    del parameters
    assert buffers.alive() == [0, 1]
    ok(graphs.Destroy(graph))
    assert buffers.alive() == []
