import dataclasses
import subprocess

import compile_support as support
import pytest
from compile_support import ARCH, CALLEE, CALLER, ELF_MAGIC, NVJITLINK_VERSION, build, ours_only

from cuda import pathfinder
from cuda.bindings import nvfatbin, nvjitlink
from cuda.core import CUDAError, Linker, LinkerOptions, ObjectCode
from cuda.core.typing import CompilerBackendType

pytestmark = [support.needs_nvrtc, support.needs_nvjitlink, pytest.mark.no_driver]

SOURCE = """
__device__ int spare_variable, kept_variable;
extern "C" __global__ void spare() {}
extern "C" __global__ void math(volatile float *x) {
    float kept[48];
    for (int i = 0; i < 48; i++) kept[i] = x[i];
    for (int i = 0; i < 48; i++) x[i] = kept[47 - i];
    x[0] = sqrtf(x[1]) / x[2] * x[3] + x[4];
}"""
# (value, other options)
CHANGES_THE_CODE = {
    "arch": ("sm_90", {}),
    "max_register_count": (24, {}),
    "optimization_level": (0, {}),
    "debug": (True, {}),
    "lineinfo": (True, {}),
    "ftz": (True, {}),
    "prec_div": (False, {}),
    "fma": (False, {}),
    "kernels_used": (["math"], {}),
    "optimize_unused_variables": (True, {}),
    "variables_used": ("kept_variable", {"optimize_unused_variables": True}),
    "ptxas_options": (["-O0", "-v"], {}),
}
CHANGES_THE_LOG = ["time", "verbose"]
# NVRTC has settled the kind of square root by the time that it makes LTO-IR.
IS_ACCEPTED = {"prec_sqrt": False, "split_compile": 0, "split_compile_extended": 2, "no_cache": True}
HAS_ITS_OWN_TEST = ["name", "link_time_optimization", "ptx", "numba_debug", "incremental"]


def linker_of(*codes, **settings):
    return Linker(*codes, options=LinkerOptions(**{"arch": ARCH, **settings}))


def relocatable(source):
    return build(source, relocatable_device_code=True)


def ltoir(source):
    return build(source, "ltoir", link_time_optimization=True)


@pytest.fixture(scope="module")
def optimize():
    code = ltoir(SOURCE)
    return lambda **settings: linker_of(code, link_time_optimization=True, **settings)


def test_every_linker_option_is_tested():
    tested = {*CHANGES_THE_CODE, *CHANGES_THE_LOG, *IS_ACCEPTED, *HAS_ITS_OWN_TEST}
    assert tested == {field.name for field in dataclasses.fields(LinkerOptions)}


@pytest.mark.parametrize("name", CHANGES_THE_CODE)
def test_option_changes_the_code(optimize, name):
    value, others = CHANGES_THE_CODE[name]
    assert optimize(**others, **{name: value}).link("cubin").code != optimize(**others).link("cubin").code


@pytest.mark.parametrize("name", CHANGES_THE_LOG)
def test_option_changes_the_log(optimize, name):
    quiet, chatty = optimize(no_cache=True), optimize(no_cache=True, **{name: True})
    quiet.link("cubin")
    chatty.link("cubin")
    assert len(chatty.get_info_log()) > len(quiet.get_info_log())


@pytest.mark.parametrize("name", IS_ACCEPTED)
def test_option_is_accepted(optimize, name):
    _, flag = LinkerOptions(arch=ARCH, **{name: IS_ACCEPTED[name]}).as_bytes()
    assert flag.partition(b"=")[0] == f"-{name.replace('_', '-')}".encode()
    assert b"math" in optimize(**{name: IS_ACCEPTED[name]}).link("cubin").code


def test_numba_debug_is_deprecated():
    with pytest.warns(DeprecationWarning, match="numba_debug"):
        assert LinkerOptions(arch=ARCH, numba_debug=True).as_bytes() == [b"-arch=sm_80"]


def test_life_of_a_linker():
    assert Linker.which_backend() is CompilerBackendType.NVJITLINK
    linker = linker_of(relocatable(CALLER), ObjectCode.from_ptx(support.PTX_CALLEE.encode()), name="joined")
    assert linker.handle and not linker.is_closed
    code = linker.link("cubin")
    linker.close()
    linker.close()
    assert (linker.is_closed, linker.handle, linker.get_error_log()) == (True, 0, "")
    assert (code.name, code.code_type, code.code[:4]) == ("joined", "cubin", ELF_MAGIC)
    with pytest.raises(RuntimeError, match="closed"):
        linker.link("cubin")


def test_lto_inlines_across_inputs():
    ptx = linker_of(ltoir(CALLER), ltoir(CALLEE), link_time_optimization=True, ptx=True).link("ptx")
    assert b" 42;" in ptx.code and b"call" not in ptx.code


@pytest.mark.skipif(NVJITLINK_VERSION < (13, 3), reason="nvJitLink links in steps from 13.3 on")
def test_linking_in_steps():
    partial = linker_of(relocatable(CALLER), incremental=True).link("cubin")
    assert b"answer" in linker_of(partial, relocatable(CALLEE)).link("cubin").code
    merged = linker_of(ltoir(CALLER), link_time_optimization=True, incremental=True).link("ltoir")
    assert b" 42;" in linker_of(merged, ltoir(CALLEE), link_time_optimization=True, ptx=True).link("ptx").code


