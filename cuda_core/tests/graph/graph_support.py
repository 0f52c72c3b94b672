"""Kernels and helpers that the tests of graphs share."""

import functools
import gc
import time

from cuda.core import Device, LaunchConfig, Program, ProgramOptions

ONE = LaunchConfig(grid=1, block=1)
SOURCE = """
extern "C" {
__global__ void add(int* total, int amount) { atomicAdd(total, amount); }
__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void add_from(int* total, const int* amount) { *total += *amount; }
}
"""
CONDITION_SOURCE = """
extern "C" {
__device__ __cudart_builtin__ void CUDARTAPI cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned int);
__global__ void choose(cudaGraphConditionalHandle condition, const int* value) {
    cudaGraphSetConditional(condition, *value);
}
__global__ void count_down(cudaGraphConditionalHandle condition, int* left) {
    cudaGraphSetConditional(condition, --*left);
}
}
"""


def compile_source(source):
    return Program(source, "c++", ProgramOptions(arch=f"sm_{Device().arch}")).compile("cubin")


_compile_once = functools.cache(compile_source)


def kernel(name):
    return _compile_once(SOURCE if f" {name}(" in SOURCE else CONDITION_SOURCE).get_kernel(name)


def run(graph, stream, times=1):
    for _ in range(times):
        graph.launch(stream)
    stream.sync()


def is_released(reference, patience=5.0):
    """The driver releases a graph's owners on a thread of its own, some time after the last use."""
    deadline = time.monotonic() + patience
    while reference() is not None and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.01)
    return reference() is None


def is_kept(reference):
    return not is_released(reference, patience=0.1)
