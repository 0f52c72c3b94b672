"""The table, the timeline and the trace file, mostly of kernels whose times the test makes up."""

import json
import os
import pickle
from collections import defaultdict
from xml.etree import ElementTree

import nvtx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cuda.core import CUDAWarning, TraceEvent, profile
from cuda.core._tools.profiling.table import table_text
from cuda.core._tools.profiling.tracks import place

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = '</text></pre><script>alert(1)</script>&amp; "$x$" \\ \x1b[2J\r\n\u202e é'


def saved(trace, path):
    trace.save(path)
    return json.loads(path.read_text("ascii"))


def test_the_table():
    events = [
        *[TraceEvent("kernel", "small", 0, 1500, 0, 7)] * 2000,
        TraceEvent("copy", "copy host to device", 0, 999_600, 0, 7, nbytes=25_000_000),
        TraceEvent("kernel", "x" * 101, 0, 0, 0, 7),
        TraceEvent("fill", "fill", 0, 0, 0, 7, nbytes=4),
        TraceEvent("range", "step", 0, 12_340_000_000, thread=1),
        TraceEvent("mark", "here", 0, 0, thread=1),
    ]
    assert table_text(events).splitlines() == [
        "Share    Total  Calls     Mean       Rate  On the GPU",
        "75.0%  3.00 ms  2,000  1.50 us             small",
        "25.0%  1.00 ms      1  1.00 ms  25.0 GB/s  copy host to device",
        " 0.0%     0 ns      1     0 ns             " + "x" * 97 + "...",
        " 0.0%     0 ns      1     0 ns             fill",
        "",
        "         Total  Calls     Mean             Ranges on the host",
        "        12.3 s      1   12.3 s             step",
    ]


def test_an_empty_trace_has_every_output(device, tmp_path):
    with profile() as trace:
        pass
    assert str(trace) == "No work on the GPU was recorded." == ElementTree.fromstring(trace._repr_html_())[0].text
    assert saved(trace, tmp_path / "trace.json")["traceEvents"] == []


def test_a_name_stays_text_in_every_output(device, tmp_path):
    with profile() as trace, nvtx.annotate(AWKWARD):
        sum(range(1000))
    assert trace.events[0].name == AWKWARD == saved(trace, tmp_path / "trace.json")["traceEvents"][-1]["name"]
    shown = AWKWARD.replace("\x1b[2J\r\n\u202e", r"\x1b[2J\r\n\u202e")
    assert str(trace).endswith(shown)
    page = ElementTree.fromstring(trace._repr_html_())
    tags = {element.tag.removeprefix(SVG) for element in page.iter()}
    assert tags == {"div", "svg", "path", "text", "g", "title", "rect", "pre"}
    assert page.find(f".//{SVG}title").text.startswith(shown) and page.find("pre").text == str(trace)


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (b"_Z3addPfi", "add(float*, int)"),
        (b"_Z5applyIZ3runvEUlfE_EvT_", "apply<run()::{lambda(float)#1}>(run()::{lambda(float)#1})"),
        (b"i", "i"),
        (b"_Z?", "_Z?"),
        (b"caf\xe9", r"caf\xe9"),
    ],
)
def test_how_a_symbol_reads(made_up, symbol, name):
    assert made_up((symbol, 1, 7, 0, 10, 0)).events[0].name == name


@pytest.mark.simulated
def test_the_trace_file(made_up, tmp_path):
    with pytest.warns(CUDAWarning):
        trace = made_up(
            ("late", 1, 7, 4000, 1500, 0), ("early", 2, 9, 0, 2500, 1001), ("lost", 1, 7, 0, 1, 0), max_events=3
        )
    document = saved(trace, tmp_path / "trace.json")
    entries = document["traceEvents"]
    labels = {(entry["pid"], entry.get("tid")): entry["args"]["name"] for entry in entries if entry["ph"] == "M"}
    work = [entry for entry in entries if entry["ph"] == "X"]
    assert [
        (entry["name"], labels[entry["pid"], None], labels[entry["pid"], entry["tid"]], entry["dur"]) for entry in work
    ] == [
        ("early", "GPU 0", "Stream 9", 2.5),
        ("early", "GPU 0", "Stream 9 (2)", 2.5),
        ("late", "GPU 0", "Stream 7", 1.5),
    ]
    assert [entry["ts"] - work[0]["ts"] for entry in work] == pytest.approx([0, 1.001, 4])
    assert (work[0]["cat"], work[0]["args"]) == ("kernel", {"grid": [1, 1, 1], "block": [1, 1, 1]})
    assert document["otherData"] == {
        "producer": "cuda.core",
        "format_version": 1,
        "dropped": 1,
        "notes": [*trace.notes],
    }
    assert pickle.loads(pickle.dumps(trace.events)) == trace.events


@pytest.mark.simulated
def test_no_event_starts_before_zero(made_up):
    assert [event.start_ns for event in made_up(("early", 2, 7, -(10**12), 10, 50)).events] == [0, 50]


def test_a_save_that_fails_names_the_path_and_leaves_the_old_file(device, tmp_path, monkeypatch):
    with profile() as trace:
        nvtx.mark("here")
    folder = tmp_path / "a folder"
    folder.mkdir()
    with pytest.raises(TypeError, match="path"):
        trace.save(1)
    with pytest.raises(FileNotFoundError, match=r"missing/trace\.json"):
        trace.save(folder / "missing" / "trace.json")
    with pytest.raises(IsADirectoryError):
        trace.save(folder)
    (folder / "link.json").symlink_to("trace.json")
    assert saved(trace, folder / "link.json")["traceEvents"][-1]["ph"] == "i" and (folder / "link.json").is_symlink()
    before = (folder / "trace.json").read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(json, "dumps", interrupt)
        trace.save(folder / "trace.json")
    assert (sorted(os.listdir(folder)), (folder / "trace.json").read_bytes()) == (["link.json", "trace.json"], before)


@pytest.mark.simulated
def test_the_timeline_is_to_scale_and_stays_small(made_up):
    trace = made_up(("wide", 1, 7, 500_000, 500_000, 0), ("thin", 20_000, 9, 0, 5, 10))
    picture = ElementTree.fromstring(trace._repr_html_())[0]
    bars = {
        group[0].text: (float(group[1].get("x")), float(group[1].get("width"))) for group in picture.iter(f"{SVG}g")
    }
    assert list(bars) == ["wide: 500 us", "20,000 x thin: 100 us"]
    (wide_left, wide), (thin_left, thin) = bars.values()
    assert (wide_left - thin_left, thin) == pytest.approx((wide, wide * 0.4), abs=1)
    many = made_up(*[("kernel", 1, stream, 0, 10, 0) for stream in range(40)])
    assert "8 events are on rows that are not shown" in many._repr_html_()


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 15), st.booleans()), max_size=25))
def test_on_one_track_ranges_nest_and_nothing_else_overlaps(spans):
    events = [
        TraceEvent("range", "", start, length, thread=1) if is_range else TraceEvent("kernel", "", start, length, 0, 1)
        for start, length, is_range in sorted(spans)
    ]
    placed, earlier_on = list(place(events)), defaultdict(list)
    assert [event for event, _, _ in placed] == events
    for event, track, depth in placed:
        around = [end for end in earlier_on[track] if end > event.start_ns]
        assert depth == len(around) and (event.kind == "range" or not around)
        assert all(event.start_ns + event.duration_ns <= end for end in around)
        earlier_on[track].append(event.start_ns + event.duration_ns)
