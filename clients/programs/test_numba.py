"""What numba-cuda's own suite cannot show: that a user can change packages and keep the files that it cached."""

import os
import pickle
import subprocess
import sys

import pytest

from cuda.bindings import runtime
from cuda.core import ObjectCode

CACHED_KERNEL = """
import numpy
from numba import cuda

@cuda.jit(cache=True)
def count(values):
    values[cuda.grid(1)] = cuda.grid(1)

values = cuda.device_array(4, numpy.int32)
count[1, 4](values)
print(values.copy_to_host(), "hits:", len(count.stats.cache_hits))
"""
PICKLES = """
import sys
from numba.cuda.serialize import dumps
from cuda.bindings import runtime
from cuda.core import ObjectCode
from cuda.core._utils.cuda_utils import ComputeCapability

code = ObjectCode.from_ptx(b"text", name="mine", symbol_mapping={"a": b"b"})
sys.stdout.buffer.write(dumps((ComputeCapability(9, 0), code, runtime.cudaRoundMode.cudaRoundZero)))
"""


def test_the_other_sides_pickles_open():
    capability, code, mode = pickle.loads(subprocess.check_output([os.environ["OTHER_SIDE_PYTHON"], "-c", PICKLES]))
    assert (capability.major, capability.minor) == (9, 0)
    assert isinstance(code, ObjectCode)
    assert (code.code, code.code_type, code.name, code.symbol_mapping) == (b"text", "ptx", "mine", {"a": b"b"})
    assert (mode, mode.name) == (runtime.cudaRoundMode.cudaRoundZero, "cudaRoundZero")


@pytest.mark.gpu
def test_a_kernel_that_the_other_side_cached_runs(tmp_path):
    (program := tmp_path / "cached.py").write_text(CACHED_KERNEL)
    for python, hits in (os.environ["OTHER_SIDE_PYTHON"], 0), (sys.executable, 1):
        assert subprocess.check_output([python, program], text=True) == f"[0 1 2 3] hits: {hits}\n"
