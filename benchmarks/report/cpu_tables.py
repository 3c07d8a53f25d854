"""Tables of bench_cpu's figures."""

from __future__ import annotations

import re

from markdown import Row, number, speed_up, table, target

#: The cases that charts show.
SIZE = re.compile(r"sum of (\d+) values")
SWEEP = re.compile(r"(sweep of .*): (\d+)")


def peers_of(row: Row) -> dict[str, float]:
    return {key[3:]: ratio for key, ratio in row.items() if key.startswith("vs ")}


def setup(rows: list[Row]) -> str:
    context = rows[0]["context"]
    runs = rows[0]["repetitions"]
    return (
        f"{context['num_cpus']} cores, {context['kernels']} kernels, g++ {context['compiler']}; "
        + (f"the median of {runs} repetitions." if runs > 1 else "one repetition.")
    )


def mid_sizes(rows: list[Row]) -> str:
    """Sums of 2^18 to 2^22 values on all the threads."""
    most = max(row["thread_count"] for row in rows)
    leads = {
        f"2^{int(size[1]).bit_length() - 1}": peers_of(row)["Eigen"]
        for row in rows
        if (size := SIZE.fullmatch(row["label"]))
        and row["thread_count"] == most
        and 1 << 18 <= int(size[1]) <= 1 << 22
    }
    goal = target("0.9x", min(leads.values()) >= 0.9)
    header = "|".join(["Values", *leads, "Target"])
    return table(header, [["Over Eigen", *map(speed_up, leads.values()), goal]])


def cases(rows: list[Row]) -> str:
    shown: dict[tuple[str, float], Row] = {}
    for row in rows:
        if sweep := SWEEP.fullmatch(row["label"]):
            slowest = {**row, "label": f"{sweep[1]}, slowest at {sweep[2]}"}
            key = sweep[1], row["thread_count"]
            shown[key] = min(shown.get(key, slowest), slowest, key=lambda each: each["ceiling"])
        elif not SIZE.fullmatch(row["label"]):
            shown[row["label"], row["thread_count"]] = row

    def cells(row: Row) -> list[str]:
        return [
            row["label"],
            number(row["thread_count"], 0),
            number(row["GB/s"], 1),
            number(row["ceiling"], 3),
            target(number(row["target"] or None), row["ceiling"] >= row["target"]),
            "; ".join(f"{speed_up(ratio)} {peer}" for peer, ratio in peers_of(row).items()),
        ]

    return table(
        "Case|Threads|GB/s|Of the ceiling|Target|Against peers", map(cells, shown.values())
    )