def test_fatbin_from_a_file(tmp_path):
    cubin, handle = relocatable(CALLEE).code, nvfatbin.create([], 0)
    nvfatbin.add_cubin(handle, cubin, len(cubin), "80", "callee")
    fatbin = bytearray(nvfatbin.size(handle))
    nvfatbin.get(handle, fatbin)
    nvfatbin.destroy(handle)
    (tmp_path / "my callee.fatbin").write_bytes(fatbin)
    assert (
        b"answer"
        in linker_of(relocatable(CALLER), ObjectCode.from_fatbin(tmp_path / "my callee.fatbin")).link("cubin").code
    )


def test_host_object_and_library(tmp_path):
    """The toolkit's device runtime is an archive of host objects with device code in them."""
    try:
        archive = pathfinder.find_static_lib("cudadevrt")
    except pathfinder.StaticLibNotFoundError:
        pytest.skip("libcudadevrt.a is not installed")
    subprocess.run(["ar", "x", archive], cwd=tmp_path, check=True)
    caller = relocatable(support.storing("cudaGetLastError()"))
    with pytest.raises(nvjitlink.nvJitLinkError, match="GetLastError"):
        linker_of(caller).link("cubin")
    for runtime in ObjectCode.from_library(archive), ObjectCode.from_object(next(tmp_path.glob("*.o")).read_bytes()):
        assert linker_of(caller, runtime).link("cubin").code.startswith(ELF_MAGIC)


def test_errors():
    linker = linker_of(relocatable(CALLER))
    with pytest.raises(nvjitlink.nvJitLinkError, match="Undefined reference to 'answer'"):
        linker.link("cubin")
    assert "answer" in linker.get_error_log()
    with pytest.raises(ValueError, match="target"):
        linker.link("fatbin")
    with pytest.raises(ValueError, match="link_time_optimization"):
        linker.link("ltoir")
    with pytest.raises(ValueError, match="At least one"):
        Linker()
    with pytest.raises(TypeError, match="ObjectCode"):
        linker_of(b"code")


@ours_only
def test_linking_twice_gives_the_same_outcome():
    with linker_of(relocatable(support.STORE)) as linker:
        assert linker.link("cubin").code == linker.link("cubin").code
    with linker_of(relocatable(CALLER)) as linker:
        for _ in range(2):
            with pytest.raises(nvjitlink.nvJitLinkError, match="answer"):
                linker.link("cubin")
    assert linker.is_closed and "answer" in linker.get_error_log()


@ours_only
def test_a_finalizer_can_read_the_log_at_exit(run_python):
    source = f"""
        import os
        from cuda.core import CUDAError, Linker, LinkerOptions, Program

        class Reporter:
            def __del__(self, write=os.write):
                write(1, b"read" + self.linker.get_error_log().encode())

        reporter = Reporter()
        code = Program("__global__ void idle() {{}}", "c++", {{"arch": "{ARCH}"}}).compile("ptx")
        reporter.linker = Linker(code, options=LinkerOptions(arch="{ARCH}"))
    """
    assert run_python(source) == "read"


@ours_only
def test_false_is_off():
    assert LinkerOptions(arch=ARCH, time=False, optimize_unused_variables=False).as_bytes() == [b"-arch=sm_80"]


@ours_only
def test_an_old_nvjitlink_is_named(monkeypatch):
    monkeypatch.setattr("cuda.core._compile.link_backends._known_version", [(12, 9)])
    with pytest.raises(RuntimeError, match=r"13\.2 or newer, but 12\.9"):
        linker_of(relocatable(CALLER), incremental=True)


@ours_only
def test_the_driver_refuses_what_it_cannot_do(monkeypatch):
    monkeypatch.setattr("cuda.core._compile.link_backends._known_version", [None])
    assert Linker.which_backend() is CompilerBackendType.DRIVER
    with pytest.raises(ValueError, match=r"ptxas_options.*pip install"):
        linker_of(relocatable(CALLER), ptxas_options="-v")


@ours_only
@pytest.mark.simulated
@pytest.mark.parametrize("arch", ["sm_90", "sm_90a", "sm_100f"])
def test_the_drivers_linker_knows_each_kind_of_arch(monkeypatch, device, arch):
    """The simulated driver has no linker, so its refusal shows that the options reached it."""
    monkeypatch.setattr("cuda.core._compile.link_backends._known_version", [None])
    with pytest.raises(CUDAError, match="CUDA_ERROR_NOT_SUPPORTED"):
        linker_of(relocatable(CALLER), arch=arch, no_cache=True)


@ours_only
def test_the_log_follows_calls_through_the_handle():
    code = build(CALLEE, "cubin", relocatable_device_code=True)
    linker, nonsense = Linker(code, options=LinkerOptions(arch=ARCH)), b".version 7.0\n.target sm_80\nnonsense\0"
    assert linker.get_error_log() == ""
    with pytest.raises(nvjitlink.nvJitLinkError):
        nvjitlink.add_data(linker.handle, nvjitlink.InputType.PTX, nonsense, len(nonsense), "bad")
    linker.close()
    assert "bad" in linker.get_error_log()


@ours_only
def test_a_copy_of_options_has_a_none_and_a_property_of_a_subclass():
    class Timed(LinkerOptions):
        time = property(lambda self: True)

    assert LinkerOptions(name=None).__replace__().name is None
    assert b"-time" in Timed(arch=ARCH).as_bytes()
