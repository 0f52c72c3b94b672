"""Adding nodes, and finding and editing edges. The cost of each does not grow with the graph."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyTypeObject
from cpython.weakref cimport PyWeakref_NewRef
from libc.stdint cimport uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.status cimport check
from cuda.core.graph._native cimport KernelWork, RootGraph
from cuda.core.graph._owners cimport Ledger

from cuda.core._base.versions import require_driver

# Handles are `uintptr_t` here, and a `CUgraphEdgeData` is a `uint64_t`.
ctypedef int (*AddNode)(uintptr_t* node, uintptr_t graph, uintptr_t* after, void* data, size_t, void*) noexcept nogil
ctypedef int (*ListEdges)(uintptr_t node, uintptr_t* others, uint64_t* data, size_t* count) noexcept nogil
ctypedef int (*EditEdges)(uintptr_t graph, uintptr_t* starts, uintptr_t* ends, uint64_t* data, size_t) noexcept nogil

cdef int EDGE_DATA_VERSION = 12030
cdef tuple NO_ARGUMENTS = ()

# The majors have different names for the forms of these that know the data of edges.
cdef AddNode add_node = NULL
cdef ListEdges list_predecessors = NULL
cdef ListEdges list_successors = NULL
cdef EditEdges add_edges = NULL
cdef EditEdges remove_edges = NULL


cdef void* find(const char* symbol) except NULL:
    cdef void* function = NULL
    cdef cydriver.CUdriverProcAddressQueryResult found
    check(cydriver.cuGetProcAddress(symbol, &function, EDGE_DATA_VERSION, 0, &found))
    if function == NULL:
        check(cydriver.CUDA_ERROR_NOT_FOUND)
    return function


cpdef int require_edge_data() except -1:
    """For the forms of the graph functions that take or return the data of edges."""
    global add_edges, add_node, list_predecessors, list_successors, remove_edges
    if not (add_node and list_predecessors and list_successors and add_edges and remove_edges):
        require_driver(EDGE_DATA_VERSION, "Adding or listing the nodes and edges of a graph")
        add_node = <AddNode>find("cuGraphAddNode")
        list_predecessors = <ListEdges>find("cuGraphNodeGetDependencies")
        list_successors = <ListEdges>find("cuGraphNodeGetDependentNodes")
        add_edges = <EditEdges>find("cuGraphAddDependencies")
        remove_edges = <EditEdges>find("cuGraphRemoveDependencies")
    return 0


cdef uintptr_t* new_words(size_t count) except NULL:
    cdef uintptr_t* words = <uintptr_t*>PyMem_Malloc(count * sizeof(uintptr_t))
    if words == NULL:
        raise MemoryError()
    return words


cdef Py_ssize_t query_edges(uintptr_t node, bint is_forward, uintptr_t* others, size_t room) except -1:
    """Write the other ends and, after `room` words, the data. With no `others`, only count."""
    cdef size_t count = room
    cdef int status
    require_edge_data()
    cdef ListEdges query = list_successors if is_forward else list_predecessors
    with nogil:
        status = query(node, others, <uint64_t*>(others + room), &count)
    check(status)
    return min(count, room) if others else count


cdef Py_ssize_t count_edges(uintptr_t node, bint is_forward) except -1:
    return query_edges(node, is_forward, NULL, 0)


cdef list list_edges(uintptr_t node, bint is_forward, size_t count, uintptr_t only_with):
    """The other end and the data of the first `count` edges. Unless `only_with` is 0, the rest are left out."""
    cdef Py_ssize_t index
    if not count:
        return []
    cdef uintptr_t* words = new_words(2 * count)
    try:
        return [
            (words[index], words[count + index])
            for index in range(query_edges(node, is_forward, words, count))
            if not only_with or words[index] == only_with
        ]
    finally:
        PyMem_Free(words)


cdef list edges_with(uintptr_t node, bint is_forward, list others):
    """The node's edges to any of `others`. They are read from whichever end has fewer, as one may have thousands."""
    cdef list counts = []
    cdef Py_ssize_t count, theirs = 0
    for other in others:
        count = count_edges(other, not is_forward)
        counts.append(count)
        theirs += count
    if not theirs:
        return []
    count = count_edges(node, is_forward)
    if count > theirs:
        return [
            (other, edge[1])
            for other, size in zip(others, counts)
            for edge in list_edges(other, not is_forward, size, node)
        ]
    if len(others) == 1:
        return list_edges(node, is_forward, count, others[0])
    wanted = set(others)
    return [edge for edge in list_edges(node, is_forward, count, 0) if edge[0] in wanted]


