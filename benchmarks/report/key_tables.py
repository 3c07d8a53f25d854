"""Tables of the figures of sums by key."""

from __future__ import annotations

from markdown import Row, number, speed_up, table, target

#: With an index, rows of 64 values or more have this share of the ceiling as their target.
INDEXED_TARGET = 0.85


def _times(row: Row) -> dict[str, float]:
    times: dict[str, float] = row["microseconds"]
    return times


def _width(row: Row) -> int:
    _, is_rows, rest = row["case"].partition(" rows of ")
    return int(rest.partition(", ")[0].replace(",", "")) if is_rows else 1


def gpu(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        times = _times(row)
        ours, share = times["lanefold"], times["ceiling"] / times["with an index"]
        lead = min(times["PyTorch"], times["JAX"]) / ours
        return [
            row["case"],
            number(ours, 0),
            speed_up(lead),
            target(f"{row['target']:g}x", lead >= row["target"]),
            speed_up(times["deterministic PyTorch"] / ours),
            number(times["with an index"], 0),
            target(number(share), _width(row) < 64 or share >= INDEXED_TARGET),
        ]

    header = (
        "Case|µs|Over the best atomics|Target|Over deterministic PyTorch"
        "|With an index, µs|Of the ceiling"
    )
    return table(header, (cells(row) for row in rows if row["group"] == "keys on a GPU"))


def sweep(rows: list[Row]) -> str:
    grid: dict[int, dict[str, str]] = {}
    for row in (each for each in rows if each["group"] == "sweep of keys on a GPU"):
        times = _times(row)
        shares = (number(times["ceiling"] / times[who]) for who in ("lanefold", "with an index"))
        grid.setdefault(_width(row), {})[row["case"].rpartition(", ")[2]] = "; ".join(shares)
    counts = list(grid[1])
    lines = (
        [f"{width:,}", *(cells.get(count, "") for count in counts)] for width, cells in grid.items()
    )
    return table("|".join(["Values in a row", *counts]), lines)


def cpu(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        (_, ours), (_, indexed), *peers, _ = _times(row).items()
        main, its_time = peers[0]
        return [
            row["case"],
            "all" if row["group"] == "keys" else "1",
            number(ours / 1e3, 1),
            number(indexed / 1e3, 1),
            "; ".join(f"{speed_up(time / ours)} {who}" for who, time in peers),
            target(f"{row['target']:g}x {main}", its_time / ours >= row["target"]),
        ]

    cases = [row for row in rows if row["group"] in ("keys", "keys on one thread")]
    return table("Case|Threads|ms|With an index|Against peers|Target", map(cells, cases))
