"""Reading the outcome of each test from a run, and comparing two runs."""

import json
from collections import Counter
from pathlib import Path

Outcomes = dict[str, str]

# A test reports its setup, its call, its subtests and its teardown. The last of these that it has is its outcome.
PRECEDENCE = ["skipped", "xfailed", "passed", "failed"]
# Stands for a test, in a run that did not end properly.
WHOLE_RUN = "the pytest process"


def read(path: Path) -> Outcomes:
    reports: dict[str, list[str]] = {}
    finished = set()
    for line in path.read_text().splitlines():
        report = json.loads(line)
        if report["when"] == "teardown" or report["outcome"] != "passed":
            finished.add(report["test"])
        if report["when"] == "call" or report["outcome"] != "passed":
            reports.setdefault(report["test"], []).append(report["outcome"])
    return {test: max(found, key=PRECEDENCE.index) for test, found in reports.items() if test in finished}


def summary(outcomes: Outcomes) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).most_common()) or "no tests"


def failures(outcomes: Outcomes) -> list[str]:
    return sorted(test for test, outcome in outcomes.items() if outcome == "failed")


def regressions(ours: Outcomes, peer: Outcomes) -> list[str]:
    """What passes on the peer, and on ours fails, skips or never finishes."""
    return sorted(test for test, outcome in peer.items() if outcome == "passed" and ours.get(test) != "passed")


def faults(ours: Outcomes, peer: Outcomes, *, must_pass: bool) -> set[str]:
    failed = {*failures(ours), *failures(peer)}
    return {*regressions(ours, peer), *(failed if must_pass else failed & {WHOLE_RUN})}
