"""Times the package beside each peer that is installed. Other options are other benchmarks'."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import nullcontext
from importlib.util import find_spec

import lanefold as lf
import on_cpu
import on_one_thread
import on_scans
from lanefold._core import has_gpu
from timing import Bench

GPU_PEERS = ("torch", "cupy", "jax", "numba_cuda")
LABELLED_PEERS = ("xarray", "dask", "flox", "numbagg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--only", nargs="+", default=["*"], help="shell patterns, such as 'GPU axes*'"
    )
    parser.add_argument("--json", help="a file for the figures, one JSON object a line")
    options, _ = parser.parse_known_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    with open(options.json, "w") if options.json else nullcontext() as log:
        bench = Bench(options.only, log)
        on_cpu.run(bench)
        on_one_thread.run(bench)
        on_scans.run(bench)
        if find_spec("torch"):
            import on_keys

            on_keys.run(bench)
        else:
            print("The cases with keys are skipped: they need PyTorch.")
        if all(map(find_spec, LABELLED_PEERS)):
            import on_labelled

            on_labelled.run(bench)
        else:
            print(f"The labelled cases are skipped: they need {', '.join(LABELLED_PEERS)}.")
        if has_gpu() and all(map(find_spec, GPU_PEERS)):
            import on_gpu

            on_gpu.run(bench)
        else:
            print(f"The GPU's cases are skipped: they need a GPU and {', '.join(GPU_PEERS)}.")
        loaded = [
            name
            for name in ("numpy", "bottleneck", *LABELLED_PEERS, "torch", "cupy", "jax", "numba")
            if name in sys.modules
        ]
        versions = {name: sys.modules[name].__version__ for name in loaded}
        bench.record(group="setup", threads=lf.get_num_threads(), versions=versions)


if __name__ == "__main__":
    main()
