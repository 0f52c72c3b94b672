import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from machine import MAJOR

PEER = os.environ.get("CUDA_BINDINGS_PEER")
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not PEER, reason="CUDA_BINDINGS_PEER is not set"),
    pytest.mark.skipif(MAJOR < 13, reason="the calls have CUDA 13's signatures"),
]


def test_each_kind_of_parameter_gives_the_same_results(code, tmp_path, tally):
    (tmp_path / "kernels").write_bytes(code("kernels"))
    command = [sys.executable, Path(__file__).with_name("runtime_calls.py"), tmp_path / "kernels"]
    ours, theirs = (
        json.loads(subprocess.run(command, env=os.environ | path, stdout=subprocess.PIPE, check=True).stdout)
        for path in ({}, {"PYTHONPATH": PEER})
    )
    assert ours["version"] != theirs["version"]
    assert ours["notes"] == theirs["notes"]
    assert ["memory", [f"int {number}" for number in (5, 0, 6, 7, 0, 1, 4, 5)]] in ours["notes"]
    assert ["memory", [f"int {number}" for number in (6, 1, 7, 7)]] in ours["notes"]
    tally["runtime calls compared with NVIDIA's on the GPU"] += sum(len(note) == 3 for note in ours["notes"])
