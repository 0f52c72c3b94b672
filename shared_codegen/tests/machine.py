"""Facts about this machine, found without the code under test, and small helpers for every test."""

import ctypes
import functools
import importlib.metadata
import os
import subprocess
import sys
import textwrap

MAJOR = int(importlib.metadata.version("cuda-bindings").partition(".")[0])
# What runs a program that `cc` has made for another processor.
EMULATOR = [path] if (path := os.environ.get("CUDA_PYTHON_TEST_EMULATOR")) else []


@functools.cache
def has_driver():
    probe = "import ctypes; ctypes.CDLL('libcuda.so.1')"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


@functools.cache
def has_gpu():
    return has_driver() and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0


def ok(result):
    """The outputs of a call that must succeed: nothing, the one value, or a tuple."""
    status, *outputs = result
    assert status == 0, status
    return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None


def run_python(code, *options, cwd=None, **environment):
    """Run code in a new process, and return what it printed. It must exit cleanly and silently."""
    command = [sys.executable, *options, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, cwd=cwd, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
