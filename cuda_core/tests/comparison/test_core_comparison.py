"""The same calls go to our cuda.core and to NVIDIA's, each in its own process.

CUDA_CORE_PEER names a folder into which NVIDIA's three packages are installed. `nox -s differential-core` sets that up.
Every difference must be in `differences.toml`, and everything there must still differ.
"""

import os
import re
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulator
from comparing import HERE, SUBJECTS, Side, compare, trace

PEER = os.environ.get("CUDA_CORE_PEER")
LISTED = tomllib.loads((HERE / "differences.toml").read_text("utf-8"))
needs_peer = pytest.mark.skipif(not PEER or sys.platform != "linux", reason="needs Linux, and CUDA_CORE_PEER")
pytestmark = pytest.mark.ours_only


def machine():
    return "simulator" if simulator.is_active() else "gpu"


def unexplained(subject, driver, differences):
    keys = [subject, f"{subject}_{machine()}"]
    if driver < 13020:
        keys.append(f"{subject}_before_13_2")
    patterns = [pattern for entry in LISTED["difference"] for key in keys for pattern in entry.get(key, ())]
    found = dict(differences)
    for pattern in patterns:
        expression = re.compile(".*".join(map(re.escape, pattern.split("*"))))
        matched = [where for where in differences if expression.fullmatch(where)]
        for where in matched:
            if not differences[where].startswith("crashes"):
                found.pop(where, None)
        if not matched:
            found[pattern] = "is listed, but does not differ"
    return found


@pytest.fixture(scope="module")
def sides(request, tmp_path_factory):
    """Gives our side and NVIDIA's for a subject. Those of the chosen tests are all started at once."""
    environment = request.getfixturevalue("fake_nvml") if simulator.is_active() else {}
    folder, started = tmp_path_factory.mktemp("comparison"), {}

    def start(subject):
        if subject not in started:
            started[subject] = [
                pool.submit(trace, subject, folder / f"{subject}-{name}", path, environment)
                for name, path in (("ours", None), ("theirs", os.path.abspath(PEER)))
            ]
        return started[subject]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for item in request.session.items:
            if item.originalname == "test_only_the_listed_differences":
                start(item.callspec.params["subject"])
        yield lambda subject: [future.result() for future in start(subject)]


@needs_peer
@pytest.mark.parametrize("subject", SUBJECTS)
def test_only_the_listed_differences(sides, subject):
    ours, theirs = sides(subject)
    assert theirs.version == "1.3.1" != ours.version
    if found := unexplained(subject, ours.driver, compare(ours, theirs).differences):
        pytest.fail("\n".join(f"{where}: {text}" for where, text in found.items()), pytrace=False)


@needs_peer
def test_every_public_name_is_reached(sides, capsys):
    pairs = list(map(sides, SUBJECTS))
    surface = {name for _, theirs in pairs for name in theirs.surface}
    missed = sorted(surface.difference(*(theirs.reached for _, theirs in pairs)))
    comparisons = [compare(*pair) for pair in pairs]
    with capsys.disabled():
        print(
            f"\nOn the {machine()}: {sum(each.calls for each in comparisons)} calls, of which "
            f"{sum(each.only_ours for each in comparisons)} in a form that only ours takes. "
            f"They reach {len(surface) - len(missed)} of {len(surface)} public names. Not reached: {' '.join(missed)}"
        )
    if simulator.is_active():
        assert missed == sorted(LISTED["not_reached_on_the_simulator"])


def test_each_difference_is_a_row_of_the_manual():
    page = (HERE.parents[2] / "docs" / "compatibility.md").read_text("utf-8")
    section = page.partition("## Differences in cuda.core")[2].partition("\n## ")[0]
    rows = [re.split(r" \| ", line[2:-2]) for line in section.splitlines() if line.startswith("| ")]
    assert {row[-1] for row in rows} <= {"Reason", "---", "Unsafe", "More", "Mistake"}
    assert {entry["row"] for entry in LISTED["difference"] if "row" in entry} - {row[0] for row in rows} == set()
    assert all(
        "row" in entry or key == "why" or key.endswith("_simulator") for entry in LISTED["difference"] for key in entry
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"": "1"}, {"": "1.0"}, ["f() -> result"]),
        ({"": "1", ".more": "2"}, {"": "1"}, []),
        ({"": "1"}, {"": "1", ".missing": "2"}, ["f() -> .missing"]),
        ({"": "1", ".x": {"raises": ["B", "A"], "text": ""}}, {"": "1", ".x": {"raises": ["A"], "text": "a"}}, []),
        (
            {"": "1", ".x": {"raises": ["A"], "text": ""}},
            {"": "1", ".x": {"raises": ["B", "A"], "text": ""}},
            ["f() -> .x"],
        ),
        ({"": {"raises": ["A"], "text": ""}}, {"": {"raises": ["A"], "text": ""}}, ["f() -> fails on both"]),
        ({"": {"is a": ["Event"]}}, {"": {"is a": ["Stream"]}}, ["f() -> result"]),
    ],
)
def test_what_counts_as_a_difference(ours, theirs, expected):
    sides = [
        Side("", 0, [{"call": "f()", "line": ("f()", False, False), "facts": facts}], ["Stream"], [])
        for facts in (ours, theirs)
    ]
    assert list(compare(*sides).differences) == expected
