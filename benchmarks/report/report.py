"""Rewrites the generated parts of docs/performance.md from a folder of the benchmarks' results.

A part stands between `<!-- MODULE.FUNCTION of FILES -->` and `<!-- end -->`. One whose files are
not all in the folder stays as it is, so each machine can renew its own.
"""

from __future__ import annotations

import importlib
import json
import re
import sys
from pathlib import Path

from charts import DOCS
from markdown import Row

PART = re.compile(r"(<!-- (\w+)\.(\w+) of ([^\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)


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
        start, module, function, names, end = part.groups()
        paths = [folder / name for name in names.split()]
        if not all(path.exists() for path in paths):
            print(f"{module}.{function} is left as it is: it needs {names}")
            return part[0]
        rows = [row for path in paths for row in read(path)]
        text = getattr(importlib.import_module(module), function)(rows)
        return f"{start}\n{text}\n\n{end}"

    page = DOCS / "performance.md"
    page.write_text(PART.sub(renewed, page.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
