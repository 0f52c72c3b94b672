"""Makes real runtime calls with each kind of parameter, on whichever bindings this process imports, and prints them.

Addresses differ between processes, so only the class of a handle is printed, and what was done with it.
"""

import ctypes
import json
import sys
from pathlib import Path

import numpy as np

import cuda.bindings
from cuda.bindings import driver
from cuda.bindings import runtime as rt

NOTES = []
Kind = rt.cudaMemcpyKind


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int) and type(value) is int and value >= 2**40:
        return "an address"
    if not hasattr(value, "getPtr"):
        return f"{type(value).__name__} {value!r}"
    return type(value).__name__ + (f" {int(value)}" if type(value).__name__ == "cuuint64_t" else "")


def call(name, *arguments, succeeds=True):
    status, *outputs = getattr(rt, name)(*arguments)
    assert (status == 0) == succeeds, (name, status)
    NOTES.append([name, status.name, plain(outputs)])
    return outputs[0] if len(outputs) == 1 else outputs


def note(what, value):
    NOTES.append([what, plain(value)])


def read(pointer, count):
    host = np.zeros(count, "i4")
    call("cudaDeviceSynchronize")
    call("cudaMemcpy", host, pointer, host.nbytes, Kind.cudaMemcpyDeviceToHost)
    note("memory", host.tolist())


def values_strings_and_structs():
    call("cudaSetDevice", 0)
    properties = call("cudaGetDeviceProperties", 0)
    note("properties", [properties.name, properties.uuid.bytes, properties.maxGridSize, properties.totalGlobalMem])
    call("cudaDeviceGetAttribute", rt.cudaDeviceAttr.cudaDevAttrMultiProcessorCount, 0)
    call("cudaDeviceGetStreamPriorityRange")
    call("cudaDeviceGetByPCIBusId", call("cudaDeviceGetPCIBusId", 20, 0).partition(b"\0")[0])
    call("cudaMalloc", 2**60, succeeds=False)
    call("cudaGetErrorString", rt.cudaGetLastError()[0])
    call(
        "cudaThreadExchangeStreamCaptureMode", call("cudaThreadExchangeStreamCaptureMode", rt.cudaStreamCaptureMode(2))
    )
    array = call("cudaMallocArray", call("cudaCreateChannelDesc", 32, 0, 0, 0, rt.cudaChannelFormatKind(0)), 4, 3, 0)
    source, host, plan = np.arange(12, dtype="i4"), np.zeros(12, "i4"), rt.cudaMemcpy3DParms()
    plan.srcPtr, plan.dstArray = rt.make_cudaPitchedPtr(source, 16, 4, 3), array
    plan.extent, plan.kind = rt.make_cudaExtent(4, 3, 1), Kind.cudaMemcpyHostToDevice
    call("cudaMemcpy3D", plan)
    call("cudaMemcpy2DFromArray", host, 16, array, 4, 1, 8, 2, Kind.cudaMemcpyDeviceToHost)
    description, extent, _ = call("cudaArrayGetInfo", array)
    note("array", [host.tolist(), description.x, description.f, extent.width, extent.height])


def lists_of_buffers(memory, stream):
    attributes, order = rt.cudaMemcpyAttributes(), rt.cudaMemcpySrcAccessOrder.cudaMemcpySrcAccessOrderDuringApiCall
    attributes.srcAccessOrder, sources = order, [np.array([5], "i4"), np.array([6, 7], "i4")]
    call("cudaMemcpyBatchAsync", [memory, memory + 8], sources, [4, 8], 2, [attributes], [0], 1, stream)
    copy, rows = rt.cudaMemcpy3DBatchOp(), np.arange(6, dtype="i4")
    copy.src.type = copy.dst.type = rt.cudaMemcpy3DOperandType.cudaMemcpyOperandTypePointer
    copy.src.op.ptr.ptr, copy.src.op.ptr.rowLength, copy.dst.op.ptr.ptr = rows, 16, memory + 16
    copy.extent, copy.srcAccessOrder = rt.make_cudaExtent(8, 2, 1), order
    call("cudaMemcpy3DBatchAsync", 1, [copy], 0, stream)
    read(memory, 8)


def attributes():
    pool, threshold = call("cudaDeviceGetMemPool", 0), rt.cudaMemPoolAttr.cudaMemPoolAttrReleaseThreshold
    call("cudaMemPoolSetAttribute", pool, threshold, driver.cuuint64_t(2**63 + 5))
    call("cudaMemPoolSetAttribute", pool, rt.cudaMemPoolAttr(2), 0)
    for number in range(1, 9):
        call("cudaMemPoolGetAttribute", pool, rt.cudaMemPoolAttr(number))
    managed, keys = call("cudaMallocManaged", 4096, 1), [rt.cudaMemRangeAttribute(number) for number in (1, 2, 3)]
    call("cudaMemRangeGetAttribute", 12, keys[2], managed, 4096)
    call("cudaMemRangeGetAttributes", [4, 4, 8], keys, 3, managed, 4096)
    note("pointer", call("cudaPointerGetAttributes", managed).type)


def kernels_and_graphs(code, memory, stream):
    library = call("cudaLibraryLoadData", code, [rt.cudaJitOption.cudaJitOptimizationLevel], [3], 1, [], [], 0)
    call("cudaLibraryEnumerateKernels", call("cudaLibraryGetKernelCount", library), library)
    node = rt.cudaGraphNodeParams()
    node.type, node.kernel.func = rt.cudaGraphNodeType(0), int(call("cudaLibraryGetKernel", library, b"add_one"))
    for size, width in ((node.kernel.gridDim, 1), (node.kernel.blockDim, 3)):
        size.x, size.y, size.z = width, 1, 1
    arguments = (memory,), (ctypes.c_void_p,)
    node.kernel.kernelParams = arguments
    graph = call("cudaGraphCreate", 0)
    ends = [call("cudaGraphAddEmptyNode", graph, [], 0) for _ in range(2)]
    call("cudaGraphAddNode", graph, ends, [rt.cudaGraphEdgeData()] * 2, 2, node)
    call("cudaGraphGetNodes", graph)
    note("roots", set(map(int, call("cudaGraphGetRootNodes", graph, 2)[0])) == set(map(int, ends)))
    call("cudaGraphGetEdges", graph, 2)
    call("cudaGraphLaunch", call("cudaGraphInstantiate", graph, 0), stream)
    read(memory, 4)
    call("cudaStreamBeginCapture", stream, rt.cudaStreamCaptureMode(0))
    call("cudaMemsetAsync", memory, 1, 4, stream)
    call("cudaStreamGetCaptureInfo", stream)
    call("cudaStreamEndCapture", stream)


def callbacks_and_logs(stream):
    seen = []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(lambda *parts: seen.append(parts))
    call("cudaStreamAddCallback", stream, rt.cudaStreamCallback_t(ctypes.cast(callback, ctypes.c_void_p).value), 5, 0)
    call("cudaStreamSynchronize", stream)
    note("callback", seen == [(int(stream), 0, 5)])
    iterator, log = call("cudaLogsCurrent", 0), bytearray(4096)
    call("cudaLogsDumpToMemory", iterator, log, len(log), 0)


def main(code):
    values_strings_and_structs()
    memory, stream = call("cudaMalloc", 64), call("cudaStreamCreate")
    call("cudaMemset", memory, 0, 64)
    lists_of_buffers(memory, stream)
    attributes()
    kernels_and_graphs(code, memory, stream)
    callbacks_and_logs(stream)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_bytes())
    print(json.dumps({"version": cuda.bindings.__version__, "notes": NOTES}))
