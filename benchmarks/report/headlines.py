"""The table that opens the page: each verb beside its best peer."""

from __future__ import annotations

from cpu_tables import peers_of
from markdown import Row, speed_up, table

#: What a Python case times beside lanefold and its peers.
NOT_PEERS = ("lanefold", "with an index", "ceiling", "a copy")
#: A title, and the names of the cases on the GPU and on the CPU.
CASES = [
    ("Sum of a whole array", "whole: sum float32", "sum"),
    (
        "Sums down wide columns",
        "GPU axes: sum (16384, 16384), axis 0",
        "sum (8192, 8192), axis 0",
    ),
    (
        "Variances of rows of 768",
        "GPU axes: var (2^18, 768), axis 1",
        "CPU axes: var (2^16, 768), axis 1",
    ),
    ("Sums of ragged segments of about 32", "ragged: mean length 32", None),
    ("Running sum", "scan: sum float32, one dimension", "scans: cumsum (2^26), axis 0"),
    (
        "Running sums of rows of 50",
        "GPU scans: cumsum (2^22, 50), axis 1",
        "scans: cumsum (2^20, 50), axis 1",
    ),
    (
        "Moving means of 7, down columns",
        "windows: mean of 7, (16384, 16384), axis 0",
        "windows: mean (4096, 4096), axis 0, windows of 7",
    ),
    ("Sums by 16 keys", "keys on a GPU: 2^26 values, 16 keys", "keys: 2^24 values, 16 keys"),
    (
        "Sums by 65,536 keys",
        "keys on a GPU: 2^26 values, 2^16 keys",
        "keys: 2^24 values, 2^16 keys",
    ),
    (
        "Sums of rows of 64 by key",
        "keys on a GPU: 2^22 rows of 64, 2^17 keys",
        "keys: 2^20 rows of 64, 32,768 keys",
    ),
    ("Sums of 2^22 outputs over ranks", None, "sum of a row a rank, 2^22 outputs"),
]


def _name(row: Row) -> str:
    return ": ".join(row[key] for key in ("group", "case", "label") if key in row)


def _beside_best_peer(row: Row) -> str:
    if leads := peers_of(row):
        best = min(leads, key=lambda who: leads[who])
        return f"{speed_up(leads[best])} {best}"
    if "speed_up" in row:
        return f"{speed_up(row['speed_up'])} {row['peer']}"
    times = row["microseconds"]
    best = min((who for who in times if who not in NOT_PEERS), key=times.get)
    return f"{speed_up(times[best] / times['lanefold'])} {best}"


def verbs(rows: list[Row]) -> str:
    # Of a case's two rows, the last has the real peer, or all the threads.
    named = {_name(row): row for row in rows}
    lines = (
        [title, *(_beside_best_peer(named[name]) if name else "" for name in names)]
        for title, *names in CASES
    )
    return table("Float32|On the GPU|On the CPU", lines)
