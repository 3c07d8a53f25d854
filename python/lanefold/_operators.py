"""The operators that a call may name, and the types of their results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._types import BOOL, FLOAT64, INT64, UINT64, Type

#: Does a call with no keywords but (array, axis, keepdims, correction), or gives None.
Shortcut = Callable[[Any, Any, bool, float], Any]
#: For each operator of a call, the bytes of its `initial` in its result's type, or None.
Inits = tuple[bytes | None, ...]


def _total(values: Type) -> Type:
    return values if values.is_inexact else UINT64 if values.kind == "u" else INT64


def _mean(values: Type) -> Type:
    return values if values.is_inexact else FLOAT64


@dataclass(frozen=True, eq=False)
class Operator:
    """What the checks of a call need to know of its operator."""

    name: str
    #: The result's type for values of a type, where no `dtype` is given.
    result: Callable[[Type], Type]
    takes_dtype: bool = False
    takes_initial: bool = False
    #: Whether NumPy has no result of nothing.
    needs_values: bool = False
    real_only: bool = False
    positional: bool = False
    skips_nan: bool = False
    #: By the class and the dtype of an array.
    shortcuts: dict[tuple[type, Any], Shortcut] = field(default_factory=dict)

    @property
    def description(self) -> str:
        """What tells it from any other operator, in any process."""
        return self.name

    @property
    def is_spread(self) -> bool:
        return self.name in ("var", "std", "nanvar", "nanstd")

    @property
    def refuses_all_nan(self) -> bool:
        return self.positional and self.skips_nan

    def recipe(self, values: Type) -> tuple[_core.Name, bool]:
        """The library's operator for values of a type, and whether it skips NaNs."""
        name = self.name.removeprefix("nan")
        if name == "exact_sum":
            name = "exact_half_sum" if values.is_half else name if values.is_inexact else "sum"
        return _core.Name[name], self.skips_nan and values.is_inexact


def require_initial(
    case: str, operators: Sequence[Operator], inits: Inits, positions: bool = True
) -> None:
    """Refuse a case that may have no values, if an operator needs an `initial` that it lacks."""
    for operator, init in zip(operators, inits, strict=True):
        if init is None and operator.needs_values and (positions or not operator.positional):
            each = " as a tuple, with a value or None for each operator" if len(inits) > 1 else ""
            advice = f"; pass initial{each}" if operator.takes_initial else ""
            raise ValueError(f"{case} no {operator.name}{advice}")


def _builtins() -> dict[str, Operator]:
    totals = {"result": _total, "takes_dtype": True, "takes_initial": True}
    ordered = {"needs_values": True, "real_only": True}
    extremes = {"result": lambda values: values, "takes_initial": True, **ordered}
    positions = {"result": lambda _: INT64, "positional": True, **ordered}
    spreads = {"result": lambda values: _mean(values).real, "takes_dtype": True}
    with_nan_form: dict[str, dict[str, Any]] = {
        **dict.fromkeys(("sum", "exact_sum", "prod"), totals),
        **dict.fromkeys(("min", "max"), extremes),
        **dict.fromkeys(("argmin", "argmax"), positions),
        **dict.fromkeys(("var", "std"), spreads),
        "mean": {"result": _mean, "takes_dtype": True},
    }
    every: dict[str, dict[str, Any]] = {
        **with_nan_form,
        **{f"nan{name}": {**traits, "skips_nan": True} for name, traits in with_nan_form.items()},
        **dict.fromkeys(("any", "all"), {"result": lambda _: BOOL}),  # noqa: RUF024
        "count_nonzero": {"result": lambda _: INT64},
        "norm": spreads,
        "logsumexp": {"result": _mean, "takes_dtype": True, "real_only": True},
    }
    return {name: Operator(name, **traits) for name, traits in every.items()}


BUILTINS = _builtins()
