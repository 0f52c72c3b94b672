"""Draws docs/performance.svg from the recorded results."""

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from page import PAGE, latest_tables
from report import Json
from rows import CUPY, NVIDIA, OURS, C

COLOURS = {OURS: "#0b62c4", NVIDIA: "#c9741a", CUPY: "#8e6bb8"}


def draw_ratios(axes: Axes, tables: dict[str, Json]) -> None:
    bars = {"a call through the bindings (mean)": tables["calls"]["geometric_mean"]}
    for key in ("imports", "first-result", "objects", "views", "size", "memory"):
        bars |= {row["name"]: row["ratios"][NVIDIA][1] for row in tables[key]["rows"] if row["goals"]}
    bars["every operation of core (mean)"] = tables["sweep"]["geometric_mean"]
    drawn = axes.barh(list(bars), [ratio - 1 for ratio in bars.values()], left=1, color=COLOURS[OURS])
    axes.bar_label(drawn, [f"{ratio:.{int(ratio < 10)}f}" for ratio in bars.values()], padding=3)
    axes.set(xscale="log", xlim=(0.4, 2 * max(bars.values())), xlabel="NVIDIA's cost divided by ours")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title("Times as fast, or as small", loc="left", weight="bold")


def draw_launches(axes: Axes, rows: list[Json]) -> None:
    height = 0.28
    for place, (name, colour) in enumerate(COLOURS.items()):
        entered = {index: row["medians"] for index, row in enumerate(rows) if name in row["medians"]}
        added = [1e9 * (medians[name] - medians[C]) for medians in entered.values()]
        drawn = axes.barh([index + (place - 1) * height for index in entered], added, height, color=colour, label=name)
        axes.bar_label(drawn, fmt="{:,.0f}", padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(xlabel="nanoseconds more than from C")
    axes.margins(x=0.12)
    axes.legend(frameon=False)
    axes.set_title("What Python adds to a launch", loc="left", weight="bold")


def main() -> None:
    tables = latest_tables()
    # The same results then give the same file.
    matplotlib.rcParams.update({"svg.hashsalt": "chart", "svg.fonttype": "none", "font.size": 10})
    figure = Figure(figsize=(8, 8.5), layout="constrained")
    top, bottom = figure.subplots(2)
    draw_ratios(top, tables)
    draw_launches(bottom, tables["launches"]["rows"])
    for axes in top, bottom:
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
