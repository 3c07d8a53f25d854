"""Tables of the figures of Python, of ranks and streams, and of compile time."""

from __future__ import annotations

from statistics import geometric_mean

from markdown import Row, number, speed_up, table, target

GEOMETRIC_MEAN_TARGET = 3


def _lead(row: Row) -> float:
    """The speed-up that the target is about: over the best peer, or for a small call the first."""
    ours, *peers = row["microseconds"].values()
    return float((min(peers) if row["bytes"] else peers[0]) / ours)


def _goal(ratio: float, least: float | None) -> str:
    return target(f"{least:.3g}x", ratio >= least) if least else ""


def _bandwidths(rows: list[Row]) -> str:
    names = list(dict.fromkeys(who for row in rows for who in row["microseconds"]))

    def cells(row: Row) -> list[str]:
        speeds = {who: row["bytes"] / time / 1e3 for who, time in row["microseconds"].items()}
        digits = 1 if max(speeds.values()) < 1000 else 0
        figures = [number(speeds.get(who), digits) for who in names]
        return [row["case"], *figures, speed_up(_lead(row)), _goal(_lead(row), row["target"])]

    return table("|".join(["GB/s", *names, "Over the best", "Target"]), map(cells, rows))


def python_setup(rows: list[Row]) -> str:
    (setup,) = (row for row in rows if row["group"] == "setup")
    versions = ", ".join(map(" ".join, setup["versions"].items()))
    return f"{setup['threads']} cores; {versions}."


def python_cpu(rows: list[Row]) -> str:
    mean = geometric_mean(_lead(row) for row in rows if row["group"] == "CPU axes")
    return (
        _bandwidths([row for row in rows if row["group"] in ("CPU whole", "CPU axes")])
        + f"\n\nThe geometric mean over the axis cases is {speed_up(mean)} the best peer "
        + f"(target {_goal(mean, GEOMETRIC_MEAN_TARGET)})."
    )


def python_two_arrays(rows: list[Row]) -> str:
    return _bandwidths([row for row in rows if row["group"] == "CPU two arrays"])


def python_gpu(rows: list[Row]) -> str:
    return _bandwidths([row for row in rows if row["group"].startswith("GPU") and row["bytes"]])


def python_calls(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        (_, ours), *peers = row["microseconds"].items()
        if not peers:
            limit = target(f"under {row['target']:g} s", ours < 1e6 * row["target"])
            return [row["case"], number(ours, 0), "", "", limit]
        others = "; ".join(f"{who} {number(time)}" for who, time in peers)
        lead = _lead(row)
        return [row["case"], number(ours), others, speed_up(lead), _goal(lead, row["target"])]

    groups = ("calls", "first", "GPU Reduce", "mid-sized")
    calls = [row for row in rows if row["group"] in groups and not row["bytes"]]
    return table("Call|µs|Peers' µs|Over the first peer|Target", map(cells, calls))


def one_thread(rows: list[Row]) -> str:
    cases = [row for row in rows if row["group"] == "one thread"]

    def cells(operator: str) -> list[str]:
        mine = [row for row in cases if row["case"].startswith(f"{operator} of ")]
        worst = min(mine, key=_lead)
        missed = sum(_lead(row) < row["target"] for row in mine)
        return [
            operator,
            speed_up(geometric_mean(map(_lead, mine))),
            speed_up(_lead(worst)),
            worst["case"].removeprefix(f"{operator} of "),
            target(number(worst["target"], unit="x"), missed == 0),
            f"{missed} of {len(mine)}",
        ]

    operators = dict.fromkeys(row["case"].split()[0] for row in cases)
    header = "Over the best peer|Geometric mean|Worst|Worst case|Target|Cases under it"
    return table(header, map(cells, operators))


def scans(rows: list[Row]) -> str:
    """A scan on all threads has its target beside a copy, and on one thread beside NumPy."""

    def cells(row: Row) -> list[str]:
        (_, ours), *peers = row["microseconds"].items()
        leads = {who: time / ours for who, time in peers}
        main = "a copy" if row["group"] == "scans" else peers[0][0]
        return [
            row["case"],
            "1" if row["group"].endswith("one thread") else "all",
            number(ours / 1e3, 1),
            "; ".join(f"{speed_up(lead)} {who}" for who, lead in leads.items()),
            target(f"{row['target']:g}x {main}", leads[main] >= row["target"]),
        ]

    cases = [row for row in rows if row["group"].startswith(("scans", "windows"))]
    return table("Case|Threads|ms|Against peers|Target", map(cells, cases))


def frameworks(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        ours, lead = row["microseconds"]["lanefold"], _lead(row)
        return [row["case"], number(ours / 1e3, 1), speed_up(lead), _goal(lead, row["target"])]

    cases = [row for row in rows if row["group"] in ("labelled", "training")]
    return table("Case|ms|Over the peer|Target", map(cells, cases))


def ranks(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        goal = number(row["peer_target"], 2, "x")
        return [
            row["case"],
            str(row["ranks"]),
            number(row["microseconds"], 1),
            row["peer"],
            speed_up(row["speed_up"]),
            target(goal, not row["missed"]),
        ]

    return table("Case|Ranks|µs|Peer|Speed-up|Target", map(cells, rows))


def compile_time(rows: list[Row]) -> str:
    seconds = rows[0]["seconds"]
    goal = target("the target is no more than CUB's", seconds["lanefold"] <= seconds["CUB"])
    return (
        f"`nvcc {rows[0]['flags']}` takes {seconds['lanefold']} s on a file with one sum, and "
        f"{seconds['CUB']} s on the same file with CUB ({goal})."
    )
