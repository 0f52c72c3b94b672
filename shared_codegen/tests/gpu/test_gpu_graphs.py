import ctypes
import gc

import pytest
from machine import MAJOR, ok

from cuda.bindings import driver

pytestmark = pytest.mark.gpu


def add_node(graph, parameters):
    edges = (None, None) if MAJOR >= 13 else (None,)
    return ok(driver.cuGraphAddNode(graph, *edges, 0, parameters))


def test_a_graph_with_a_kernel_and_a_host_callback(module, memory, stream, read):
    calls = []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(calls.append)
    kernel, host = driver.CUDA_KERNEL_NODE_PARAMS(), driver.CUDA_HOST_NODE_PARAMS()
    kernel.func, kernel.blockDimX = ok(driver.cuModuleGetFunction(module, "add_one")), 2
    kernel.gridDimX = kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1
    kernel.kernelParams = ((int(memory),), (ctypes.c_void_p,))
    host.fn, host.userData = driver.CUhostFn(ctypes.cast(callback, ctypes.c_void_p).value), 77
    gc.collect()

    graph = ok(driver.cuGraphCreate(0))
    first = ok(driver.cuGraphAddKernelNode(graph, None, 0, kernel))
    second = ok(driver.cuGraphAddHostNode(graph, [first], 1, host))
    assert ok(driver.cuGraphGetNodes(graph)) == ([], 2)
    assert set(ok(driver.cuGraphGetNodes(graph, 2))[0]) == {first, second}
    assert ok(driver.cuGraphGetEdges(graph, 1))[:2] == ([first], [second])
    assert ok(driver.cuGraphKernelNodeGetParams(first)).blockDimX == 2

    executable = ok(driver.cuGraphInstantiate(graph, 0))
    for _ in range(3):
        ok(driver.cuGraphLaunch(executable, stream))
    assert (read(memory, 3), calls) == ([3, 3, 0], [77] * 3)
    ok(driver.cuGraphExecDestroy(executable))
    ok(driver.cuGraphDestroy(graph))


def test_what_a_capture_depends_on(memory, stream):
    ok(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED))
    ok(driver.cuMemsetD8Async(memory, 1, 4, stream))
    status, _, graph, dependencies, *_, count = ok(driver.cuStreamGetCaptureInfo(stream))
    assert ok(driver.cuStreamEndCapture(stream)) == graph
    assert (status.name, count) == ("CU_STREAM_CAPTURE_STATUS_ACTIVE", 1)
    assert dependencies == ok(driver.cuGraphGetNodes(graph, 1))[0]
    ok(driver.cuGraphDestroy(graph))


def test_the_driver_fills_in_a_conditional_nodes_bodies(device):
    graph, context = ok(driver.cuGraphCreate(0)), ok(driver.cuCtxGetCurrent())
    node = driver.CUgraphNodeParams()
    node.type = driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_CONDITIONAL
    node.conditional.handle = ok(driver.cuGraphConditionalHandleCreate(graph, context, 0, 0))
    node.conditional.size, node.conditional.ctx = 2, context
    add_node(graph, node)
    bodies = node.conditional.phGraph_out
    assert len(set(bodies)) == 2 and all(ok(driver.cuGraphGetNodes(body)) == ([], 0) for body in bodies)
    ok(driver.cuGraphDestroy(graph))


def test_a_list_member_makes_the_round_trip(device):
    access, parameters = driver.CUmemAccessDesc(), driver.CUDA_MEM_ALLOC_NODE_PARAMS()
    access.location.type, access.flags = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, 3
    parameters.poolProps.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    parameters.poolProps.location, parameters.bytesize = access.location, 1024
    parameters.accessDescs, parameters.accessDescCount = [access], 1
    graph = ok(driver.cuGraphCreate(0))
    again = ok(driver.cuGraphMemAllocNodeGetParams(ok(driver.cuGraphAddMemAllocNode(graph, [], 0, parameters))))
    assert again.dptr == parameters.dptr != driver.CUdeviceptr(0)
    assert [description.flags for description in again.accessDescs] == [3]
    ok(driver.cuGraphDestroy(graph))