@cython.final
@cython.no_gc_clear
cdef class NodeState:
    """The driver reuses a destroyed node's handle, so this object, not the handle, is a node's identity."""

    cdef readonly object handle
    cdef readonly bint is_destroyed
    cdef public tuple graphs  # A child graph, or the branches of a conditional.
    cdef public object condition
    cdef readonly object view  # A weak reference.
    cdef dict listed_in
    cdef object __weakref__

    def __dealloc__(self):
        if self.listed_in is not None:
            with cython.critical_section(self.listed_in):
                # The entry may be that of a later node with the same handle.
                reference = self.listed_in.get(self.handle)
                if reference is not None and reference() is None:
                    del self.listed_in[self.handle]


cdef class Topology:
    """The base of `GraphState`."""

    cdef readonly uintptr_t handle
    cdef readonly RootGraph root
    cdef public Ledger ledger
    cdef public bint is_destroyed
    # Weak references. A state for every node would make the collector's work grow with the graph.
    cdef dict nodes

    def __cinit__(self, uintptr_t handle, RootGraph root not None):
        self.handle, self.root, self.ledger, self.nodes = handle, root, Ledger(handle), {}

    @cython.final
    cdef inline bint is_usable(self) noexcept:
        return not self.is_destroyed and not self.root.is_lost

    @property
    def is_valid(self):
        return self.is_usable()

    def live_handle(self):
        return self.usable_handle()

    cdef uintptr_t usable_handle(self) except? 0:
        if not self.is_usable():
            raise RuntimeError(
                "this graph is no longer valid: the node that held it was destroyed or updated, or its capture failed"
            )
        return self.handle

    cdef NodeState new_node(self, handle):
        cdef NodeState node = NodeState.__new__(NodeState)
        node.handle, node.graphs, node.listed_in = handle, (), self.nodes
        self.nodes[handle] = PyWeakref_NewRef(node, None)
        return node

    def node(self, handle):
        reference = self.nodes.get(handle)
        node = None if reference is None else reference()
        return self.new_node(handle) if node is None else node

    cdef NodeState add_after(self, work, uintptr_t* after, size_t count):
        cdef uintptr_t handle, graph = self.usable_handle()
        cdef uintptr_t params = <uintptr_t>&(<KernelWork>work).params if isinstance(work, KernelWork) else work.address
        cdef int status
        require_edge_data()
        with nogil:
            status = add_node(&handle, graph, after if count else NULL, NULL, count, <void*>params)
        check(status)
        cdef NodeState node = self.new_node(handle)
        self.keep(node, work)
        return node

    def add(self, work, list after not None):
        cdef Py_ssize_t index, count = len(after)
        cdef uintptr_t* handles = new_words(count)
        try:
            for index in range(count):
                handles[index] = after[index]
            return self.add_after(work, handles, count)
        finally:
            PyMem_Free(handles)

    cdef int keep(self, NodeState node, work) except -1:
        if isinstance(work, KernelWork):
            return self.ledger.keep(node.handle, (<KernelWork>work).owners)
        if work.owners:
            self.ledger.keep(node.handle, work.owners)
        if work.child is not None:
            self._follow_clone(node, work.child)
        return 0

    def _keep(self, NodeState node not None, work):
        self.keep(node, work)

    def _forget(self, NodeState node not None):
        node.is_destroyed = True
        del self.nodes[node.handle]


cdef class View:
    """The base of definitions and nodes."""

    cdef public Topology _graph
    cdef readonly NodeState _state  # None for a definition.
    cdef dict answers               # Of a node's properties.

    cdef Topology topology(self):
        if self._graph is None:
            raise RuntimeError(f"this {type(self).__name__} has not been initialized")
        return self._graph

    @cython.final
    cdef inline bint is_live_node(self) noexcept:
        if self._state is None or self._graph is None:
            return False
        return not self._state.is_destroyed and self._graph.is_usable()

    cdef object live_node(self):
        if self._state is None or self._state.is_destroyed:
            raise RuntimeError(f"this {type(self).__name__} has been destroyed")
        self.topology().usable_handle()
        return self._state.handle

    def _live_handle(self):
        return self.live_node()

    def _drop_answers(self):
        """Call it after a change, so that what another thread read meanwhile goes too."""
        with cython.critical_section(self):
            self.answers = None

    def _predecessors(self):
        return [] if self._state is None else [self.live_node()]

    def _append(self, type kind not None, work):
        cdef uintptr_t after = 0 if self._state is None else self.live_node()
        cdef Topology graph = self.topology()
        return node_view(kind, graph, graph.add_after(work, &after, after != 0))

    cpdef list _handles_of(self, nodes):
        """Without repeats, which the driver refuses."""
        cdef list handles = []
        for node in nodes:
            if not isinstance(node, View) or (<View>node)._state is None:
                raise TypeError(f"an edge must lead to a GraphNode, not to a {type(node).__name__}")
            if (<View>node)._graph is not self._graph:
                raise ValueError(f"an edge cannot lead to {node!r}, which is in another graph")
            handles.append((<View>node).live_node())
        return handles if len(handles) < 2 else list(dict.fromkeys(handles))


