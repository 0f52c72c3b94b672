"""Kernels that have the same effect on a GPU and on the simulated driver. They are in witnesses.cu."""

import functools
from pathlib import Path

import cuda.core

SOURCE = Path(__file__).with_suffix(".cu").read_text("utf-8")


def compile_witnesses(preamble=""):
    """A new `ObjectCode`, for a test that drops it."""
    options = cuda.core.ProgramOptions(arch=f"sm_{cuda.core.Device().arch}")
    return cuda.core.Program(f"{preamble}\n{SOURCE}", "c++", options).compile("cubin")


_compile_once = functools.cache(compile_witnesses)


def witness(name):
    """The kernel `witness_<name>`, whose code stays loaded."""
    preamble = "#define CONDITIONS" if name in ("choose", "count_down") else ""
    return _compile_once(preamble).get_kernel(f"witness_{name}")


def echo_kernel(c_type, declarations=""):
    """It takes a `char`, a value of this type, and where to store the value."""
    return compile_witnesses(f"{declarations}\n#define ECHOED {c_type}").get_kernel("witness_echo")
