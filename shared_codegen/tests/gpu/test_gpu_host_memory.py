"""Host buffers in copies with CUDA arrays, and in graphs."""

import weakref

import numpy as np
import pytest
from machine import ok

from cuda.bindings import runtime

pytestmark = pytest.mark.gpu
Kind, DEFAULT = runtime.cudaChannelFormatKind, runtime.cudaMemcpyKind.cudaMemcpyDefault


@pytest.mark.parametrize(
    ("channels", "size"),
    [
        ((32, 32, 32, 32, Kind.cudaChannelFormatKindFloat), 16),
        ((8, 0, 0, 0, Kind.cudaChannelFormatKindSigned), 1),
        ((16, 16, 0, 0, Kind.cudaChannelFormatKindUnsignedNormalized16X2), 4),
    ],
)
def test_a_copy_from_an_array_fills_exactly_what_it_asks_for(device, channels, size):
    array = ok(runtime.cudaMallocArray(ok(runtime.cudaCreateChannelDesc(*channels)), 64, 2, 0))
    ok(runtime.cudaMemcpy2DToArray(array, 0, 0, np.full(128 * size, 7, "u1"), 64 * size, 64 * size, 2, DEFAULT))
    room, plan = np.zeros(4096, "u1"), runtime.cudaMemcpy3DParms()
    plan.srcArray, plan.extent, plan.kind = array, runtime.make_cudaExtent(64, 2, 1), DEFAULT
    plan.dstPtr = runtime.make_cudaPitchedPtr(room[: 128 * size], 64 * size, 64, 2)
    ok(runtime.cudaMemcpy3D(plan))
    assert np.count_nonzero(room) == 128 * size
    plan.dstPtr.ptr = room[: 128 * size - 1]
    with pytest.raises(ValueError, match=f"but the call needs {128 * size}"):
        runtime.cudaMemcpy3D(plan)
    ok(runtime.cudaFreeArray(array))


@pytest.mark.parametrize(("number", "row"), [(1, 128), (7, 256)])
def test_a_copy_from_a_compressed_array_fills_exactly_what_it_asks_for(device, number, row):
    channels = ok(
        runtime.cudaCreateChannelDesc(8, 8, 8, 8, Kind[f"cudaChannelFormatKindUnsignedBlockCompressed{number}"])
    )
    array, plan = ok(runtime.cudaMallocArray(channels, 64, 16, 0)), runtime.cudaMemcpy3DParms()
    plan.srcArray, plan.extent, plan.kind = array, runtime.make_cudaExtent(64, 16, 1), DEFAULT
    rooms = np.zeros(8192, "u1"), np.full(8192, 255, "u1")
    for room in rooms:
        plan.dstPtr = runtime.make_cudaPitchedPtr(room[: 4 * row], row, 64, 16)
        ok(runtime.cudaMemcpy3D(plan))
    assert np.flatnonzero(rooms[0] == rooms[1]).tolist() == list(range(4 * row))
    plan.dstPtr.ptr = room[: 4 * row - 1]
    with pytest.raises(ValueError, match=f"but the call needs {4 * row}"):
        runtime.cudaMemcpy3D(plan)
    ok(runtime.cudaFreeArray(array))


def test_an_executable_outlives_every_graph_and_keeps_their_buffer(memory, read):
    source = np.full(1024, 9, "i4")
    alive, child, parent = weakref.ref(source), ok(runtime.cudaGraphCreate(0)), ok(runtime.cudaGraphCreate(0))
    ok(runtime.cudaGraphAddMemcpyNode1D(child, None, 0, memory, source, 4096, DEFAULT))
    del source
    ok(runtime.cudaGraphAddChildGraphNode(parent, None, 0, child))
    clone = ok(runtime.cudaGraphClone(parent))
    ok(runtime.cudaGraphDestroy(child)), ok(runtime.cudaGraphDestroy(parent))
    executable = ok(runtime.cudaGraphInstantiate(clone, 0))
    ok(runtime.cudaGraphDestroy(clone))
    ok(runtime.cudaGraphLaunch(executable, 0))
    assert read(memory, 1024) == [9] * 1024 and alive() is not None
    ok(runtime.cudaGraphExecDestroy(executable))
    assert alive() is None and runtime.cudaGetLastError() == (0,)


def test_a_failed_update_says_why(device):
    graph = ok(runtime.cudaGraphCreate(0))
    executable = ok(runtime.cudaGraphInstantiate(graph, 0))
    ok(runtime.cudaGraphAddEmptyNode(graph, None, 0))
    status, found = runtime.cudaGraphExecUpdate(executable, graph)
    assert runtime.cudaGetLastError() == (status,)
    assert (status.name, found.result.name) == (
        "cudaErrorGraphExecUpdateFailure",
        "cudaGraphExecUpdateErrorTopologyChanged",
    )
    ok(runtime.cudaGraphExecDestroy(executable)), ok(runtime.cudaGraphDestroy(graph))
