"""What was compiled, linked and cached is loaded and run."""

import ctypes
import pickle

import compile_support as support
import pytest
from compile_support import build, needs_headers, needs_nvjitlink, needs_nvrtc, needs_nvvm, ours_only

import cuda.core
from cuda.bindings import driver
from cuda.core import Linker, LinkerOptions, ObjectCode, Program
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.utils import FileStreamProgramCache

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def device(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "default cache"))
    device = cuda.core.Device()
    device.set_current()
    return device


@pytest.fixture
def arch(device):
    return f"sm_{device.arch}"


@pytest.fixture
def driver_linker(monkeypatch):
    monkeypatch.setattr("cuda.core._compile.link_backends._known_version", [None])


def stored_by(kernel):
    stream = cuda.core.Device().create_stream()
    buffer = cuda.core.LegacyPinnedMemoryResource().allocate(4, stream=stream)
    cell = ctypes.c_int.from_address(int(buffer.handle))
    cell.value = -1
    cuda.core.launch(stream, cuda.core.LaunchConfig(grid=1, block=1), kernel, buffer)
    stream.sync()
    return cell.value


def ptx(source):
    return ObjectCode.from_ptx(source.encode())


@needs_nvrtc
def test_default_arch_is_the_devices(arch):
    assert cuda.core.ProgramOptions().arch == arch
    assert stored_by(Program(support.STORE, "c++").compile("cubin").get_kernel("store")) == 42


@needs_nvrtc
def test_name_expressions_survive_pickling(arch):
    code = build(support.TEMPLATE, names=["ops::store<3>", "ops::store<4>"], arch=arch)
    assert stored_by(code.get_kernel("ops::store<3>")) == 3
    assert stored_by(pickle.loads(pickle.dumps(code)).get_kernel("ops::store<4>")) == 4


@needs_nvrtc
def test_cubin_from_a_file(arch, tmp_path):
    path = tmp_path / "my kernel.cubin"
    path.write_bytes(build(support.STORE, arch=arch).code)
    assert stored_by(ObjectCode.from_cubin(str(path)).get_kernel("store")) == 42


def test_ptx_is_loaded_by_the_driver():
    code = ptx(support.PTX_STORE)
    assert stored_by(code.get_kernel("store")) == 42
    assert isinstance(code.handle, driver.CUlibrary)
    assert driver.cuModuleGetFunction(code.get_module(), b"store")[0] == driver.CUresult.CUDA_SUCCESS
    with pytest.raises(CUDAError, match="CUDA_ERROR_NOT_FOUND"):
        code.get_kernel("absent")


@ours_only
def test_ptx_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "store.ptx"
    path.write_text(support.PTX_STORE, encoding="utf-8-sig", newline="\r\n")
    assert stored_by(ObjectCode.from_ptx(path).get_kernel("store")) == 42
    assert stored_by(cuda.core.compile_kernel(path, "store")) == 42


@needs_nvrtc
@needs_nvjitlink
@pytest.mark.parametrize("target", ["cubin", "ltoir"])
def test_linked_code(arch, target):
    lto = {"link_time_optimization": True} if target == "ltoir" else {}
    parts = [
        build(source, target, arch=arch, relocatable_device_code=True, **lto)
        for source in (support.CALLER, support.CALLEE)
    ]
    linker = Linker(*parts, options=LinkerOptions(**lto))
    code = linker.link("cubin")
    linker.close()
    assert stored_by(code.get_kernel("store")) == 42


@needs_nvrtc
def test_cached_code(arch, tmp_path):
    for _ in range(2):
        code = build(support.STORE, arch=arch, cache=FileStreamProgramCache(tmp_path / "cache"))
        assert stored_by(code.get_kernel("store")) == 42


@ours_only
@pytest.mark.usefixtures("driver_linker")
class TestDriverLinker:
    @pytest.mark.parametrize(
        "settings",
        [{}, {"max_register_count": 32, "optimization_level": 3, "lineinfo": True, "no_cache": True}, {"debug": True}],
    )
    def test_links(self, arch, settings):
        assert Linker.which_backend() == "driver"
        options = LinkerOptions(arch=arch if settings else None, **settings)
        with Linker(ptx(support.PTX_CALLER), ptx(support.PTX_CALLEE), options=options) as linker:
            assert isinstance(linker.handle, driver.CUlinkState)
            code = linker.link("cubin")
        assert stored_by(code.get_kernel("store")) == 42

    def test_logs(self):
        linker = Linker(ptx(support.PTX_STORE), options=LinkerOptions(verbose=True, no_cache=True))
        linker.link("cubin")
        assert "store" in linker.get_info_log()
        with pytest.raises(CUDAError, match="answer"):
            Linker(ptx(support.PTX_CALLER)).link("cubin")

    def test_compiles_and_caches_ptx_programs(self):
        assert [stored_by(cuda.core.compile_kernel(support.PTX_STORE, "store", code_type="ptx")) for _ in "12"] == [
            42
        ] * 2
        assert len(FileStreamProgramCache()) == 1


@ours_only
class TestCompileKernel:
    @needs_nvrtc
    def test_follows_a_changed_header(self, tmp_path):
        source = tmp_path / "store.cu"
        source.write_text('#include "value.h"\n__global__ void store(int *out) { *out = VALUE; }')
        for value in (1, 2, 1):
            (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
            assert stored_by(cuda.core.compile_kernel(source, "store")) == value
        assert len(FileStreamProgramCache()) == 4  # The code and the types of each.

    @needs_nvrtc
    def test_template(self):
        assert [stored_by(cuda.core.compile_kernel(support.TEMPLATE, "ops::store<7>")) for _ in "12"] == [7, 7]

    @needs_nvrtc
    @needs_headers
    def test_toolkit_headers(self):
        source = "#include <cuda_fp16.h>\n" + support.storing("__half2int_rn(__float2half(6.0f))")
        assert stored_by(cuda.core.compile_kernel(source, "store")) == 6

    @needs_nvvm
    def test_nvvm_ir(self):
        options = {"extra_sources": [("callee", support.IR_CALLEE)]}
        assert stored_by(cuda.core.compile_kernel(support.IR_CALLER, "store", options, code_type="nvvm")) == 42
