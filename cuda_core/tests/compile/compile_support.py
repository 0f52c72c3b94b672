"""Sources, and facts about the machine. The facts come from the bindings and pathfinder, never from cuda.core."""

import io
import os
import subprocess
import sys

import pytest

from cuda import pathfinder
from cuda.bindings import nvjitlink, nvrtc, nvvm
from cuda.core import Program, ProgramOptions

ARCH = "sm_80"
ELF_MAGIC = b"\x7fELF"


def _version(ask):
    try:
        return tuple(ask())
    except pathfinder.DynamicLibNotFoundError:
        return ()


NVRTC_VERSION = _version(lambda: nvrtc.nvrtcVersion()[1:])
NVJITLINK_VERSION = _version(nvjitlink.version)

ours_only = pytest.mark.ours_only
needs_nvrtc = pytest.mark.skipif(not NVRTC_VERSION, reason="NVRTC is not installed")
needs_nvjitlink = pytest.mark.skipif(not NVJITLINK_VERSION, reason="nvJitLink is not installed")
needs_nvvm = pytest.mark.skipif(not _version(nvvm.version), reason="libNVVM is not installed")
needs_bundled_headers = pytest.mark.skipif(NVRTC_VERSION < (13, 3), reason="NVRTC has headers from 13.3 on")
needs_headers = pytest.mark.skipif(
    not all(map(pathfinder.find_nvidia_header_directory, ["cudart", "cccl"])),
    reason="the CUDA headers are not installed",
)


def storing(value, name="store"):
    return f'extern "C" __global__ void {name}(int *out) {{ *out = {value}; }}\n'


STORE = storing(42)
TEMPLATE = "namespace ops { template <int N> __global__ void store(int *out) { *out = N; } }\n"
CALLER = 'extern "C" __device__ int answer();\n' + storing("answer()")
CALLEE = 'extern "C" __device__ int answer() { return 42; }\n'

_PTX_HEAD = ".version 7.8\n.target sm_75\n.address_size 64\n"
PTX_CALLEE = _PTX_HEAD + ".visible .func (.param .b32 result) answer() { st.param.b32 [result], 42; ret; }\n"
_PTX_KERNEL = """.visible .entry store(.param .u64 out) {
    .reg .b32 value;
    .reg .b64 address;
    %s
    ld.param.u64 address, [out];
    st.u32 [address], value;
    ret;
}
"""
PTX_STORE = _PTX_HEAD + _PTX_KERNEL % "mov.u32 value, 42;"
PTX_CALLER = (
    _PTX_HEAD
    + ".extern .func (.param .b32 result) answer();\n"
    + _PTX_KERNEL % "{ .param .b32 got; call.uni (got), answer, (); ld.param.b32 value, [got]; }"
)

_IR_HEAD = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""


def ir_storing(body, declarations=""):
    """A kernel that stores `%value`. It has a float to work on, `%x`."""
    return f"""{_IR_HEAD}{declarations}
define void @store(i32* %out) {{
  %bits = load i32, i32* %out
  %x = bitcast i32 %bits to float
  {body}
  store i32 %value, i32* %out
  ret void
}}
!nvvm.annotations = !{{!1}}
!1 = !{{void (i32*)* @store, !"kernel", i32 1}}
"""


IR_STORE = ir_storing("%value = add i32 40, 2")
IR_CALLER = ir_storing("%value = call i32 @answer()", "declare i32 @answer()")
IR_CALLEE = _IR_HEAD + "define i32 @answer() {\n  ret i32 42\n}\n"


def options(**settings):
    return ProgramOptions(**{"arch": ARCH, **settings})


def build(source, target="cubin", *, code_type="c++", names=(), cache=None, logs=None, **settings):
    return Program(source, code_type, options(**settings)).compile(target, names, logs, cache=cache)


def log_of(source, **settings):
    logs = io.StringIO()
    build(source, logs=logs, **settings)
    return logs.getvalue()


def python_command(script, *args):
    return [sys.executable, "-c", script, *map(str, args)]


def run_python(script, *args, **environment):
    """What a new process prints. It must exit cleanly and silently."""
    command = python_command(script, *args)
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
