"""What a Python function takes from its globals and its closure. Numba freezes all of it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

#: Numba refers to a larger array, and copies a smaller.
FROZEN_BYTES = 10**6


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _frozen_form(value: Any, names: list[str], depth: int = 2) -> Hashable:
    if isinstance(value, (np.ndarray, np.generic)) and value.nbytes <= FROZEN_BYTES:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return type(value), *(_frozen_form(each, names, depth) for each in value)
    if isinstance(value, (int, float, complex)):
        return type(value).__name__, repr(value)
    if isinstance(value, ModuleType) and depth:
        return value, _frozen_form(tuple(map(vars(value).get, names)), names, depth - 1)
    return value if isinstance(value, Hashable) else id(value)


def fingerprint(function: Any) -> Hashable:
    """Equal for functions that Numba would now compile to the same code."""
    if not isinstance(function, FunctionType):
        return id(function)
    names = list(names_in(function.__code__))
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    captured = function.__defaults__, *cells, *map(function.__globals__.get, names)
    return function.__code__, _frozen_form(captured, names)


def rebuilt(
    function: Any, wrap: Callable[[Any], Any], helpers: bool = False, callers: tuple[Any, ...] = ()
) -> Any:
    """`wrap` of a copy that later changes to its globals and its closure do not reach.

    With `helpers`, the same goes for the jitted functions that it calls, so that one written for a
    GPU also serves the CPU. Anything but a Python function comes back as it is.
    """
    if not isinstance(function, FunctionType):
        return function

    def taken(value: Any) -> Any:
        source = getattr(value, "py_func", None) if helpers and callable(value) else None
        if source is None or source in (function, *callers):
            return value
        return rebuilt(source, wrap, helpers, (function, *callers))

    names = {
        "__builtins__",
        "__name__",
        *names_in(function.__code__),
    } & function.__globals__.keys()
    scope = {name: taken(function.__globals__[name]) for name in names}
    cells = tuple(CellType(taken(cell.cell_contents)) for cell in function.__closure__ or ())
    return wrap(
        FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    )
