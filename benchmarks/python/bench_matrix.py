"""Times each cell of the matrix beside PyTorch. Other options are other benchmarks'."""

from __future__ import annotations

import argparse
import itertools
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any

import lanefold as lf
from timing import Bench, Call, median_seconds

#: The bytes of each cell's input, by device.
SIZES = {"cpu": 1 << 28, "cuda": 1 << 30}
#: The share of NaNs in the input of an operator that skips them.
NAN_SHARE = 0.01


def run(bench: Bench, device: str, seed: int, with_peer: bool) -> None:
    import torch
    from matrix import OPERATORS, TYPES, Problem, layouts

    def wait(_: Any) -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    torch.manual_seed(seed)
    for type_name in TYPES:
        dtype = getattr(torch, type_name)
        pool = torch.randn(SIZES[device] // dtype.itemsize, dtype=dtype, device=device)
        with_nans = pool.masked_fill(torch.rand(len(pool), device=device) < NAN_SHARE, torch.nan)
        # The ceiling is the faster of these two.
        reads: dict[str, Call] = {
            "our read": partial(lf.bit_or, pool.view(torch.int64)),
            "PyTorch's read": pool.sum,
        }
        for (name, operator), (kind, layout) in itertools.product(
            OPERATORS.items(), layouts(seed).items()
        ):
            title = f"{device}: {name} of {type_name}, {kind}"
            if not bench.wants(title):
                continue
            problem = Problem(with_nans if name.startswith("nan") else pool, layout)
            size = problem.checked_bytes(operator)
            calls = {"lanefold": problem.ours(operator), **reads}
            if with_peer and (peer := problem.peer(operator)):
                calls["PyTorch"] = peer
            seconds = median_seconds(calls, wait)
            ceiling = pool.nbytes / min(seconds[who] for who in reads)
            share = size / seconds["lanefold"] / ceiling
            lead = seconds["PyTorch"] / seconds["lanefold"] if "PyTorch" in seconds else None
            beside = f", {lead:.2f}x PyTorch" if lead else ""
            print(f"{title}: {share:.3f} of {ceiling / 1e9:.1f} GB/s{beside}", flush=True)
            bench.record(
                device=device,
                threads=lf.get_num_threads(),
                seed=seed,
                operator=name,
                type=type_name,
                layout=kind,
                shape=problem.values.shape,
                ceiling_gb_per_s=ceiling / 1e9,
                share=share,
                speed_up=lead,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", default="*", help="a shell pattern, such as 'cpu: var*columns'")
    parser.add_argument("--json", help="a file for the figures, one JSON object a line")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="each draws the lengths")
    parser.add_argument("--no-peer", action="store_true", help="leave PyTorch's times out")
    options, _ = parser.parse_known_args()
    if not find_spec("torch"):
        print("The matrix is skipped: it needs PyTorch.")
        return
    import torch

    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    with open(options.json, "w") if options.json else nullcontext() as log:
        for device, seed in itertools.product(devices, options.seeds):
            run(Bench(options.only, log), device, seed, not options.no_peer)


if __name__ == "__main__":
    main()
