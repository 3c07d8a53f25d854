"""Charts of bandwidth against size and against row length, written to docs/charts/."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from cpu_tables import SIZE, SWEEP, peers_of
from markdown import Row
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
#: By the name of a line: its points, as (length, GB/s).
Lines = dict[str, list[tuple[int, float]]]


def _draw(axes: Any, title: str, across: str, lines: Lines) -> None:
    for name, points in lines.items():
        style = {"color": "grey", "linestyle": ":"} if name == "ceiling" else {"marker": "."}
        if not name.startswith("lanefold") and name != "ceiling":
            style["linestyle"] = "--"
        axes.plot(*zip(*sorted(points), strict=True), label=name, linewidth=1.2, **style)
    axes.set_xscale("log", base=2)
    axes.set(title=title, xlabel=across, ylabel="GB/s", ylim=(0, None))
    axes.legend(
        fontsize="small", frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.2)
    )
    axes.spines[["top", "right"]].set_visible(False)


def saved(figure: Figure, name: str, caption: str) -> str:
    """Writes a chart's file, and gives the Markdown that shows it."""
    (DOCS / "charts").mkdir(exist_ok=True)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lanefold"}):
        figure.savefig(DOCS / "charts" / f"{name}.svg", metadata={"Date": None, "Creator": None})
    return f"![{caption}](charts/{name}.svg)"


def _chart(name: str, panels: list[tuple[str, str, Lines]]) -> str:
    figure = Figure(figsize=(4.6 * len(panels), 4), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels)), panels, strict=True):
        _draw(axes, *panel)
    return saved(figure, name, "; ".join(title for title, _, _ in panels))


def _gpu_lines(rows: Iterable[Row], label: str = "lanefold") -> Lines:
    lines: Lines = {}
    for row in rows:
        lines.setdefault(label, []).append((row["length"], row["gb_per_s"]))
        if row["peer"]:
            lines.setdefault(row["peer"], []).append((row["length"], row["peer_gb_per_s"]))
    return lines


def gpu(rows: list[Row]) -> str:
    def series(name: str, label: str = "lanefold") -> Lines:
        return _gpu_lines((row for row in rows if row["series"] == name), label)

    def under_ceiling(lines: Lines) -> Lines:
        lengths = [length for points in lines.values() for length, _ in points]
        ends = min(lengths), max(lengths)
        return {**lines, "ceiling": [(end, rows[0]["ceiling_gb_per_s"]) for end in ends]}

    by_length = series("float32 rows", "lanefold, rows")
    by_length |= series("float32 columns", "lanefold, columns")
    by_length["CUB, rows"] = by_length.pop("CUB")
    return _chart(
        "gpu",
        [
            ("Sum, back to back on a stream", "values", under_ceiling(series("on a stream"))),
            ("Sums of a float32 matrix", "row length", under_ceiling(by_length)),
        ],
    )


def _add_cpu_points(lines: Lines, length: int, row: Row, label: str = "lanefold") -> None:
    ratios = {label: 1.0, **peers_of(row)}
    if label != "lanefold, columns":
        ratios["ceiling"] = row["ceiling"]
    for name, ratio in ratios.items():
        lines.setdefault(name, []).append((length, row["GB/s"] / ratio))


def cpu(rows: list[Row]) -> str:
    by_threads: dict[int, Lines] = {}
    by_length: Lines = {}
    for row in rows:
        if size := SIZE.fullmatch(row["label"]):
            _add_cpu_points(by_threads.setdefault(int(row["thread_count"]), {}), int(size[1]), row)
        elif (sweep := SWEEP.fullmatch(row["label"])) and sweep[1].endswith("float32"):
            kind = "rows" if "rows" in sweep[1] else "columns"
            peers = {f"vs {who}, {kind}": ratio for who, ratio in peers_of(row).items()}
            own = {"GB/s": row["GB/s"], "ceiling": row["ceiling"], **peers}
            _add_cpu_points(by_length, int(sweep[2]), own, f"lanefold, {kind}")
    sizes = [
        (f"Sum, {threads} thread{'s' * (threads > 1)}", "values", lines)
        for threads, lines in by_threads.items()
    ]
    return _chart("cpu", [*sizes, ("Sums of a float32 matrix", "row length", by_length)])
