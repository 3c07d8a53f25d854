"""Prints the README's table of answers, by running each case in lanefold and in a peer.

A row whose peer is not installed is left out, with a note on stderr. No answer here depends on the
processor or on the number of threads.
"""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import lanefold as lf
import numpy as np

HEADING = "| Case | Peer | It gives | lanefold gives |\n|---|---|--:|--:|"


def running_sum(numpy: Any) -> tuple[str, str]:
    ones = np.broadcast_to(np.float32(1), 2**25)
    return f"{numpy.cumsum(ones)[-1]:,.0f}", f"{lf.cumsum(ones)[-1]:,.0f}"


def column_mean(numpy: Any) -> tuple[str, str]:
    table = np.full((1_000_000, 2), 0.1, np.float32)
    return f"{numpy.mean(table, axis=0)[0]:.6f}", f"{lf.mean(table, axis=0)[0]:.6f}"


def moving_sum(bottleneck: Any) -> tuple[str, str]:
    x = np.array([1, np.inf, 1, 1])
    return f"{bottleneck.move_sum(x, 2)[-1]:g}", f"{lf.reduce_windows(x, 2, 'sum')[-1]:g}"


def sum_by_key(torch: Any) -> tuple[str, str]:
    ones, keys = torch.ones(1000, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64)
    theirs = torch.zeros(1, dtype=torch.bfloat16).index_add(0, keys, ones)
    return f"{theirs.item():,.0f}", f"{lf.reduce_by_key(ones, keys, 'sum').item():,.0f}"


def large_norm(torch: Any) -> tuple[str, str]:
    x = torch.tensor([3e20, 4e20], dtype=torch.float32)
    return f"{torch.linalg.norm(x).item():g}", f"{lf.norm(x).item():g}"


def two_chunkings(dask_array: Any) -> tuple[str, str]:
    arrays = [dask_array.from_array(np.full(1000, 0.1, np.float32), size) for size in (100, 500)]

    def sums(function: Callable[[Any], Any]) -> str:
        return " and ".join(f"{function(x).compute(scheduler='sync'):.5f}" for x in arrays)

    return sums(dask_array.sum), sums(lf.sum)


class Case(NamedTuple):
    text: str
    peer: str
    module: str
    #: Takes the peer's module, and gives its answer and lanefold's.
    answers: Callable[[Any], tuple[str, str]]

    def row(self) -> str:
        theirs, ours = self.answers(importlib.import_module(self.module))
        return f"| {self.text} | {self.peer} | {theirs} | {ours} |"


CASES = [
    Case("The end of the running sum of 2^25 float32 ones", "NumPy", "numpy", running_sum),
    Case("Column means of a million rows of float32 0.1", "NumPy", "numpy", column_mean),
    Case("The last moving sum of 2 over 1, inf, 1, 1", "bottleneck", "bottleneck", moving_sum),
    Case("1,000 bfloat16 ones, summed under one key", "PyTorch `index_add`", "torch", sum_by_key),
    Case("The norm of float32 3e20 and 4e20", "PyTorch", "torch", large_norm),
    Case(
        "The sum of 1,000 float32 0.1, in chunks of 100 and of 500",
        "Dask",
        "dask.array",
        two_chunkings,
    ),
]


def main() -> None:
    print(HEADING)
    for case in CASES:
        if importlib.util.find_spec(case.module.partition(".")[0]):
            print(case.row())
        else:
            print(f"Left out, for lack of {case.module}: {case.text}", file=sys.stderr)


if __name__ == "__main__":
    main()
