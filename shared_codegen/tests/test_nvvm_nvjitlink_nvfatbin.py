"""Against the real libraries, with inputs that the real compilers make."""

import ctypes
import os
import pickle
import subprocess

import pytest
from compiling import ADD_ONE, SQUARE_ROOT_IR, compile_cuda, compile_ir, fetch
from machine import EMULATOR, MAJOR

from cuda.bindings import nvfatbin, nvjitlink, nvvm
from cuda.bindings._internal.utils import FunctionNotFoundError
from cuda.pathfinder import find_nvidia_binary_utility, find_nvidia_header_directory

CALLER = 'extern __device__ int twice(int); extern "C" __global__ void caller(int* v) { *v = twice(*v); }'
CALLEE = "__device__ int twice(int value) { return 2 * value; }"
FATBIN_MAGIC = bytes.fromhex("50ed55ba")


def test_nvvm_compiles_with_libdevice():
    ptx = compile_ir(SQUARE_ROOT_IR, "-arch=compute_80")
    assert b".entry square_root" in ptx and b"sqrt.rn.f32" in ptx
    assert nvvm.ir_version()[0] == 2


def test_nvvm_raises_and_keeps_a_log():
    program = nvvm.create_program()
    nvvm.add_module_to_program(program, b"not IR", 6, "broken.ll")
    with pytest.raises(nvvm.nvvmError, match=r"ERROR_\w+ \(\d+\)") as raised:
        nvvm.verify_program(program, 0, [])
    assert raised.value.status in (nvvm.Result.ERROR_INVALID_IR, nvvm.Result.ERROR_COMPILATION)
    assert b"broken.ll" in fetch(nvvm.get_program_log_size, nvvm.get_program_log, program)
    with pytest.raises(ValueError, match="buffer: holds 2 bytes"):
        nvvm.get_program_log(program, bytearray(2))
    with pytest.raises(ValueError, match="buffer: the call writes to it, but this bytes is read-only"):
        nvvm.get_program_log(program, b" " * 1000)
    with pytest.raises(ValueError, match="buffer: holds 6 bytes, but the call needs 7"):
        nvvm.add_module_to_program(program, b"not IR", 7, None)
    assert nvvm.destroy_program(program) is None


def test_errors_survive_pickle_and_unknown_statuses():
    again = pickle.loads(pickle.dumps(nvvm.nvvmError(1)))
    assert (type(again), again.status, str(again)) == (nvvm.nvvmError, 1, "ERROR_OUT_OF_MEMORY (1)")
    assert str(nvjitlink.nvJitLinkError(999)) == "UNKNOWN (999)"
    assert nvvm.get_error_string(1) == "NVVM_ERROR_OUT_OF_MEMORY"


@pytest.fixture
def link():
    handles = []

    def create(*options):
        handles.append(nvjitlink.create(len(options), options))
        return handles[-1]

    yield create
    for handle in handles:
        nvjitlink.destroy(handle)


@pytest.mark.parametrize(
    ("kind", "options", "link_options"),
    [("PTX", ["-arch=compute_80"], []), ("CUBIN", ["-arch=sm_80"], []), ("LTOIR", ["-arch=sm_80", "-dlto"], ["-lto"])],
)
def test_nvjitlink_links(link, tmp_path, kind, options, link_options):
    caller, callee = (compile_cuda(source, kind, "-rdc=true", *options) for source in (CALLER, CALLEE))
    path = tmp_path / "a callee"
    path.write_bytes(callee)
    handle = link("-arch=sm_80", "-verbose", *link_options)
    nvjitlink.add_data(handle, nvjitlink.InputType[kind], caller, len(caller), "caller")
    nvjitlink.add_file(handle, nvjitlink.InputType[kind], path)
    nvjitlink.complete(handle)
    cubin = fetch(nvjitlink.get_linked_cubin_size, nvjitlink.get_linked_cubin, handle)
    assert cubin.startswith(b"\x7fELF") and b"caller" in cubin
    assert b"registers" in fetch(nvjitlink.get_info_log_size, nvjitlink.get_info_log, handle)


def test_nvjitlink_gives_ptx_from_lto(link):
    code, handle = compile_cuda(ADD_ONE, "LTOIR", "-arch=sm_80", "-dlto"), link("-arch=sm_80", "-lto", "-ptx")
    nvjitlink.add_data(handle, nvjitlink.InputType.LTOIR, code, len(code), None)
    nvjitlink.complete(handle)
    assert b".entry add_one" in fetch(nvjitlink.get_linked_ptx_size, nvjitlink.get_linked_ptx, handle)


def test_options_may_be_addresses(link):
    option = ctypes.create_string_buffer(b"-arch=sm_80")
    assert link(ctypes.addressof(option))


def test_nvjitlink_raises_and_keeps_a_log(link):
    assert nvjitlink.version()[0] == MAJOR
    with pytest.raises(nvjitlink.nvJitLinkError, match="ERROR_UNRECOGNIZED_OPTION"):
        link("-no-such-option")
    code, handle = compile_cuda(CALLER, "PTX", "-rdc=true", "-arch=compute_80"), link("-arch=sm_80")
    nvjitlink.add_data(handle, nvjitlink.InputType.PTX, code, len(code), "caller")
    with pytest.raises(nvjitlink.nvJitLinkError):
        nvjitlink.complete(handle)
    assert b"twice" in fetch(nvjitlink.get_error_log_size, nvjitlink.get_error_log, handle)


