"""Compile NVVM IR, link it for two GPUs, and bundle the results. It needs no GPU."""

from collections.abc import Callable
from pathlib import Path

from cuda.bindings import nvfatbin, nvjitlink, nvvm
from cuda.pathfinder import find_bitcode_lib

IR = b"""
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
declare float @__nv_expf(float)
define void @exponential(float* %value) {
  %before = load float, float* %value
  %after = call float @__nv_expf(float %before)
  store float %after, float* %value
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @exponential, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"""


# start: read
def read(size_of: Callable[[int], int], get: Callable[[int, bytearray], None], handle: int) -> bytes:
    output = bytearray(size_of(handle))
    get(handle, output)
    return bytes(output)
    # end: read


def compile_ir(ir: bytes) -> bytes:
    # start: nvvm
    libdevice = Path(find_bitcode_lib("device")).read_bytes()
    program = nvvm.create_program()
    try:
        nvvm.add_module_to_program(program, ir, len(ir), "exponential.ll")
        nvvm.lazy_add_module_to_program(program, libdevice, len(libdevice), "libdevice")
        nvvm.compile_program(program, 1, ["-arch=compute_80"])
        return read(nvvm.get_compiled_result_size, nvvm.get_compiled_result, program)
    except nvvm.nvvmError as error:
        error.add_note(read(nvvm.get_program_log_size, nvvm.get_program_log, program).decode())
        raise
    finally:
        nvvm.destroy_program(program)
    # end: nvvm


def link(ptx: bytes, arch: str) -> bytes:
    # start: nvjitlink
    linker = nvjitlink.create(1, [f"-arch=sm_{arch}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "exponential.ptx")
        nvjitlink.complete(linker)
        return read(nvjitlink.get_linked_cubin_size, nvjitlink.get_linked_cubin, linker)
    except nvjitlink.nvJitLinkError as error:
        error.add_note(read(nvjitlink.get_error_log_size, nvjitlink.get_error_log, linker).decode())
        raise
    finally:
        nvjitlink.destroy(linker)
    # end: nvjitlink


def bundle(cubins: dict[str, bytes], ptx: bytes) -> bytes:
    # start: nvfatbin
    fatbin = nvfatbin.create(["-compress=false"], 1)
    try:
        for arch, cubin in cubins.items():
            nvfatbin.add_cubin(fatbin, cubin, len(cubin), arch, "exponential")
        nvfatbin.add_ptx(fatbin, ptx, len(ptx), "80", "exponential", "")
        return read(nvfatbin.size, nvfatbin.get, fatbin)
    finally:
        nvfatbin.destroy(fatbin)
    # end: nvfatbin


def main() -> None:
    ptx = compile_ir(IR)
    cubins = {arch: link(ptx, arch) for arch in ("80", "90")}
    fatbin = bundle(cubins, ptx)
    assert b".entry exponential" in fatbin and all(cubin in fatbin for cubin in cubins.values())
    print(f"A fatbin of {len(fatbin)} bytes holds PTX, and cubins for sm_80 and sm_90.")


if __name__ == "__main__":
    main()
