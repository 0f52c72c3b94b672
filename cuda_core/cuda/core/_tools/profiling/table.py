"""A trace as a table, with a line for each name."""

from collections.abc import Iterable
from dataclasses import dataclass

from cuda.core._tools.profiling.events import TraceEvent
from cuda.core._tools.profiling.names import printable

_NAME_WIDTH = 100


@dataclass
class _Total:
    calls: int = 0
    nanoseconds: int = 0
    nbytes: int = 0


def _scaled(value: float, units: tuple[str, ...]) -> str:
    """Three digits, in the largest unit that leaves one before the point."""
    step = 0
    while value >= 999.5 and step < len(units) - 1:
        value, step = value / 1000, step + 1
    digits = 0 if not step or value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:.{digits}f} {units[step]}"


def duration_text(nanoseconds: float) -> str:
    return _scaled(nanoseconds, ("ns", "us", "ms", "s"))


def _section(heading: str, totals: dict[tuple[str, str], _Total], whole: int) -> list[list[str]]:
    lines = [["Share" if whole else "", "Total", "Calls", "Mean", "Rate" if whole else "", heading]]
    for (_, name), total in sorted(totals.items(), key=lambda item: -item[1].nanoseconds):
        share = f"{total.nanoseconds / whole:.1%}" if whole else ""
        times = duration_text(total.nanoseconds), f"{total.calls:,}", duration_text(total.nanoseconds / total.calls)
        rate = ""
        if total.nbytes and total.nanoseconds:
            rate = _scaled(total.nbytes * 1e9 / total.nanoseconds, ("B/s", "kB/s", "MB/s", "GB/s", "TB/s"))
        lines.append([share, *times, rate, printable(name, _NAME_WIDTH)])
    return lines


def table_text(events: Iterable[TraceEvent]) -> str:
    """The GPU's work, and then the host's ranges, each with the longest first."""
    work: dict[tuple[str, str], _Total] = {}
    ranges: dict[tuple[str, str], _Total] = {}
    for event in events:
        if event.kind != "mark":
            totals, key = ranges if event.kind == "range" else work, (event.kind, event.name)
            total = totals.get(key) or totals.setdefault(key, _Total())
            total.calls += 1
            total.nanoseconds += event.duration_ns
            total.nbytes += event.nbytes or 0
    sections = [_section("On the GPU", work, sum(total.nanoseconds for total in work.values()) or 1)] if work else []
    if ranges:
        sections.append(_section("Ranges on the host", ranges, 0))
    widths = [max((len(line[column]) for lines in sections for line in lines), default=0) for column in range(5)]
    texts = ["\n".join("  ".join(map(str.rjust, line, [*widths, 0])).rstrip() for line in lines) for lines in sections]
    return "\n\n".join(texts if work else ["No work on the GPU was recorded.", *texts])
