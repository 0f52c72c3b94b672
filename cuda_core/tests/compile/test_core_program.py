import io
import threading
from concurrent.futures import ThreadPoolExecutor

import compile_support as support
import pytest
from compile_support import STORE, build, needs_headers, needs_nvrtc, needs_nvvm, options, ours_only, run_python

from cuda.bindings import nvrtc, nvvm
from cuda.core import Program
from cuda.core._utils.cuda_utils import NVRTCError
from cuda.core.typing import CompilerBackendType, ObjectCodeFormatType, PCHStatusType, SourceCodeType

pytestmark = [needs_nvrtc, pytest.mark.no_driver]


def test_life_of_a_program():
    program = Program(STORE, SourceCodeType.CXX, {"arch": "sm_80", "name": "mine"})
    assert program.backend is CompilerBackendType.NVRTC
    assert repr(program) == "<Program backend='NVRTC'>"
    assert isinstance(program.handle, nvrtc.nvrtcProgram) and int(program.handle)
    code = program.compile(ObjectCodeFormatType.CUBIN)
    assert program.pch_status is None and not program.is_closed
    program.close()
    program.close()
    assert program.is_closed and int(program.handle) == 0
    assert (code.name, code.code_type, code.code[:4]) == ("mine", "cubin", support.ELF_MAGIC)
    with pytest.raises(RuntimeError, match="closed"):
        program.compile("cubin")


def test_name_expressions():
    code = build(support.TEMPLATE, names=["ops::store<1>", b"ops::store<2>"])
    assert code.symbol_mapping == {
        "ops::store<1>": b"_ZN3ops5storeILi1EEEvPi",
        b"ops::store<2>": b"_ZN3ops5storeILi2EEEvPi",
    }


def test_errors_and_warnings_carry_the_log():
    with pytest.raises(NVRTCError, match=r'(?s)NVRTC_ERROR_COMPILATION.*mine\(1\): error.*"absent"'):
        build(support.storing("absent"), name="mine")
    assert '"unused"' in support.log_of("__global__ void idle() { int unused; }")


def test_bad_arguments():
    with pytest.raises(RuntimeError, match="code_type"):
        Program(STORE, "fortran", options())
    with pytest.raises(TypeError, match="bytes"):
        Program(STORE.encode(), "c++", options())
    with pytest.raises(ValueError, match="target_type"):
        build(STORE, "fatbin")
    with pytest.raises(ValueError, match="extra_sources"):
        build(STORE, extra_sources=[("more", "source")])


@support.needs_nvjitlink
def test_ptx_program():
    program = Program(support.PTX_STORE, "ptx", options(name="mine", std="c++17"))
    assert program.backend is CompilerBackendType.NVJITLINK and program.handle
    code = program.compile("cubin")
    assert (code.name, code.code[:4]) == ("mine", support.ELF_MAGIC)
    assert build(support.PTX_STORE, code_type="ptx", ptxas_options="-O0").code != code.code
    with pytest.warns(UserWarning, match="numba_debug"):
        Program(support.PTX_STORE, "ptx", options(numba_debug=True))


@needs_nvvm
@pytest.mark.parametrize("convert", [str, str.encode, lambda text: bytearray(text.encode())])
def test_nvvm_program(convert):
    program = Program(convert(support.IR_STORE), "nvvm", options())
    assert program.backend is CompilerBackendType.NVVM and program.handle
    assert b".entry store" in program.compile("ptx").code
    assert b".entry" not in program.compile("ltoir").code


@needs_nvvm
def test_nvvm_errors():
    with pytest.raises(nvvm.nvvmError, match="expected top-level entity"):
        build("nonsense", "ptx", code_type="nvvm")
    with pytest.raises(ValueError, match="target_type"):
        build(support.IR_STORE, "cubin", code_type="nvvm")


@pytest.mark.skipif(support.NVRTC_VERSION < (12, 8), reason="NVRTC precompiles headers from 12.8 on")
class TestPrecompiledHeaders:
    SOURCE = '#include "value.h"\n' + support.storing("Box<int>::value")

    @pytest.fixture(autouse=True)
    def header(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "value.h").write_text("template <class T> struct Box { static constexpr T value = 42; };\n")

    def compile(self, **settings):
        logs = io.StringIO()
        program = Program(self.SOURCE, "c++", options(no_cache=True, **settings))
        assert b"store" in program.compile("cubin", logs=logs).code
        return program.pch_status, logs.getvalue()

    @pytest.mark.parametrize("instantiate", [True, False])
    def test_create_and_use(self, tmp_path, instantiate):
        path, shared = str(tmp_path / "value.pch"), {"instantiate_templates_in_pch": instantiate}
        assert self.compile(create_pch=path, **shared)[0] is PCHStatusType.CREATED
        assert "using precompiled header" in self.compile(use_pch=path, **shared)[1]
        assert self.compile(use_pch=path, pch_messages=False, **shared)[1] == ""

    def test_automatic(self, tmp_path):
        (tmp_path / "kept").mkdir()
        automatic = {"pch": True, "pch_dir": str(tmp_path / "kept")}
        assert self.compile(**automatic)[0] is PCHStatusType.CREATED
        assert list((tmp_path / "kept").glob("*.pch"))
        status, log = self.compile(**automatic)
        assert status is PCHStatusType.NOT_ATTEMPTED and "using precompiled header" in log
        assert "options do not match" in self.compile(**automatic, define_macro="OTHER", pch_verbose=True)[1]

    @ours_only
    def test_a_heap_that_is_too_small_grows(self):
        script = """if True:
            import sys
            from cuda.bindings import nvrtc
            from cuda.core import Program
            nvrtc.nvrtcSetPCHHeapSize(4096)
            program = Program(sys.argv[1], "c++", {"arch": "sm_80", "create_pch": "value.pch"})
            program.compile("cubin")
            print(program.pch_status, nvrtc.nvrtcGetPCHHeapSize()[1] > 4096)
        """
        assert run_python(script, self.SOURCE) == "created True"


