"""The operators that a call may name. They come from the table in lanefold/operators.hpp."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from . import _core
from ._types import TYPES, Type

#: For each operator of a call, the bytes of its `initial` in its result's type, or None.
Inits = tuple[bytes | None, ...] | None

_ROWS = {name: number for number, (name, *_) in enumerate(_core.OPERATORS)}


@dataclass(frozen=True, eq=False)
class Operator:
    """What the checks of a call need to know of its operator. The table explains each trait."""

    name: str
    #: For each type of values that it takes, that of its result where no `dtype` is given.
    results: Mapping[Type, Type]
    takes_initial: bool
    #: The name of its row, which its nan form and its exact form share.
    row: str = ""
    summary: str = ""
    example: str = ""
    skips_nan: bool = False
    is_exact: bool = False
    is_weighted: bool = False

    real_only: bool = False
    integers_only: bool = False
    unlisted: bool = False
    two_arrays: bool = False
    takes_weights: bool = False
    keeps_type: bool = False
    nan_form: bool = False
    takes_dtype: bool = False
    takes_correction: bool = False
    needs_values: bool = False
    gives_position: bool = False
    never_masked: bool = False
    is_sum: bool = False
    statistic: bool = False

    @property
    def description(self) -> str:
        """What tells it from any other operator, in any process."""
        return self.name

    @property
    def refuses_all_nan(self) -> bool:
        return self.gives_position and self.skips_nan

    @property
    def refuses_zero_weights(self) -> bool:
        return self.is_weighted and self.statistic and not self.skips_nan

    @property
    def takes_pairs(self) -> bool:
        return self.is_weighted or self.two_arrays

    def recipe(self, values: Type) -> tuple[int, bool, bool]:
        """For values of a type: the arguments of `named` in kernel/recipes.hpp."""
        exact = f"exact_{self.row}"
        row = exact if self.is_exact and values in OPERATORS[exact].results else self.row
        number = _ROWS.get(f"{row}_of_halves", _ROWS[row]) if values.is_half else _ROWS[row]
        return number, self.skips_nan and values.is_inexact, self.is_weighted


def require_initial(
    situation: str, operators: Sequence[Operator], inits: Inits, is_empty: bool = True
) -> None:
    """Refuse a call that may have no values, if an operator needs an `initial` that it lacks.

    One that takes no `initial` is refused only if the call `is_empty` for certain.
    """
    for k, operator in enumerate(operators):
        if operator.needs_values and not (inits and inits[k]):
            if not (operator.takes_initial or is_empty):
                continue
            each = " as a tuple, with a value or None for each operator" * (len(operators) > 1)
            advice = f"; pass initial{each}" if operator.takes_initial else ""
            raise ValueError(f"{situation} no {operator.name}{advice}")


def _every_operator() -> dict[str, Operator]:
    every = {}
    for name, summary, example, bits, takes_initial, results in _core.OPERATORS:
        traits = {
            trait: True
            for trait, bit in _core.TRAITS.items()
            if bits & bit and hasattr(Operator, trait)
        }
        types = {TYPES[values.name]: TYPES[result.name] for values, result in results.items()}
        every[name] = plain = Operator(name, types, takes_initial, name, summary, example, **traits)
        if plain.nan_form:
            text = f"`{name}`, without the NaNs."
            every[f"nan{name}"] = replace(plain, name=f"nan{name}", summary=text, skips_nan=True)
    return every


OPERATORS = _every_operator()
#: Those that have a function and a name of their own.
BUILTINS = {name: operator for name, operator in OPERATORS.items() if not operator.unlisted}
#: What `exact=True` makes of the operators that it goes with.
EXACT = {
    name: replace(operator, name=f"exact {name}", is_exact=True)
    for name, operator in BUILTINS.items()
    if f"exact_{operator.row}" in _ROWS
}


@cache
def weighted(operator: Operator) -> Operator:
    """What `weights` makes of an operator."""
    if not operator.takes_weights:
        names = ", ".join(name for name, each in BUILTINS.items() if each.takes_weights)
        raise TypeError(f"weights go with {names}; not with {operator.name}")
    return replace(operator, name=f"weighted {operator.name}", is_weighted=True)


def freedom_test_of(spread: Operator) -> Operator:
    """The operator that tells from a variance's states whether it has no degree of freedom."""
    return OPERATORS["nanlacks_freedom" if spread.skips_nan else "lacks_freedom"]
