"""The pytest plugin for every client's run."""

import ctypes
import functools
import json
import os

import pytest


@functools.cache
def has_gpu() -> bool:
    """Asks the driver directly, so that a fault in the code under test cannot cause a skip."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


class Recorder:
    """Writes each report at once, so that a run which crashes or is stopped keeps what it has."""

    def __init__(self, path: str) -> None:
        self.path = path

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        outcome = "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
        record = {"test": report.nodeid, "when": report.when, "outcome": outcome, "detail": report.longreprtext}
        with open(self.path, "a") as file:
            print(json.dumps(record), file=file)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU")
    # Taken out of the environment, so that pytest's workers do not record their reports a second time.
    if path := os.environ.pop("CLIENT_REPORTS", None):
        config.pluginmanager.register(Recorder(path))


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("this machine has no GPU")


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request: pytest.FixtureRequest) -> None:
    """numba-cuda's tests ask for this, and its wheel leaves it out."""
    request.cls._dump_failed_filechecks = False
