"""Rewrites docs/reference.md from the signatures and docstrings of the lanefold that it imports.

A parameter that most functions describe alike is described once. A function that then has only a
summary left is a row of a table, and any other gets a section.
"""

from __future__ import annotations

import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import lanefold as lf

PAGE = Path(__file__).parents[1] / "reference.md"

OPENING = """\
<!-- docs/scripts/reference.py writes this page. Edit the docstrings, and run it. -->
# Python reference

Every function and class of `lanefold`, from its docstring. [Python](python.md) gives the rules that
they share, and `lanefold.numba`. The [glossary](glossary.md) has the terms.

```python
import lanefold as lf

assert lf.sum([[1, 2], [3, 4]], axis=0).tolist() == [4, 6]
help(lf.sum)  # Every name has its parameters and an example there too.
```"""


class Field(NamedTuple):
    """A parameter, or with the name "Returns" the result."""

    name: str
    type: str
    meaning: str

    def row(self) -> str:
        name = self.name if self.name == "Returns" else f"`{self.name}`"
        return f"| {name} | {self.type} | {self.meaning} |"


class Entry(NamedTuple):
    name: str
    paragraphs: list[str]
    fields: list[Field]
    examples: str


def signature(name: str, function: Any) -> str:
    """As a call is written: with no `self`, and no annotations, whose text varies with Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def parse(name: str) -> Entry:
    """Reads a docstring in NumPy's form."""
    text, *rest = re.split(r"^(\w+)\n-+\n", inspect.getdoc(getattr(lf, name)) or "", flags=re.M)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if unknown := sections.keys() - {"Parameters", "Returns", "Examples"}:
        raise ValueError(f"the reference has no place for {sorted(unknown)} of {name}")

    def items(section: str) -> list[tuple[str, str]]:
        return re.findall(r"^(\S.*)\n((?: .*\n)*)", sections.get(section, ""), re.M)

    fields = []
    for head, meaning in items("Parameters"):
        parameter, _, kind = head.partition(" : ")
        fields.append(Field(parameter, kind, one_line(meaning)))
    fields += [Field("Returns", kind, one_line(meaning)) for kind, meaning in items("Returns")]
    return Entry(name, text.strip().split("\n\n"), fields, sections.get("Examples", "").strip())


def shared_fields(entries: list[Entry]) -> list[Field]:
    """For each name, its commonest description, if that has several users."""
    shared: dict[str, Field] = {}
    for field, uses in Counter(field for each in entries for field in each.fields).most_common():
        if uses > 2:
            shared.setdefault(field.name, field)
    return sorted(shared.values(), key=lambda field: (field.name == "Returns", field.name))


def table(heading: str, rows: list[str]) -> str:
    return "\n".join([heading, "|---" * (heading.count("|") - 1) + "|", *rows])


def field_table(fields: list[Field]) -> str:
    return table("| Parameter | Type | Meaning |", [field.row() for field in fields])


def member_rows(kind: type) -> list[str]:
    return [
        f"| `{name if isinstance(member, property) else signature(name, member)}` "
        f"| {one_line(inspect.getdoc(member) or '')} |"
        for name, member in vars(kind).items()
        if not name.startswith("_")
    ]


def section(entry: Entry) -> str:
    thing = getattr(lf, entry.name)
    parts = [f"### {entry.name}"]
    # A class that describes no parameters is made only by lanefold.
    if entry.fields or not inspect.isclass(thing):
        call = signature(entry.name, thing)
        parts.append(textwrap.fill(call, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    parts += entry.paragraphs
    if entry.fields:
        parts.append(field_table(entry.fields))
    if inspect.isclass(thing):
        parts.append(table("| Member | Meaning |", member_rows(thing)))
    parts.append(f"```pycon\n{entry.examples}\n```")
    return "\n\n".join(parts)


def page() -> str:
    entries = [parse(name) for name in sorted(lf.__all__, key=str.lower)]
    shared = shared_fields(entries)
    rows, sections = [], []
    for entry in entries:
        thing = getattr(lf, entry.name)
        own = [field for field in entry.fields if field not in shared]
        if own or len(entry.paragraphs) > 1 or inspect.isclass(thing):
            sections.append((entry.name, section(entry._replace(fields=own))))
        else:
            rows.append(f"| `{signature(entry.name, thing)}` | {one_line(entry.paragraphs[0])} |")
    parts = [
        OPENING,
        "## Shared parameters",
        "These mean the same wherever a function does not say otherwise.",
        field_table(shared),
        "## Functions with only those",
        table("| Function | Gives |", rows),
        "## Other functions, and classes",
        ", ".join(f"[`{name}`](#{name.lower()})" for name, _ in sections),
        *(text for _, text in sections),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
