"""Times each cell of the matrix beside PyTorch. Other options are other benchmarks'."""

from __future__ import annotations

import argparse
import itertools
import math
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec

import lanefold as lf
from timing import Bench, Call

#: The bytes of each cell's input, by device.
SIZES = {"cpu": 1 << 28, "cuda": 1 << 30}
#: The share of NaNs in the input of an operator that skips them.
NAN_SHARE = 0.01
#: An operator's cells take turns of at least this long, for this many rounds.
TURN_SECONDS = 0.004
ROUNDS = 3
#: A call that takes longer than this is timed once.
SLOW_SECONDS = 0.1


def _seconds(calls: dict[str, Call], device: str) -> dict[str, float]:
    """The median time of each call. All are one library's, so no other's threads are spinning."""
    import torch

    def turn(call: Call, repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / repeats

    first = {name: turn(call, 1) for name, call in calls.items()}
    times = {name: [once] if once > SLOW_SECONDS else [] for name, once in first.items()}
    for _, (name, call) in itertools.product(range(ROUNDS), calls.items()):
        if first[name] <= SLOW_SECONDS:
            times[name].append(turn(call, math.ceil(TURN_SECONDS / first[name])))
    return {name: statistics.median(each) for name, each in times.items()}


def _run_type(bench: Bench, device: str, seed: int, type_name: str, with_peer: bool) -> None:
    import torch
    from matrix import OPERATORS, Problem, layouts

    def title(name: str, kind: str) -> str:
        return f"{device}: {name} of {type_name}, {kind}"

    cells = [(name, kind) for kind in layouts(seed) for name in OPERATORS]
    cells = [cell for cell in cells if bench.wants(title(*cell))]
    if not cells:
        return
    dtype = getattr(torch, type_name)
    pool = torch.randn(SIZES[device] // dtype.itemsize, dtype=dtype, device=device)
    with_nans = pool.masked_fill(torch.rand(len(pool), device=device) < NAN_SHARE, torch.nan)
    problems = {kind: Problem(pool, with_nans, layout) for kind, layout in layouts(seed).items()}
    if device == "cuda":
        with ThreadPoolExecutor(os.cpu_count()) as threads:  # A first call compiles its kernel.
            list(threads.map(lambda cell: problems[cell[1]].run_once(OPERATORS[cell[0]]), cells))

    for name, operator in OPERATORS.items():
        wanted = {kind: each for kind, each in problems.items() if (name, kind) in cells}
        if not wanted:
            continue
        sizes = {kind: each.checked_bytes(operator) for kind, each in wanted.items()}
        calls = {kind: each.ours(operator) for kind, each in wanted.items()}
        ours = _seconds({"read": partial(lf.bit_or, pool.view(torch.int64)), **calls}, device)
        peers = {kind: each.peer(operator) for kind, each in wanted.items() if with_peer}
        theirs = _seconds({"read": pool.sum, **{k: v for k, v in peers.items() if v}}, device)
        ceiling = pool.nbytes / min(ours["read"], theirs["read"])
        for kind, problem in wanted.items():
            share = sizes[kind] / ours[kind] / ceiling
            lead = theirs[kind] / ours[kind] if kind in theirs else None
            beside = f", {lead:.2f}x PyTorch" if lead else ""
            print(f"{title(name, kind)}: {share:.3f} of {ceiling / 1e9:.1f} GB/s{beside}")
            bench.record(
                device=device,
                threads=lf.get_num_threads(),
                seed=seed,
                operator=name,
                type=type_name,
                layout=kind,
                shape=problem.values(operator).shape,
                ceiling_gb_per_s=ceiling / 1e9,
                share=share,
                speed_up=lead,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--only", nargs="+", default=["*"], help="shell patterns, such as 'cpu: var*'"
    )
    parser.add_argument("--json", help="a file for the figures, one JSON object a line")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="each draws the lengths")
    parser.add_argument("--no-peer", action="store_true", help="leave PyTorch's times out")
    options, _ = parser.parse_known_args()
    if not find_spec("torch"):
        print("The matrix is skipped: it needs PyTorch.")
        return
    import torch
    from matrix import TYPES

    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    with open(options.json, "w") if options.json else nullcontext() as log:
        for device, seed in itertools.product(devices, options.seeds):
            torch.manual_seed(seed)
            for type_name in TYPES:
                _run_type(Bench(options.only, log), device, seed, type_name, not options.no_peer)


if __name__ == "__main__":
    main()
