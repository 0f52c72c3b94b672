"""The benchmark's arithmetic and its page. Nothing here is timed."""

import math
import re
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import page
import report
import run
import sweep
from contenders import Contender
from rows import NVIDIA, OURS, TABLES, C, Row, Table


class Scripted(Contender):
    def __init__(self, name, costs, turns):
        super().__init__(name, {})
        self.costs, self.turns = iter(costs), turns

    def start(self, setup):
        self.turns.append("start")

    def time_call(self, code):
        self.turns.append(self.name)
        return next(self.costs)


def measured(goals, **costs):
    turns = []
    table = Table("key", "Title", "ns", "time_call", [Row("work", dict.fromkeys(costs, ""), goals)], rounds=3)
    return run.measure(table, [Scripted(name, each, turns) for name, each in costs.items()]), turns[len(costs) :]


def test_contenders_take_turns_and_the_first_round_is_dropped():
    table, turns = measured({}, ours=[99, 1, 2, 4], NVIDIA=[1, 2, 6, 16])
    assert turns == [OURS, NVIDIA, NVIDIA, OURS] * 2
    assert (table["rows"][0]["medians"], table["rows"][0]["ratios"]) == ({OURS: 2, NVIDIA: 6}, {NVIDIA: [2, 3, 4]})


def test_a_goal_is_missed_only_on_its_wrong_side():
    table, _ = measured({C: 1 / 1.05, NVIDIA: 1.5}, ours=[1.1] * 4, NVIDIA=[2.2] * 4, C=[1] * 4)
    assert report.misses({"growth": [], "tables": [table]}) == [
        "work: 1.100 (1.100 to 1.100) beside C, and the goal is at most 1.05"
    ]


def test_a_row_that_fails_on_nvidias_is_left_out_and_one_that_fails_only_on_ours_stops_the_run():
    table, _ = measured({}, ours=[math.nan], NVIDIA=[math.nan])
    assert (table["rows"], table["refused"]) == ([], ["work"])
    with pytest.raises(SystemExit, match="work fails only on ours"):
        measured({}, ours=[math.nan], NVIDIA=[1])


def test_choices_are_spelled_out_in_every_combination():
    assert sweep.spelled_out("<< | large_>>cache.<<get(1) | clear()>>") == [
        "cache.get(1)",
        "cache.clear()",
        "large_cache.get(1)",
        "large_cache.clear()",
    ]
    for operation in sweep.OPERATIONS:
        compile(operation.replace(" => ", "; "), operation, "exec")


def test_every_row_has_a_result_and_every_table_is_on_the_page():
    recorded = {
        key: {row["name"] for row in table["rows"]} | set(table.get("refused", ()))
        for key, table in page.latest_tables().items()
    }
    rows = {table.key: {row.name for row in table.rows} for table in TABLES}
    assert recorded == rows
    shown = re.findall(r"<!-- [\w.-]+: ([\w -]+) -->", page.PAGE.read_text("utf-8"))
    assert set(rows) <= set(" ".join(shown).split())


def test_the_page_shows_the_recorded_results():
    text = page.PAGE.read_text("utf-8")
    assert page.filled(text) == text != page.filled(text.replace("<!-- h200: graphs", "<!-- h200: imports"))
