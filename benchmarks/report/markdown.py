"""The pieces that every table is made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

#: One case's figures, as a benchmark wrote them.
Row = dict[str, Any]


def table(header: str, rows: Iterable[Sequence[str]]) -> str:
    """`header` has the titles between bars. A column with no entry is left out."""
    titles, body = header.split("|"), list(rows)
    used = [k for k in range(len(titles)) if any(row[k] for row in body)]
    numeric = [all(row[k].lstrip("*")[:1] in "0123456789" for row in body) for k in used]
    lines = [
        [titles[k] for k in used],
        ["--:" if right else "---" for right in numeric],
        *([row[k] for k in used] for row in body),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float | None, digits: int = 2, unit: str = "") -> str:
    return "" if value is None else f"{value:,.{digits}f}{unit}"


def speed_up(ratio: float | None, digits: int = 2) -> str:
    """A loss is in italics."""
    text = number(ratio, digits if ratio and ratio < 10 else 1, "x")
    return f"*{text}*" if ratio is not None and round(ratio, digits) < 1 else text


def target(text: str, met: bool) -> str:
    return text if met or not text else f"{text}, **missed**"
