"""Calls on arrays, and copies of them, as ours and CuPy's manuals write them."""

_ADD = 'extern "C" __global__ void add(const float* a, const float* b, float* c, int n) { if (n < 0) *c = *a + *b; }'
OUR_CALLS = f"""
import itertools, cupy, torch
from cuda.core import Device, compile_module, zeros
device = Device()
device.set_current()
add, stream, settle = compile_module({_ADD!r}, cache=False)["add"], device.create_stream(), device.sync
ta, tb, tc = (torch.ones(32, device="cuda") for _ in range(3))
many = itertools.cycle([torch.ones(32, device="cuda") for _ in range(24)])
ca, cb, cc = (cupy.ones(32, "f4") for _ in range(3))
da, db, dc = (zeros(32, "f4") for _ in range(3))
"""
CUPY_CALLS = f"""
import cupy, numpy
add, one, settle = cupy.RawKernel({_ADD!r}, "add"), numpy.int32(1), cupy.cuda.Device().synchronize
ca, cb, cc = (cupy.ones(32, "f4") for _ in range(3))
"""
# The wrapper checks what ours does, and takes PyTorch's current stream.
_TVM_FFI_SOURCE = f"""
#include <tvm/ffi/extra/c_env_api.h>
{_ADD}
float* checked(tvm::ffi::TensorView array) {{
    DLDataType wanted{{kDLFloat, 32, 1}};
    TVM_FFI_ICHECK(array.dtype() == wanted && array.IsContiguous() && array.device().device_type == kDLCUDA);
    return static_cast<float*>(array.data_ptr());
}}
void call_add(tvm::ffi::TensorView a, tvm::ffi::TensorView b, tvm::ffi::TensorView c, int n) {{
    auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, a.device().device_id));
    add<<<1, 32, 0, stream>>>(checked(a), checked(b), checked(c), n);
    TVM_FFI_ICHECK(cudaGetLastError() == cudaSuccess);
}}
"""
TVM_FFI_CALLS = f"""
import torch, tvm_ffi.cpp
add = tvm_ffi.cpp.load_inline("add", cuda_sources={_TVM_FFI_SOURCE!r}, functions="call_add").call_add
ta, tb, tc = (torch.ones(32, device="cuda") for _ in range(3))
settle = torch.cuda.synchronize
"""
TVM_FFI_CALL = {"3 PyTorch tensors": "add(ta, tb, tc, 1)"}
# Our statement, and the most that it should cost beside C.
TENSOR_CALLS = {
    "3 PyTorch tensors": ("add(ta, tb, tc, 1, threads=32)", 1.2),
    "3 of 24 PyTorch tensors, in turn": ("add(next(many), next(many), next(many), 1, threads=32)", 1.2),
    "3 PyTorch tensors, on a stream of ours": ("add(ta, tb, tc, 1, threads=32, stream=stream)", 1.8),
}
# In the rest: our statement, CuPy's, and the least that CuPy's cost divided by ours should be.
_RAW_KERNEL = "add((1,), (32,), (ca, cb, cc, one))"
ARRAY_CALLS = {
    "3 CuPy arrays": ("add(ca, cb, cc, 1, threads=32)", _RAW_KERNEL, 1.3),
    "3 device arrays": ("add(da, db, dc, 1, threads=32)", _RAW_KERNEL, 1.0),
}

_HOST_ARRAYS = """
import numpy
small, large = numpy.ones(16, "f4"), numpy.ones((8192, 8192), "f4")
fortran, flipped, huge = large.T, large[::-1, ::-1], numpy.ones(2**28, "f4")
"""
OUR_COPIES = f"""{_HOST_ARRAYS}
from cuda.core import Device, to_device as up
Device().set_current()
few, many, most = up(small), up(large), up(huge)
"""
CUPY_COPIES = f"""{_HOST_ARRAYS}
import cupy
few, many, most = cupy.asarray(small), cupy.asarray(large), cupy.asarray(huge)
"""
SMALL_COPIES = {
    "64 bytes up": ("up(small)", "cupy.asarray(small, blocking=True)", 1.0),
    "64 bytes down": ("few.to_numpy()", "few.get()", 1.0),
}
LARGE_COPIES = {
    "256 MiB up": ("up(large)", "cupy.asarray(large, blocking=True)", 3.0),
    "256 MiB down": ("many.to_numpy()", "many.get()", 3.0),
    "256 MiB up, in Fortran order": ("up(fortran)", "cupy.asarray(fortran, blocking=True)", 1.0),
    "256 MiB up, flipped": ("up(flipped)", "cupy.asarray(flipped, blocking=True)", 1.0),
    "1 GiB up": ("up(huge)", "cupy.asarray(huge, blocking=True)", 3.0),
    "1 GiB down": ("most.to_numpy()", "most.get()", 3.0),
}
