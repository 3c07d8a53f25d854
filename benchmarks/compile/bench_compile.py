"""Times nvcc on a file with one call, of lanefold and of CUB."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FLAGS = ["-std=c++20", "-O3", "-arch=sm_90", "-c"]


def seconds(nvcc: str, source: str) -> float:
    start = time.perf_counter()
    include = f"-I{HERE.parents[1] / 'include'}"
    subprocess.run([nvcc, *FLAGS, include, HERE / source, "-o", os.devnull], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--json", type=Path)
    options, _ = parser.parse_known_args()
    figures = {
        who: round(min(seconds(options.nvcc, f"with_{who.lower()}.cu") for _ in range(2)), 2)
        for who in ("lanefold", "CUB")
    }
    print("nvcc, seconds for a file with one call:", figures)
    if options.json:
        options.json.write_text(json.dumps({"seconds": figures, "flags": " ".join(FLAGS)}) + "\n")


if __name__ == "__main__":
    main()
