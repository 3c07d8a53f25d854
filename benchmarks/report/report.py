"""Rewrites the generated parts of docs/performance.md from a folder of the benchmarks' results.

A part stands between `<!-- MODULE.FUNCTION of FILE -->` and `<!-- end -->`. One whose file is not
in the folder stays as it is, so each machine can renew its own.
"""

from __future__ import annotations

import importlib
import json
import re
import sys
from pathlib import Path

from charts import DOCS
from markdown import Row

PART = re.compile(r"(<!-- (\w+)\.(\w+) of (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def read(path: Path) -> list[Row]:
    """The cases in a file of JSON lines, or in one of Google Benchmark's."""
    text = path.read_text()
    if not text.startswith("{\n"):
        return [json.loads(line) for line in text.splitlines()]
    whole = json.loads(text)
    # Of a case's repetitions, the one with the median share of the ceiling counts.
    cases: dict[int, list[Row]] = {}
    for row in whole["benchmarks"]:
        if row["run_type"] == "iteration":
            cases.setdefault(row["family_index"], []).append({**row, "context": whole["context"]})
    ranked = (sorted(cases[k], key=lambda row: row["ceiling"]) for k in sorted(cases))
    return [runs[(len(runs) - 1) // 2] for runs in ranked]


def main(folder: Path) -> None:
    def renewed(part: re.Match[str]) -> str:
        start, module, function, name, end = part.groups()
        if not (folder / name).exists():
            print(f"{module}.{function} is left as it is: there is no {name}")
            return part[0]
        text = getattr(importlib.import_module(module), function)(read(folder / name))
        return f"{start}\n{text}\n\n{end}"

    page = DOCS / "performance.md"
    page.write_text(PART.sub(renewed, page.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
