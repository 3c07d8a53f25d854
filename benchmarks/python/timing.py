"""Times a call beside its peers, and reports it."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any, TextIO

import numpy as np

Call = Callable[[], Any]


@dataclass(frozen=True)
class AxisCase:
    operator: str
    shape: tuple[int, ...]
    axis: int | tuple[int, ...] | None

    @property
    def name(self) -> str:
        shape = ", ".join(f"2^{n.bit_length() - 1}" if n >= 1 << 16 else str(n) for n in self.shape)
        return f"{self.operator} ({shape})" + ("" if self.axis is None else f", axis {self.axis}")

    def check(self, result: Any, expected: Any) -> None:
        """Compare with a result that a peer computed in float64."""
        if self.operator == "argmax":
            np.testing.assert_array_equal(result, expected)
        else:
            np.testing.assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max())


def median_seconds(
    calls: dict[str, Call], wait: Callable[[Any], Any], least: float = 0.02
) -> dict[str, float]:
    """The time of each call, over turns of `least` seconds. `wait` takes a turn's last result."""

    def turn(call: Call, repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        wait(result)
        return (time.perf_counter() - start) / repeats

    once = {who: min(turn(call, 1), turn(call, 1)) for who, call in calls.items()}
    times: dict[str, list[float]] = {who: [] for who in calls}
    for round_ in range(5):
        for who, call in calls.items():
            repeats = min(int(least / once[who]) + 1, 2000)
            if once[who] < 0.02:
                turn(call, repeats)  # Meanwhile the last library's threads stop spinning.
            if round_ == 0 or once[who] < 0.1:
                times[who].append(turn(call, repeats))
    return {who: statistics.median(each) for who, each in times.items()}


@dataclass
class Bench:
    patterns: list[str]
    log: TextIO | None

    def wants(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.patterns)

    def compare(
        self,
        group: str,
        name: str,
        calls: dict[str, Call],
        size: int = 0,
        target: float | None = None,
        wait: Callable[[Any], Any] = lambda _: None,
    ) -> None:
        """Report the `median_seconds` of each call, "lanefold" among them.

        `target` is the least speed-up over the first peer, or over the best if `size`, the bytes
        read, is given.
        """
        self.report(group, name, median_seconds(calls, wait), size, target)

    def report(
        self,
        group: str,
        name: str,
        seconds: dict[str, float],
        size: int = 0,
        target: float | None = None,
    ) -> None:
        micro = {who: round(1e6 * each, 3) for who, each in seconds.items()}
        figures = {
            who: f"{size / t / 1e3:.1f} GB/s" if size else f"{t} µs" for who, t in micro.items()
        }
        print(f"{group}: {name}: " + ", ".join(map(" ".join, figures.items())), flush=True)
        self.record(group=group, case=name, microseconds=micro, bytes=size, target=target)

    def record(self, **fields: Any) -> None:
        if self.log:
            print(json.dumps(fields), file=self.log, flush=True)
