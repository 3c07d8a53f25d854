"""The operators that a call may name. They come from the table in lanefold/operators.hpp."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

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
    skips_nan: bool = False
    is_exact: bool = False

    real_only: bool = False
    unlisted: bool = False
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

    def recipe(self, values: Type) -> tuple[int, bool]:
        """The number of the row that reduces values of a type, and whether it skips NaNs."""
        row = f"exact_{self.row}" if self.is_exact and values.is_inexact else self.row
        number = _ROWS.get(f"{row}_of_halves", _ROWS[row]) if values.is_half else _ROWS[row]
        return number, self.skips_nan and values.is_inexact


def require_initial(
    situation: str, operators: Sequence[Operator], inits: Inits, positions: bool = True
) -> None:
    """Refuse a call that may have no values, if an operator needs an `initial` that it lacks."""
    for k, operator in enumerate(operators):
        if operator.needs_values and not (inits and inits[k]):
            if operator.gives_position and not positions:
                continue
            each = " as a tuple, with a value or None for each operator" * (len(operators) > 1)
            advice = f"; pass initial{each}" if operator.takes_initial else ""
            raise ValueError(f"{situation} no {operator.name}{advice}")


def _every_operator() -> dict[str, Operator]:
    every = {}
    for name, summary, bits, takes_initial, results in _core.OPERATORS:
        traits = {
            trait: True
            for trait, bit in _core.TRAITS.items()
            if bits & bit and hasattr(Operator, trait)
        }
        types = {TYPES[values.name]: TYPES[result.name] for values, result in results.items()}
        every[name] = plain = Operator(name, types, takes_initial, name, summary, **traits)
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


def freedom_test_of(spread: Operator) -> Operator:
    """The operator that tells from a variance's states whether it has no degree of freedom."""
    return OPERATORS["nanlacks_freedom" if spread.skips_nan else "lacks_freedom"]
