"""Against the real NVRTC."""

import ctypes
from pathlib import Path

import pytest
from compiling import ADD_ONE, compile_cuda, fetch
from machine import MAJOR, ok

from cuda.bindings import nvrtc


@pytest.fixture
def create():
    programs = []

    def make(source, headers=(), names=()):
        programs.append(ok(nvrtc.nvrtcCreateProgram(source, b"test.cu", len(headers), headers, names)))
        return programs[-1]

    yield make
    for program in programs:
        ok(nvrtc.nvrtcDestroyProgram(program))
        assert int(program) == 0


def test_the_library_is_of_our_major():
    assert ok(nvrtc.nvrtcVersion())[0] == MAJOR
    architectures = ok(nvrtc.nvrtcGetSupportedArchs())
    assert 90 in architectures and len(architectures) == ok(nvrtc.nvrtcGetNumSupportedArchs())
    assert nvrtc.nvrtcGetErrorString(6) == (0, b"NVRTC_ERROR_COMPILATION")


def test_each_kind_of_output():
    assert b".entry add_one" in compile_cuda(ADD_ONE, "PTX", "-arch=compute_80")
    assert compile_cuda(ADD_ONE.encode(), "CUBIN", b"-arch=sm_80").startswith(b"\x7fELF")
    assert len(compile_cuda(ADD_ONE, "LTOIR", "-arch=sm_80", "-dlto")) > 100


def test_sources_and_headers_as_editors_save_them(create):
    source = '\ufeff#include "é value.h"\r\n__device__ int found = VALUE;\r\n'
    program = create(source.encode(), ["\ufeff#define VALUE 4242\r\n"], ["é value.h"])
    ok(nvrtc.nvrtcCompileProgram(program, 0, []))
    assert b"4242" in fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, program)
    with pytest.raises(TypeError, match="src: expected bytes or str, got"):
        create(Path("kernel.cu"))


def test_a_log_is_written_into_bytes(create):
    program = create("this is not C++")
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == (nvrtc.nvrtcResult.NVRTC_ERROR_COMPILATION,)
    size = ok(nvrtc.nvrtcGetProgramLogSize(program))
    log = b" " * size
    ok(nvrtc.nvrtcGetProgramLog(program, log))
    assert b"test.cu(1): error" in log
    with pytest.raises(ValueError, match=f"log: holds {size - 1} bytes, but the call needs {size}"):
        nvrtc.nvrtcGetProgramLog(program, bytearray(size - 1))


def test_an_empty_log_leaves_pythons_shared_byte_alone(create):
    program = create(ADD_ONE)
    ok(nvrtc.nvrtcCompileProgram(program, 1, ["-arch=sm_80"]))
    assert ok(nvrtc.nvrtcGetProgramLogSize(program)) == 1
    assert nvrtc.nvrtcGetProgramLog(program, b" " * 1) == (0,)
    assert b" "[0] == 32


def test_a_shared_byte_that_would_be_changed_is_refused(standin):
    standin("nvrtc").on_call(lambda call: call.write(1, b"\1"))
    with pytest.raises(ValueError, match="log: Python shares one-byte bytes objects"):
        nvrtc.nvrtcGetProgramLog(0, b" ")
    assert b" "[0] == 32


def test_lowered_names(create):
    program = create("template <int N> __global__ void scale() {}")
    ok(nvrtc.nvrtcAddNameExpression(program, "scale<3>"))
    ok(nvrtc.nvrtcCompileProgram(program, 0, []))
    assert nvrtc.nvrtcGetLoweredName(program, b"scale<3>") == (0, b"_Z5scaleILi3EEvv")
    assert nvrtc.nvrtcGetLoweredName(program, b"scale<4>")[1] is None


def test_a_callback_can_cancel(create):
    program, payloads = create(ADD_ONE), []

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def cancel(payload, _):
        payloads.append(payload)
        return 1

    with pytest.raises(TypeError, match="callback: expected an address"):
        nvrtc.nvrtcSetFlowCallback(program, cancel, 0)
    ok(nvrtc.nvrtcSetFlowCallback(program, ctypes.cast(cancel, ctypes.c_void_p).value, 77))
    assert nvrtc.nvrtcCompileProgram(program, 0, []) == (nvrtc.nvrtcResult.NVRTC_ERROR_CANCELLED,)
    assert set(payloads) == {77}


def test_counts_are_checked(create):
    program = create(ADD_ONE)
    with pytest.raises(ValueError, match="options: holds 1 items, but the call needs 2"):
        nvrtc.nvrtcCompileProgram(program, 2, ["-G"])
    with pytest.raises(OverflowError, match="numOptions: -1"):
        nvrtc.nvrtcCompileProgram(program, -1, [])
    with pytest.raises(TypeError, match="options: expected a list, got str"):
        nvrtc.nvrtcCompileProgram(program, 1, "-G")
    assert nvrtc.nvrtcGetPTX(None, bytearray(9)) == (nvrtc.nvrtcResult.NVRTC_ERROR_INVALID_PROGRAM,)