@ours_only
class TestJustWorks:
    def test_every_target_with_no_driver(self):
        with Program(support.TEMPLATE, "c++", options()) as program:
            assert b".entry _ZN3ops5storeILi1EEEvPi" in program.compile("ptx", ["ops::store<1>"]).code
            assert b"_ZN3ops5storeILi2EEEvPi" in program.compile("cubin", ["ops::store<2>"]).code
            assert program.compile("ltoir").code
        assert program.is_closed

    def test_the_target_outranks_the_lto_option(self):
        assert b".entry store" in build(support.CALLER, "ptx", link_time_optimization=True).code

    @needs_headers
    def test_toolkit_and_cccl_headers(self):
        headers = "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\n#include <mma.h>\n"
        assert b"store" in build(headers + support.storing("sizeof(__half) + sizeof(cuda::std::int8_t)")).code

    def test_the_users_headers_come_first(self, tmp_path):
        (tmp_path / "cuda_fp16.h").write_text("#define MINE 42\n")
        assert build("#include <cuda_fp16.h>\n" + support.storing("MINE"), "ptx", include_path=tmp_path).code.count(
            b"42;"
        )

    def test_with_no_toolkit(self, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setattr("cuda.core._compile.toolchain.header_folders", list)
        source = "#include <cuda_fp16.h>\n" + STORE
        if support.NVRTC_VERSION >= (13, 3):
            assert b"store" in build(source).code
        else:
            with pytest.raises(NVRTCError, match="pip install"):
                build(source)
            with pytest.raises(RuntimeError, match=r"needs NVRTC 13\.3"):
                build(source, use_bundled_headers=True)

    @pytest.mark.parametrize(
        ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\r\n")]
    )
    def test_files_as_editors_save_them(self, tmp_path, encoding, newline):
        files = {
            "main.cu": '// Größe\n#include "parts/a.h"\n#include "parts/b.h"\n' + support.storing("A + b"),
            "parts/a.h": '#pragma once\n#include "b.h"\n#define A \\\n 40\n',
            "parts/b.h": '#pragma once\n#include "c.h"\nconstexpr int b = C;\n',
            "parts/c.h": "#define C 2\n",
        }
        folder = tmp_path / "my kernëls"
        (folder / "parts").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding=encoding, newline=newline)
        assert b" 42;" in build(folder / "main.cu", "ptx").code

    def test_text_that_was_read_with_its_mark(self):
        assert build("\ufeff" + STORE).code == build(STORE).code

    def test_errors_name_the_file(self, tmp_path):
        (tmp_path / "bad.cu").write_text("\n\nnonsense")
        with pytest.raises(NVRTCError) as caught:
            build(tmp_path / "bad.cu")
        assert f"{tmp_path / 'bad.cu'}(3)" in caught.value.log

    @pytest.mark.parametrize(
        ("arguments", "error", "message"),
        [
            ({"source": "int a;\n\0int b;"}, ValueError, "NUL character on line 2"),
            ({"source": "kernel.cu"}, NVRTCError, "pathlib.Path"),
            ({"arch": "compute_80"}, ValueError, "gives no cubin"),
            ({"names": "store"}, TypeError, "name_expressions must be a list"),
            ({"names": [3]}, TypeError, "name_expressions must hold"),
            ({"logs": "log.txt"}, TypeError, "logs"),
            ({"cache": "folder"}, TypeError, "cache"),
        ],
    )
    def test_mistakes_are_explained(self, arguments, error, message):
        with pytest.raises(error, match=message):
            build(**{"source": STORE, **arguments})

    def test_options_are_fixed_at_construction(self):
        given = options(define_macro=[("VALUE", "42")])
        program = Program(support.storing("VALUE"), "c++", given)
        given.define_macro.clear()
        assert b" 42;" in program.compile("ptx").code

    def test_threads_share_a_program(self):
        program, start = Program(support.TEMPLATE, "c++", options()), threading.Barrier(4)

        def instantiate(number):
            start.wait()
            return program.compile("ptx", [f"ops::store<{number}>"]).code

        with ThreadPoolExecutor(4) as pool:
            for number, ptx in enumerate(pool.map(instantiate, range(4))):
                assert ptx.count(b".entry") == 1 and b"storeILi%dE" % number in ptx

    def test_fork_and_exit_with_live_objects(self):
        script = """if True:
            import os, warnings
            from cuda.core import Program
            program = Program("", "c++", {"arch": "sm_80"})
            program.compile("cubin")
            warnings.simplefilter("ignore")
            if os.fork():
                print(os.wait()[1])
            else:
                del program
        """
        assert run_python(script) == "0"
