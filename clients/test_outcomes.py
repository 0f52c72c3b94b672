"""The comparison must be able to fail."""

import json
from pathlib import Path

import outcomes
import pytest


def test_a_test_passes_only_if_all_of_it_did(tmp_path: Path) -> None:
    reports = {
        "whole": ["setup passed", "call passed", "teardown passed"],
        "subtest": ["setup passed", "call failed", "call passed", "teardown passed"],
        "teardown": ["setup passed", "call passed", "teardown failed"],
        "skip": ["setup passed", "call skipped", "teardown passed"],
        "crash": ["setup passed", "call passed"],
    }
    lines = [
        json.dumps({"test": test, "when": when, "outcome": outcome})
        for test, steps in reports.items()
        for when, outcome in map(str.split, steps)
    ]
    (path := tmp_path / "reports").write_text("\n".join(lines))
    assert outcomes.read(path) == {"whole": "passed", "subtest": "failed", "teardown": "failed", "skip": "skipped"}


@pytest.mark.parametrize("ours", [{"test": "failed"}, {"test": "skipped"}, {}])
def test_whatever_passes_only_on_the_peer_is_a_fault(ours: outcomes.Outcomes) -> None:
    assert outcomes.faults(ours, {"test": "passed"}, must_pass=False) == {"test"}


def test_a_shared_failure_is_a_fault_only_in_our_programs_or_as_a_crash() -> None:
    both = {"test": "failed", outcomes.WHOLE_RUN: "failed"}
    assert outcomes.faults(both, both, must_pass=False) == {outcomes.WHOLE_RUN}
    assert outcomes.faults(both, both, must_pass=True) == {*both}
