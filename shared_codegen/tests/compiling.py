"""Real compiler output for tests."""

from machine import ok

from cuda.bindings import nvrtc, nvvm
from cuda.pathfinder import find_bitcode_lib

ADD_ONE = 'extern "C" __global__ void add_one(int* values) { values[threadIdx.x] += 1; }'

# Calls into libdevice, so it compiles only if that was added.
SQUARE_ROOT_IR = """
target triple = "nvptx64-unknown-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
declare float @__nv_sqrtf(float)
define void @square_root(float* %value) {
  %before = load float, float* %value
  %after = call float @__nv_sqrtf(float %before)
  store float %after, float* %value
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @square_root, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"""


def fetch(size_of, get, handle):
    size = size_of(handle)
    buffer = bytearray(ok(size) if isinstance(size, tuple) else size)
    assert get(handle, buffer) in (None, (0,))
    return bytes(buffer)


def compile_cuda(source, output, *options):
    """`output` is PTX, CUBIN, LTOIR or TileIR."""
    program = ok(nvrtc.nvrtcCreateProgram(source, "test.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        assert status == 0, fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program).decode()
        return fetch(getattr(nvrtc, f"nvrtcGet{output}Size"), getattr(nvrtc, f"nvrtcGet{output}"), program)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def compile_ir(source, *options):
    with open(find_bitcode_lib("device"), "rb") as file:
        libdevice = file.read()
    program = nvvm.create_program()
    try:
        nvvm.add_module_to_program(program, source.encode(), len(source), "test.ll")
        nvvm.lazy_add_module_to_program(program, libdevice, len(libdevice), "libdevice")
        nvvm.verify_program(program, len(options), options)
        nvvm.compile_program(program, len(options), options)
        return fetch(nvvm.get_compiled_result_size, nvvm.get_compiled_result, program)
    finally:
        nvvm.destroy_program(program)
