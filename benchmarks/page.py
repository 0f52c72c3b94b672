"""Fills the tables of docs/performance.md from the recorded results."""

import json
import re
from pathlib import Path

from report import Json, growth_text, sweep_text, table_text

RESULTS = Path(__file__).resolve().parent / "results"
PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
# Such as `<!-- h100: launches -->`: a file of results, and the tables to show as one.
_SECTION = re.compile(r"(<!-- ([\w.-]+): ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def recorded(name: str) -> Json:
    report: Json = json.loads((RESULTS / f"{name}.json").read_text("utf-8-sig"))
    return report


def latest_tables() -> dict[str, Json]:
    """Every table, by key."""
    names = ("h200", "h200-calls", "h200-profile", "h200-sweep")
    return {table["key"]: table for name in names for table in recorded(name)["tables"]}


def section_text(report: Json, keys: list[str]) -> str:
    if keys == ["growth"]:
        return growth_text(report["growth"])
    by_key = {table["key"]: table for table in report["tables"]}
    if keys == ["sweep"]:
        return sweep_text(by_key["sweep"])
    return table_text(by_key[keys[0]] | {"rows": [row for key in keys for row in by_key[key]["rows"]]})


def filled(page: str) -> str:
    return _SECTION.sub(lambda at: f"{at[1]}\n{section_text(recorded(at[2]), at[3].split())}\n\n{at[4]}", page)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text("utf-8")), "utf-8", newline="\n")
