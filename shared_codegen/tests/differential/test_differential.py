"""The same seeded calls go to our bindings and to NVIDIA's, over the stand-in. It proves marshalling only.

CUDA_BINDINGS_PEER names a folder into which NVIDIA's cuda-bindings of this major is installed. `nox -s differential-13`
sets that up. Every difference must be in `differences.toml`, and everything there must still differ.
"""

import functools
import os
import tomllib
from fnmatch import fnmatchcase

import pytest
from comparing import HERE, compare, prepare, trace
from machine import MAJOR
from probes import ROUND
from standin import MODULE_NAMES, model_of

PEER = os.environ.get("CUDA_BINDINGS_PEER")
ONLY_OURS = {12: ("cudla", "cupti", "v2.driver", "v2.nvrtc", "v2.runtime"), 13: ("cupti", "v2.runtime")}
pytestmark = pytest.mark.skipif(not PEER, reason="CUDA_BINDINGS_PEER is not set")


def unexplained(name, differences):
    name = name.replace(".", "_")
    entries = tomllib.loads((HERE / "differences.toml").read_text("utf-8-sig"))["difference"]
    assert all(entry["why"] for entry in entries)
    patterns = [pattern for entry in entries for key in (name, f"{name}_{MAJOR}") for pattern in entry.get(key, ())]
    excusable = [found for found in differences if not found.endswith("FAILS ON OURS")]
    matches = {pattern: [found for found in excusable if fnmatchcase(found, pattern)] for pattern in patterns}
    explained = {found for matched in matches.values() for found in matched}
    stale = {pattern: "is listed, but does not differ" for pattern, matched in matches.items() if not matched}
    return {found: text for found, text in differences.items() if found not in explained} | stale


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    @functools.cache
    def folder_for(name):
        folder = tmp_path_factory.mktemp(name)
        prepare(model_of(name), folder)
        return folder

    return folder_for


@pytest.mark.parametrize("name", [name for name in MODULE_NAMES if name not in ONLY_OURS[MAJOR]])
def test_only_the_listed_differences(name, prepared, tally):
    comparison = compare(*trace(prepared(name), PEER, ROUND))
    tally.update({f"compared with NVIDIA's, {what}": count for what, count in comparison.counts.items()})
    assert comparison.counts["calls"] >= comparison.counts["functions"] > 0
    found = unexplained(name, comparison.differences)
    assert not found, "\n".join(f"{where}: {text}" for where, text in found.items())


def test_the_per_thread_switch_picks_the_same_symbols(prepared):
    traces = trace(prepared("driver"), PEER, 1, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM="1")
    ours, theirs = ({name: notes[0].get("symbol") for name, notes in side["traces"].items()} for side in traces)
    reached = {name: symbol for name, symbol in theirs.items() if symbol}
    assert reached["cuMemcpyHtoD"] == "cuMemcpyHtoD_v2_ptds"
    assert {name: ours[name] for name in reached} == reached
