"""Device code for the GPU tests, made by this major's own compilers.

Where those are not installed on the machine with the GPU, run `python gpu_code.py FOLDER` on one that has them,
copy the folder over, and name it in CUDA_BINDINGS_TEST_CODE.
"""

import functools
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from compiling import ADD_ONE, SQUARE_ROOT_IR, compile_cuda, compile_ir, fetch

from cuda.bindings import nvfatbin, nvjitlink, nvrtc

KERNELS = f"""{ADD_ONE}
struct Pair {{ short first, second; }};
extern "C" __global__ void gather(double* out, signed char a, unsigned short b, int c, long long d, float e, double f,
                                  bool g, Pair h) {{
    double values[] = {{(double)a, (double)b, (double)c, (double)d, e, f, (double)g, (double)h.second}};
    for (int i = 0; i < 8; i++) out[i] = values[i];
}}
__device__ int answer = 42;
"""


def _kernels(arch):
    return compile_cuda(KERNELS, "CUBIN", f"-arch=sm_{arch}")


def _fatbin(arch):
    cubin, handle = _kernels(arch), nvfatbin.create([], 0)
    try:
        nvfatbin.add_cubin(handle, cubin, len(cubin), str(arch), "kernels")
        return fetch(nvfatbin.size, nvfatbin.get, handle)
    finally:
        nvfatbin.destroy(handle)


def _linked(arch):
    ptx, handle = compile_ir(SQUARE_ROOT_IR, f"-arch=compute_{arch}"), nvjitlink.create(1, [f"-arch=sm_{arch}"])
    try:
        nvjitlink.add_data(handle, nvjitlink.InputType.PTX, ptx, len(ptx), "from NVVM")
        nvjitlink.complete(handle)
        return fetch(nvjitlink.get_linked_cubin_size, nvjitlink.get_linked_cubin, handle)
    finally:
        nvjitlink.destroy(handle)


def _versions(arch):
    return f"NVRTC {nvrtc.nvrtcVersion()[1:]}, nvJitLink {nvjitlink.version()}, nvFatbin {nvfatbin.version()}".encode()


_MAKERS = {"kernels": _kernels, "fatbin": _fatbin, "linked": _linked, "versions": _versions}


@functools.cache
def device_code(name, arch):
    folder = os.environ.get("CUDA_BINDINGS_TEST_CODE")
    return Path(folder, f"{name}.sm_{arch}").read_bytes() if folder else _MAKERS[name](arch)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    for each_arch in sys.argv[2:] or ["90"]:
        for each_name, make in _MAKERS.items():
            (target / f"{each_name}.sm_{each_arch}").write_bytes(make(int(each_arch)))