@pytest.mark.parametrize("from_file", [False, True])
def test_nvjitlink_names_an_input_after_the_name_has_changed(link, tmp_path, from_file):
    code, handle = compile_cuda(CALLER, "CUBIN", "-rdc=true", "-arch=sm_80"), link("-arch=sm_80")
    path = tmp_path / "the-caller"
    path.write_bytes(code)
    name = bytes(path)
    if from_file:
        nvjitlink.add_file(handle, nvjitlink.InputType.CUBIN, name)
    else:
        nvjitlink.add_data(handle, nvjitlink.InputType.CUBIN, code, len(code), name)
    ctypes.memset(name, ord("x"), len(name))  # As the next owner of its memory would.
    with pytest.raises(nvjitlink.nvJitLinkError):
        nvjitlink.complete(handle)
    assert b"the-caller" in fetch(nvjitlink.get_error_log_size, nvjitlink.get_error_log, handle)


@pytest.fixture
def fatbin():
    handle = nvfatbin.create(["-compress=false"], 1)
    yield handle
    nvfatbin.destroy(handle)


def contents(handle):
    data = fetch(nvfatbin.size, nvfatbin.get, handle)
    assert data.startswith(FATBIN_MAGIC)
    return data


def test_nvfatbin_holds_ptx_cubin_and_lto_ir(fatbin):
    ptx, cubin = compile_cuda(ADD_ONE, "PTX", "-arch=compute_80"), compile_cuda(ADD_ONE, "CUBIN", "-arch=sm_80")
    lto_ir = compile_cuda(ADD_ONE, "LTOIR", "-arch=sm_80", "-dlto")
    nvfatbin.add_ptx(fatbin, ptx, len(ptx), "80", "from ptx", "")
    nvfatbin.add_cubin(fatbin, cubin, len(cubin), "80", "from cubin")
    nvfatbin.add_ltoir(fatbin, lto_ir, len(lto_ir), "80", "from lto", "")
    data = contents(fatbin)
    assert cubin in data and all(part in data for part in (b".entry add_one", b"from ptx", b"from lto"))


def test_nvfatbin_raises(fatbin):
    assert nvfatbin.version()[0] == MAJOR
    cubin = compile_cuda(ADD_ONE, "CUBIN", "-arch=sm_80")
    with pytest.raises(nvfatbin.nvFatbinError, match="ERROR_ELF_ARCH_MISMATCH") as raised:
        nvfatbin.add_cubin(fatbin, cubin, len(cubin), "90", "wrong")
    assert "arch" in nvfatbin.get_error_string(raised.value.status)
    with pytest.raises(ValueError, match="code: holds"):
        nvfatbin.add_cubin(fatbin, cubin, len(cubin) + 1, "80", "short")
    with pytest.raises(ValueError, match="options: holds 0 items, but the call needs 1"):
        nvfatbin.create([], 1)


def test_nvfatbin_judges_an_index(fatbin):
    """NVIDIA offers no way to make a valid one."""
    with pytest.raises(nvfatbin.nvFatbinError, match="ERROR_INVALID_INDEX"):
        nvfatbin.add_index(fatbin, b"not an index", 12, "index")
    with pytest.raises(nvfatbin.nvFatbinError, match="ERROR_EMPTY_INPUT"):
        nvfatbin.add_index(fatbin, b"not an index", 0, "index")


@pytest.mark.skipif(MAJOR < 13, reason="CUDA 12's wheels have no nvcc")
@pytest.mark.skipif(bool(EMULATOR), reason="the programs that nvcc starts would not be emulated")
def test_nvfatbin_takes_a_relocatable_object(fatbin, tmp_path):
    (tmp_path / "kernel.cu").write_text(ADD_ONE)
    command = [find_nvidia_binary_utility("nvcc"), "-arch=sm_80", "-dc", "--no-compress", "kernel.cu"]
    # nvcc crashes with a sanitizer preloaded.
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"LD_PRELOAD": ""}, check=True)
    code = (tmp_path / "kernel.o").read_bytes()
    nvfatbin.add_reloc(fatbin, code, len(code))
    assert b"add_one" in contents(fatbin)


@pytest.mark.skipif(MAJOR < 13, reason="Tile IR came with CUDA 13.1")
def test_nvfatbin_takes_tile_ir(fatbin):
    source = '#include <cuda_tile.h>\nextern "C" __tile_global__ void tiled(int* values) { *values = 1; }'
    include = f"-I{find_nvidia_header_directory('cudart')}"
    code = compile_cuda(source, "TileIR", "-arch=sm_100", "-std=c++20", "-enable-tile", include)
    nvfatbin.add_tile_ir(fatbin, code, len(code), "from tiles", "")
    assert b"from tiles" in contents(fatbin)


@pytest.mark.skipif(MAJOR >= 13, reason="this library has the function")
def test_a_function_that_the_library_lacks_raises_at_the_call(fatbin):
    with pytest.raises(FunctionNotFoundError, match=r"nvFatbinAddTileIR .*\(12\.9\)"):
        nvfatbin.add_tile_ir(fatbin, b"", 0, "", "")
