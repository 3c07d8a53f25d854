"""Any public call as plain data, and its way to the adapter of another library's object.

A call is first tried as it is. An argument that is lazy, traced, labelled or has nulls raises
`NeedsAdapter` before anything is written. Its adapter then turns the request into others, on
simpler arrays, and performs those.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ._needs_adapter import NeedsAdapter

Verb = Literal["axes", "segments", "keys", "prefixes", "windows"]


class Request(NamedTuple):
    """Its fields are the public functions' arguments, unchecked, unless noted."""

    verb: Verb
    #: As in `reduce`. Along axes it may also name the unlisted rows of the table of operators.
    op: Any
    #: One; two for an operator of two arrays; or those of `f`.
    arrays: tuple[Any, ...]
    #: For prefixes, None flattens the array.
    axis: Any
    f: Callable[..., Any] | None = None
    weights: Any = None
    where: Any = True
    dtype: Any = None
    out: Any = None
    initial: Any = None
    #: What `ddof` and `correction` give.
    correction: float = 0.0
    exact: bool = False
    stream: Any = None
    keepdims: bool = False
    order: Any = "K"
    #: The offsets of segments, or the keys or their `KeyIndex`.
    integers: Any = None
    #: That of a window, or the count of keys.
    size: Any = None
    center: bool = False
    exclusive: bool = False
    reverse: bool = False
    min_count: Any = 0
    fill_value: Any = None


#: What does each verb on arrays that need no adapter. The verbs' modules fill it.
DIRECT: dict[Verb, Callable[[Request], Any]] = {}


def is_compiling() -> bool:
    """Whether torch.compile or torch.export is reading this code, and cannot enter native code."""
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and hasattr(compiler, "is_compiling") and compiler.is_compiling()


def adapt(request: Request, adapter: str) -> Any:
    """Have a module of `_adapters` perform a request."""
    return importlib.import_module(f"{__package__}._adapters.{adapter}").perform(request)


def perform(request: Request) -> Any:
    """What the caller gets."""
    if is_compiling():
        from ._adapters.torch import perform as in_graph  # The compiler does this import itself.

        return in_graph(request)
    try:
        return DIRECT[request.verb](request)
    except NeedsAdapter as needed:
        adapter = needed.adapter
    return adapt(request, adapter)
