"""Calls of a tuned kernel, each after the plain call that it should cost at most 1.1 times."""

_ADD = """
template <class T, int N> __global__ void add(const T* a, const T* b, T* c, int n) { if (n < 0) *c = *a + *b + N; }
"""
TUNING_SETUP = f"""
import torch
from cuda.core import Device, autotune, compile_module, zeros
device = Device()
device.set_current()
module, settle = compile_module({_ADD!r}, cache=False), device.sync
# The candidates have one block, so that the plain call can be the same launch as the winner's.
tunable = autotune(module, "add", [{{"block": 32, "template": [n]}} for n in (1, 2)])
plain, tuned = module["add", torch.float32, 1], tunable[torch.float32]
ta, tb, tc = (torch.ones(32, device="cuda") for _ in range(3))
da, db, dc = (zeros(32, "f4") for _ in range(3))
shape = 4096, 4096
for key in (32, shape):
    tuned(ta, tb, tc, 1, threads=32, key=key)
"""
TUNED_CALLS = {
    "plain, 3 PyTorch tensors": "plain(ta, tb, tc, 1, threads=32, block=32)",
    "tuned, 3 PyTorch tensors": "tuned(ta, tb, tc, 1, threads=32, key=32)",
    "tuned, with a shape for its key": "tuned(ta, tb, tc, 1, threads=32, key=shape)",
    "plain, 3 device arrays": "plain(da, db, dc, 1, threads=32, block=32)",
    "tuned, 3 device arrays": "tuned(da, db, dc, 1, threads=32, key=32)",
    "plain, looked up by dtype": "module['add', ta.dtype, 1](ta, tb, tc, 1, threads=32, block=32)",
    "tuned, looked up by dtype": "tunable[ta.dtype](ta, tb, tc, 1, threads=32, key=32)",
}
