"""The simulated driver must not hide that much of cuda.core works where there is no driver at all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import simulator

pytestmark = pytest.mark.simulated


def test_what_needs_no_driver_passes_with_none():
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-m", "no_driver", Path(__file__).parent]
    environment = os.environ | simulator.environment_without()
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "CUDA driver: simulated" not in result.stdout
