"""Tables of bench_gpu_cuda's figures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import median

from markdown import Row, number, speed_up, table, target


def _cases(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        goals = [
            number(row["ceiling_target"], 2, " of the ceiling"),
            number(row["peer_target"], 3, "").rstrip("0") + "x" * bool(row["peer_target"]),
        ]
        large = (row["bytes"] or 0) >= 1 << 24
        return [
            row["case"],
            number(row["microseconds"], 1 if row["microseconds"] > 20 else 2),
            number(row["gb_per_s"], 0) if large else "",
            number(row["of_ceiling"], 3) if large else "",
            row["peer"] or "",
            speed_up(row["speed_up"], 3),
            target(", ".join(filter(None, goals)), not row["missed"]),
        ]

    return table("Case|µs|GB/s|Of the ceiling|Peer|Speed-up|Target", map(cells, rows))


def _groups(rows: list[Row], *groups: str) -> list[Row]:
    return [row for row in rows if row["group"] in groups]


def setup(rows: list[Row]) -> str:
    first = rows[0]
    return (
        f"{first['device']}, CUDA {first['cuda']}, CUB {first['cub']}. "
        f"The ceiling is {first['ceiling_gb_per_s']:,.0f} GB/s."
    )


def whole(rows: list[Row]) -> str:
    small = [row for row in _groups(rows, "size") if row["peer_target"]]
    return _cases(
        _groups(rows, "whole") + small + _groups(rows, "statistics", "two arrays", "exact")
    )


def _leads(rows: list[Row], corner: str, split: Callable[[str], Sequence[str]]) -> str:
    """Speed-ups in a grid. `split` gives a case's line and column."""
    grid: dict[str, dict[str, str]] = {}
    for row in rows:
        line, column = split(row["case"])
        lead = number(row["speed_up"], 2 if row["speed_up"] >= 0.01 else 3)
        grid.setdefault(line, {})[column] = target(lead, not row["missed"])
    columns = list(dict.fromkeys(column for cells in grid.values() for column in cells))
    lines = ([line, *(cells.get(each, "") for each in columns)] for line, cells in grid.items())
    return table("|".join([corner, *columns]), lines)


def layers(rows: list[Row]) -> str:
    return _leads(_groups(rows, "layer"), "Against CUB", lambda case: case.split(", ")[::-1])


def scans(rows: list[Row]) -> str:
    swept: dict[str, list[Row]] = {}
    for row in _groups(rows, "scan sweep"):
        swept.setdefault(row["case"].split()[0], []).append(row)
    slowest = [min(each, key=lambda row: row["speed_up"]) for each in swept.values()]
    named = [{**row, "case": f"the slowest of a sweep: sum {row['case']}"} for row in slowest]
    # A case with two rows is shown beside its last peer.
    cases = {row["case"]: {**row, "of_ceiling": None} for row in _groups(rows, "scan") + named}
    return _cases(list(cases.values()))


def windows(rows: list[Row]) -> str:
    def split(case: str) -> tuple[str, str]:
        operator, rest = case.split(" of ")
        return rest, operator

    return _leads(_groups(rows, "windows"), "Window and shape", split)


def types(rows: list[Row]) -> str:
    by_type: dict[str, list[str]] = {}
    for row in _groups(rows, "type"):
        share = target(number(row["of_ceiling"], 3), not row["missed"])
        peer = f" ({speed_up(row['speed_up'])} CUB)" if row["peer"] else ""
        by_type.setdefault(row["case"].split()[1], []).append(share + peer)
    return table("Type|sum|min|max|argmin|argmax", ([name, *all] for name, all in by_type.items()))


def kernels(rows: list[Row]) -> str:
    best = {row["case"]: row for row in _groups(rows, "kernel") if not row["peer_target"]}

    def cells(row: Row) -> list[str]:
        return [
            row["case"],
            number(row["microseconds"], 0),
            target(speed_up(row["speed_up"], 3), not row["missed"]),
            speed_up(best[row["case"]]["speed_up"], 3) if row["case"] in best else "",
        ]

    cases = [row for row in _groups(rows, "kernel") if row["peer_target"]]
    return table("Case|µs|Against CUB|Against its best algorithm", map(cells, cases))


def shapes(rows: list[Row]) -> str:
    ragged = [{**row, "case": f"ragged, {row['case']}"} for row in _groups(rows, "ragged")]
    return _cases(_groups(rows, "axis") + ragged)


def sweeps(rows: list[Row]) -> str:
    def cells(series: str) -> list[str]:
        points = [row for row in rows if row["series"] == series]
        worst = min(points, key=lambda row: row["of_ceiling"])
        return [
            series,
            number(worst["of_ceiling"]),
            number(worst["length"], 0),
            number(median(row["of_ceiling"] for row in points)),
            target(number(worst["ceiling_target"]), not worst["missed"]),
        ]

    names = dict.fromkeys(row["series"] for row in _groups(rows, "sweep"))
    return table("Sweep|Slowest|At length|Median|Target", map(cells, names))
