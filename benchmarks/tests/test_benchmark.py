"""The benchmark's arithmetic and its page. Nothing here is timed."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import page
import report
import run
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


def test_the_recorded_results_have_every_row():
    recorded = {key: [row["name"] for row in table["rows"]] for key, table in page.latest_tables().items()}
    assert recorded == {table.key: [row.name for row in table.rows] for table in TABLES}


def test_the_page_shows_the_recorded_results():
    text = page.PAGE.read_text("utf-8")
    assert page.filled(text) == text != page.filled(text.replace("<!-- h100: launches", "<!-- h100: imports"))
