"""Reads operations.txt. Indented lines continue a line, and each line is Python.

> line             prepares names for the operations
maker => line      gets a new result of `maker` as `it` each time, which is made and dropped off the clock
<<a | b>>          stands for each choice in turn, in every combination with the line's others
"""

import itertools
import re
from pathlib import Path

_TEXT = re.sub(r"\n +", " ", Path(__file__).with_name("operations.txt").read_text("utf-8-sig"))
_LINES = [line for line in _TEXT.splitlines() if line and not line.startswith("#")]


def spelled_out(line: str) -> list[str]:
    parts = re.split(r"<<(.*?)>>", line)
    choices = [[each.strip() for each in part.split("|")] if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


# A line that this machine cannot run takes only the operations that need it out of the table.
SETUP = f"""
import sys
for line in {[line.removeprefix("> ") for line in _LINES if line.startswith(">")]!r}:
    try:
        exec(line)
    except Exception as error:
        print(f"{{line}} failed with {{error!r}}", file=sys.stderr)
"""
OPERATIONS = [operation for line in _LINES if not line.startswith(">") for operation in spelled_out(line)]
