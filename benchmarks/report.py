"""Turns the benchmark's JSON into tables, which read well in a terminal and are Markdown."""

import math
import statistics
from typing import Any

from rows import CUPY, NVIDIA, OURS, TVM_FFI, C

Json = dict[str, Any]
_PER_BASE_UNIT = {"ns": 1e9, "ms": 1e3, "kB": 1e-3, "MB": 1e-6}


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 10 else f"{number:.2f}"


def _ratio(row: Json, rival: str) -> str:
    """Beside C, ours is the larger, so that ratio is turned over."""
    if rival not in row["ratios"]:
        return ""
    low, median, high = sorted(1 / ratio if rival == C else ratio for ratio in row["ratios"][rival])
    digits = "{:.3f}".format if rival == C else _figure
    return f"{digits(median)} ({digits(low)} to {digits(high)})"


def _grid(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    cells = [[line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in (lines[0], rule, *lines[1:])]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def table_text(table: Json) -> str:
    rows, scale = table["rows"], _PER_BASE_UNIT[table["unit"]]
    names = [name for name in (OURS, NVIDIA, CUPY, TVM_FFI, C) if any(name in row["medians"] for row in rows)]
    ratio_heads = ["ours / C" if name == C else f"{name} / ours" for name in names[1:]]
    lines = [["Work", *(f"{name} ({table['unit']})" for name in names), *ratio_heads]]
    for row in rows:
        medians = [_figure(row["medians"][name] * scale) if name in row["medians"] else "" for name in names]
        lines.append([row["name"], *medians, *(_ratio(row, name) for name in names[1:])])
    if "geometric_mean" in table:
        lines.append(["geometric mean", *[""] * len(names), _figure(table["geometric_mean"])])
    return _grid(lines)


def sweep_text(table: Json) -> str:
    """It has too many rows to show, so they are counted by how long NVIDIA's takes."""
    bands = {"under 100 ns": (0, 1e-7), "100 ns to 1 µs": (1e-7, 1e-6), "1 to 10 µs": (1e-6, 1e-5)}
    bands |= {"over 10 µs": (1e-5, math.inf), "all": (0, math.inf)}
    lines = [["NVIDIA's time", "Operations", "Over 10% faster", "Over 10% slower", "NVIDIA / ours, geometric mean"]]
    for name, (low, high) in bands.items():
        ratios = [row["ratios"][NVIDIA][1] for row in table["rows"] if low <= row["medians"][NVIDIA] < high]
        counts = len(ratios), sum(ratio > 1.1 for ratio in ratios), sum(ratio < 1 / 1.1 for ratio in ratios)
        lines.append([name, *map(str, counts), _figure(statistics.geometric_mean(ratios))])
    return _grid(lines)


def growth_text(growths: list[Json]) -> str:
    lines = [[each["name"], f"{each['host_bytes']:,}", f"{each['device_bytes']:,}"] for each in growths]
    return _grid([["Work", "Host memory added (bytes)", "Device memory added (bytes)"], *lines])


def misses(report: Json) -> list[str]:
    found = [f"{each['name']}: memory grew" for each in report["growth"] if not each["holds"]]
    for table in report["tables"]:
        if table.get("geometric_mean", 1) < table.get("mean_goal", 0):
            found.append(f"{table['title']}: the geometric mean should be {table['mean_goal']:g}")
        for row in table["rows"]:
            for rival, goal in row["goals"].items():
                if rival in row["ratios"] and row["ratios"][rival][1] < goal:
                    wanted = f"at most {1 / goal:.2f}" if rival == C else f"at least {goal:g}"
                    found.append(f"{row['name']}: {_ratio(row, rival)} beside {rival}, and the goal is {wanted}")
    return found
