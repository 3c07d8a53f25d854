"""The matrix's figures, as heat maps and as tables beside the targets."""

from __future__ import annotations

import statistics
from collections import defaultdict

from charts import saved
from markdown import Row, number, table, target
from matplotlib.figure import Figure

EXACT = "exact sum"
#: The median, the tenth percentile, the worst cell, and the exact sum's worst.
GPU_TARGETS = (0.85, 0.60, 0.35, 0.15)
CPU_TARGETS = (0.60, 0.30, 0.15, 0.10)
TWO_CORE_TARGETS = (0.45, None, None, None)


def _has_two_cores(row: Row) -> bool:
    return bool(row["device"] == "cpu" and row["threads"] <= 2)


def _loses(row: Row) -> bool:
    least = 0.5 if _has_two_cores(row) and row["operator"] == "norm" else 0.9
    return row["speed_up"] is not None and row["speed_up"] < least


def _heat_map(rows: list[Row], name: str, device: str) -> str:
    """Each cell shows its median over the seeds."""
    shares = defaultdict(list)
    for row in rows:
        shares[row["type"], row["operator"], row["layout"]].append(row["share"])
    types, operators, layouts = (list(dict.fromkeys(each)) for each in zip(*shares, strict=True))
    figure = Figure(figsize=(4.2 * len(types) + 1, 3.8), layout="constrained")
    for axes, type_name in zip(figure.subplots(1, len(types), sharey=True), types, strict=True):
        grid = [
            [statistics.median(shares[type_name, operator, layout]) for layout in layouts]
            for operator in operators
        ]
        axes.pcolormesh(grid, vmin=0, vmax=1, cmap="viridis")
        for y, line in enumerate(grid):
            for x, share in enumerate(line):
                colour = "white" if share < 0.6 else "black"
                label = f"{100 * share:.0f}"
                axes.text(x + 0.5, y + 0.5, label, ha="center", va="center", size=8, color=colour)
        axes.set(title=f"{device}: {type_name}", ylim=(len(operators), 0))
        axes.set_xticks([x + 0.5 for x in range(len(layouts))], layouts, rotation=55, ha="right")
        axes.set_yticks([y + 0.5 for y in range(len(operators))], operators)
    return saved(
        figure, f"matrix-{name}", f"{device}: each cell's share of the ceiling, in percent"
    )


def _summary(rows: list[Row]) -> str:
    on_cpu = TWO_CORE_TARGETS if _has_two_cores(rows[0]) else CPU_TARGETS
    goals = on_cpu if rows[0]["device"] == "cpu" else GPU_TARGETS
    figures, losses = {}, {}
    for seed in dict.fromkeys(row["seed"] for row in rows):
        cells = [row for row in rows if row["seed"] == seed]
        shares = [row["share"] for row in cells if row["operator"] != EXACT]
        figures[seed] = (
            statistics.median(shares),
            statistics.quantiles(shares, n=10)[0],
            min(shares),
            min(row["share"] for row in cells if row["operator"] == EXACT),
        )
        losses[seed] = sum(map(_loses, cells)), sum(row["speed_up"] is not None for row in cells)
    names = ("Median cell", "Tenth percentile", "Worst cell", "Worst cell of the exact sum")
    lines = [
        [
            name,
            *(number(each[k]) for each in figures.values()),
            target(number(goal), all(each[k] >= (goal or 0) for each in figures.values())),
        ]
        for k, (name, goal) in enumerate(zip(names, goals, strict=True))
    ]
    counts = [f"{lost} of {timed}" if timed else "" for lost, timed in losses.values()]
    if any(counts):
        met = not any(lost for lost, _ in losses.values())
        lines.append(["Cells that lose to PyTorch", *counts, target("0", met)])
    header = ["Share of the ceiling", *(f"Seed {seed}" for seed in figures), "Target"]
    return table("|".join(header), lines)


def _on(device: str, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["device"] == device]


def heat_maps(rows: list[Row]) -> str:
    gpu_map = _heat_map(_on("cuda", rows), "gpu", "GPU")
    on_cpu = _on("cpu", rows)
    return f"{gpu_map}\n\n" + _heat_map(on_cpu, "cpu", f"CPU, {on_cpu[0]['threads']} cores")


def cpu(rows: list[Row]) -> str:
    return _summary(_on("cpu", rows))


def gpu(rows: list[Row]) -> str:
    return _summary(_on("cuda", rows))
