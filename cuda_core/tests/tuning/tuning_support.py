"""Kernels to tune, and ways to look at what a tuning did."""

import functools

import simulator
from simulator.witnesses import SOURCE as WITNESSES

import cuda.core

# On the simulator, a kernel's time can depend on its template arguments, its block and its shared memory.
SOURCE = (
    WITNESSES
    + """
#ifndef TILE
#define TILE 1
#endif
template <class T, int N> __global__ void work(const T* in, T* out) {
    static_assert(N != 13, "unlucky");
    __shared__ volatile char tile[TILE * 1024];
    tile[threadIdx.x] = 1;
    *out = *in + tile[N];
}
__global__ void pair(int* first, const int* middle, int* last) {}
template <class T> __global__ void load(const T* in) {}
"""
)
MILLISECOND = 1e-3


@functools.cache
def module():
    """It has no cache, so neither do its tunings unless they ask."""
    return cuda.core.compile_module(SOURCE, cache=False)


def blocks(*sizes):
    return [cuda.core.TuningConfig(block=size) for size in sizes]


def set_block_times(name, milliseconds_by_block):
    for block, milliseconds in milliseconds_by_block.items():
        simulator.set_duration(name, milliseconds * MILLISECOND, block=block)


def launches():
    return simulator.calls()["cuLaunchKernelEx"]
