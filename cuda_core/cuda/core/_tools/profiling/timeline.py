"""A trace as an SVG picture. It has no script, and its size does not grow with the number of events."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from cuda.core._tools.profiling.events import TraceEvent
from cuda.core._tools.profiling.names import printable
from cuda.core._tools.profiling.table import duration_text
from cuda.core._tools.profiling.tracks import HOST, Track, place

_LEFT, _PLOT, _RIGHT, _AXIS, _ROW_HEIGHT, _LETTER = 150, 780, 30, 24, 22, 6.7  # in pixels
_MERGED_WITHIN = 2
_MAX_ROWS = 32
_KERNEL_COLORS = ("#8ab8e6", "#8fd19e", "#c3a6e8", "#7fd3d0", "#e8a3c8", "#c2d67a")
_COLORS = {"copy": "#f5b971", "fill": "#ecd96f", "range": "#cfd4da", "mark": "#e5534b"}
_MIXED = "#9aa7b8"


@dataclass
class _Bar:
    """One event, or a run of those that are too close to tell apart."""

    first: TraceEvent
    left: float
    right: float
    nanoseconds: int
    count: int = 1
    is_mixed: bool = False

    def _paint(self, kernels: dict[str, int], span: int) -> str:
        """Kernels take the colors in turn, by name. A run is paler the more of it is idle."""
        if not (color := _MIXED if self.is_mixed else _COLORS.get(self.first.kind)):
            color = _KERNEL_COLORS[kernels.setdefault(self.first.name, len(kernels)) % len(_KERNEL_COLORS)]
        width = self.right - self.left
        busy = min(self.nanoseconds * _PLOT / span / width, 1) if width > _MERGED_WITHIN else 1
        return f'fill="{color}" fill-opacity="{0.4 + 0.6 * busy:.2f}"'

    def svg(self, top: int, kernels: dict[str, int], span: int) -> str:
        name = "several names" if self.is_mixed else printable(self.first.name, 300)
        if self.count > 1:
            name = f"{self.count:,} x {name}"
        left, width = _LEFT + self.left, max(self.right - self.left, 1)
        text = f'<g><title>{escape(name)}: {duration_text(self.nanoseconds)}</title><rect x="{left:.1f}" y="{top}" '
        text += f'width="{width - 0.5 if width > 3 else width:.1f}" height="{_ROW_HEIGHT - 3}" '
        text += f"{self._paint(kernels, span)}/>"
        if (letters := int((width - 6) / _LETTER)) >= 6:
            text += f'<text x="{left + 3:.1f}" y="{top + 13}" fill="#111">{escape(printable(name, letters))}</text>'
        return text + "</g>"


def _bars(events: Iterable[TraceEvent], start: int, span: int) -> tuple[dict[tuple[Track, int], list[_Bar]], int]:
    """By track and depth, and how many events there was no row for."""
    rows: dict[tuple[Track, int], list[_Bar]] = {}
    hidden = 0
    for event, track, depth in place(events):
        if (track, depth) not in rows and len(rows) == _MAX_ROWS:
            hidden += 1
            continue
        bars = rows.setdefault((track, depth), [])
        left, width = (event.start_ns - start) * _PLOT / span, event.duration_ns * _PLOT / span
        last = bars[-1] if bars else None
        is_after_thin = last and (last.count > 1 or last.right - last.left < _MERGED_WITHIN)
        if last and is_after_thin and width < _MERGED_WITHIN and left - last.right < _MERGED_WITHIN:
            last.right = max(last.right, left + width)
            last.nanoseconds += event.duration_ns
            last.count += 1
            last.is_mixed |= event.name != last.first.name
        else:
            bars.append(_Bar(event, left, left + width, event.duration_ns))
    return rows, hidden


def _axis(start: int, span: int, bottom: int) -> list[str]:
    power = 10 ** max(math.floor(math.log10(span / 8)), 0)
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 8 >= span)
    unit, size = next(pair for pair in (("s", 10**9), ("ms", 10**6), ("us", 1000), ("ns", 1)) if step >= pair[1])
    parts = []
    for time in range(-(-start // step) * step, start + span + 1, step):
        x = f"{_LEFT + (time - start) * _PLOT / span:.1f}"
        parts.append(f'<path d="M{x} {_AXIS - 6}V{bottom}" stroke="currentColor" opacity="0.2"/>')
        parts.append(f'<text x="{x}" y="13" text-anchor="middle">{time // size} {unit}</text>')
    return parts


def timeline_svg(events: Iterable[TraceEvent]) -> str:
    """It goes through the events twice. There must be one."""
    start, end = None, -(2**63)
    for event in events:
        start, end = event.start_ns if start is None else start, max(end, event.start_ns + event.duration_ns)
    assert start is not None
    span = max(end - start, 1)
    rows, hidden = _bars(events, start, span)
    bottom = _AXIS + len(rows) * _ROW_HEIGHT
    parts = _axis(start, span, bottom)
    kernels: dict[str, int] = {}
    for index, ((track, depth), bars) in enumerate(sorted(rows.items())):
        top = _AXIS + index * _ROW_HEIGHT
        if not depth:
            label = track.label if track.device == HOST else f"GPU {track.device} {track.label.lower()}"
            parts.append(f'<text x="{_LEFT - 8}" y="{top + 13}" text-anchor="end">{label}</text>')
        parts += [bar.svg(top, kernels, span) for bar in bars]
    if hidden:
        parts.append(f'<text x="{_LEFT}" y="{bottom + 14}">{hidden:,} events are on rows that are not shown.</text>')
    width, height = _LEFT + _PLOT + _RIGHT, bottom + (_ROW_HEIGHT if hidden else 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="Timeline" viewBox="0 0 {width} {height}" '
        f'width="{width}" style="max-width: 100%" font-family="monospace" font-size="11" fill="currentColor">'
        f"{''.join(parts)}</svg>"
    )
