import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from compile_support import STORE, build, needs_nvrtc, ours_only

from cuda.core import ObjectCode


@pytest.mark.parametrize("kind", ["cubin", "ptx", "ltoir", "fatbin", "object", "library"])
@pytest.mark.parametrize("module", [b"code", "some/file"])
def test_constructors_and_pickling(kind, module):
    made = getattr(ObjectCode, f"from_{kind}")(module, name="mine", symbol_mapping={"a": "b"})
    for code in made, pickle.loads(pickle.dumps(made)):
        assert (code.code, code.code_type, code.name, code.symbol_mapping) == (module, kind, "mine", {"a": "b"})


def test_defaults():
    code = ObjectCode.from_cubin(Path("file.cubin"))
    code.symbol_mapping["a"] = "b"
    assert (code.code, code.name, code.symbol_mapping) == ("file.cubin", "", {})
    with pytest.raises(RuntimeError, match="directly"):
        ObjectCode()


def test_it_is_pickled_under_the_name_that_numbas_caches_hold():
    stored = b"\x80\x04ccuda.core._module\nObjectCode._reduce_helper\n(Vfile.ptx\nVptx\nVmine\n(dtR."
    code = pickle.loads(stored)
    assert (code.code, code.code_type, code.name) == ("file.ptx", "ptx", "mine")
    assert b"cuda.core._module" in pickle.dumps(code, 4)


def test_cloudpickle_can_find_the_function_by_name(run_python):
    program = """
        import sys
        from cuda.core import ObjectCode
        print(ObjectCode.from_ptx(b"code").__reduce__()[0].__module__ in sys.modules)
    """
    assert run_python(program) == "True"


@ours_only
def test_mistakes_are_caught_before_the_driver(tmp_path):
    with pytest.raises(TypeError, match="module must be"):
        ObjectCode.from_cubin(3)
    with pytest.raises(RuntimeError, match="Linker"):
        ObjectCode.from_ltoir(b"code").get_kernel("store")
    with pytest.raises(FileNotFoundError, match=r"absent\.cubin"):
        ObjectCode.from_cubin(tmp_path / "absent.cubin").get_kernel("store")
    with pytest.raises(FileNotFoundError, match="pass it as bytes"):
        ObjectCode.from_ptx(".version 8.0\n.target sm_80").get_kernel("store")


@ours_only
@needs_nvrtc
@pytest.mark.parametrize("end", [0, 20, 500, -1])
def test_a_truncated_cubin_never_reaches_the_driver(end):
    with pytest.raises(ValueError, match="cut short"):
        ObjectCode.from_cubin(build(STORE).code[:end]).get_kernel("store")


@pytest.mark.ours_only
@pytest.mark.skipif(sys.platform != "linux", reason="the fake is a Linux library")
def test_code_is_unloaded_unless_its_handle_was_taken(tmp_path, run_python):
    fake = """
        int unloads;
        int cuInit(void) { return 0; }
        int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
        int cuThreadExchangeStreamCaptureMode(void) { return 0; }
        int cuLibraryLoadData(long *library) { *library = 16; return 0; }
        int cuLibraryGetModule(long *module) { *module = 32; return 0; }
        int cuLibraryGetKernel(long *kernel) { *kernel = 48; return 0; }
        int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, long kernel) { *blocks = kernel - 41; return 0; }
        int cuLibraryUnload(void) { unloads++; return 0; }
    """
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libcuda.so.1", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=fake, text=True, check=True)
    program = """
        import ctypes
        from cuda.core import ObjectCode

        unloads = ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), "unloads")
        ObjectCode.from_ptx(b".version 7.0").handle
        ObjectCode.from_ptx(b".version 7.0").get_module()
        ObjectCode.from_ptx(b".version 7.0").get_kernel("k").handle
        print(unloads.value)
        print(ObjectCode.from_ptx(b".version 7.0").get_kernel("k").occupancy.max_active_blocks_per_multiprocessor(1, 0))
        print(unloads.value)
    """
    assert run_python(program, LD_LIBRARY_PATH=str(tmp_path)).split() == ["0", "7", "1"]