@cython.final
cdef class NodeProperty:
    # A read-only property that keeps its value until the node is updated, as long as only we can edit the graph.
    cdef readonly object fget

    def __cinit__(self, getter):
        self.fget = getter

    def __get__(self, instance, owner):
        if instance is None:
            return self
        cdef View node = <View?>instance
        if not (node.is_live_node() and node._graph.root.is_private):
            return self.fget(node)
        with cython.critical_section(node):
            if node.answers is None:
                node.answers = {}
            answers = node.answers
        answer = answers.get(self, self)
        if answer is self:
            answer = answers[self] = self.fget(node)
        return answer

    def __set__(self, instance, value):
        raise AttributeError(f"{self.fget.__name__} is read-only")

    @property
    def __doc__(self):
        return self.fget.__doc__


cpdef View node_view(type kind, Topology graph, NodeState state):
    cdef View node = <View?>(<PyTypeObject*>kind).tp_new(kind, <PyObject*>NO_ARGUMENTS, NULL)
    node._graph, node._state = graph, <NodeState?>state
    state.view = PyWeakref_NewRef(node, None)
    return node


cdef class Edges:
    """Edges(node, is_forward)\n--\n
    The base of `Neighbours`. An edge is the handle of its other end and its data, which removing it needs.
    """

    cdef readonly View _node
    cdef bint is_forward

    def __cinit__(self, View node not None, bint is_forward):
        self._node, self.is_forward = node, is_forward

    cdef list edges_to(self, value):
        if not (isinstance(value, View) and (<View>value).is_live_node() and self._node.is_live_node()):
            return []
        return edges_with(self._node._state.handle, self.is_forward, [(<View>value)._state.handle])

    cdef int edit(self, list edges, bint adds) except -1:
        cdef Py_ssize_t index, count = len(edges)
        cdef int status
        if not count:
            return 0
        cdef uintptr_t node = self._node.live_node(), graph = self._node._graph.handle
        require_edge_data()
        cdef uintptr_t* own = new_words(3 * count)
        cdef uintptr_t* others = own + count
        cdef uint64_t* data = <uint64_t*>(others + count)
        cdef uintptr_t* starts = own if self.is_forward else others
        cdef uintptr_t* ends = others if self.is_forward else own
        try:
            for index in range(count):
                own[index] = node
                others[index], data[index] = edges[index]
            with nogil:
                if adds:
                    status = add_edges(graph, starts, ends, NULL, count)
                else:
                    status = remove_edges(graph, starts, ends, data, count)
        finally:
            PyMem_Free(own)
        return check(status)

    def _edges(self, Py_ssize_t count):
        """The first `count`, which is no more than there are."""
        return list_edges(self._node.live_node(), self.is_forward, count, 0) if count > 0 else []

    def _remove(self, list edges not None):
        self.edit(edges, False)

    cpdef _add(self, nodes):
        cdef list others = self._node._handles_of(nodes)
        if others:
            edges = edges_with(self._node.live_node(), self.is_forward, others)
            if edges:
                present = dict(edges)
                others = [other for other in others if other not in present]
            self.edit([(other, 0) for other in others], True)

    def add(self, value):
        """Add an edge to the node `value`, unless there is one.

        Raises `ValueError` if that node is in another graph.
        """
        self._add((value,))

    def discard(self, value):
        """Remove the edge to the node `value`, if there is one."""
        self.edit(self.edges_to(value), False)

    def __reduce__(self):
        return type(self), (self._node, self.is_forward)

    def __contains__(self, value):
        return len(self.edges_to(value)) != 0

    def __len__(self):
        return count_edges(self._node._state.handle, self.is_forward) if self._node.is_live_node() else 0
