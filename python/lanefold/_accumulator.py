"""A sequence that arrives in chunks."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from . import _core
from ._formats import FORMAT, migrated
from ._function import Function
from ._general import by_name, operation_for
from ._hints import (
    ArrayLike,
    DType,
    Initials,
    Op,
    Result,
    Stream,
)
from ._libraries import NUMPY, Array
from ._operation import inits_of
from ._programs import Part, forests_of
from ._slices import ALL_SEEN, Forest, forest_of, results_of, seen_in
from ._statistics import correction_of
from ._types import BFLOAT16, FLOAT32, FLOAT64, TYPES, Type, type_of_argument

#: The names of the values' type and of the results'.
_Types = tuple[str, ...]
#: A function's digest means something only to the Python and the lanefold that made it.
_DIGEST_MAKER = f"{sys.implementation.cache_tag} {_core.__version__}"


class Accumulator:
    """Reduces chunks one after another, with the bits of one call over all their values.

    It can be copied and pickled, and a method that raises leaves it as it was.

    Parameters
    ----------
    op, dtype, ddof, correction, exact
        As in `reduce`.
    offset : int
        The index at which it starts in a longer sequence, to be merged with its neighbours.

    Examples
    --------
    >>> total = lf.Accumulator("mean")
    >>> total.add([1.0, 2.0])
    >>> total.add([6.0])
    >>> float(total.result())
    3.0
    """

    def __init__(
        self,
        op: Op,
        *,
        dtype: DType = None,
        offset: int = 0,
        ddof: float = 0,
        correction: float | None = None,
        exact: bool = False,
    ) -> None:
        offset = operator.index(offset)
        if not 0 <= offset < 1 << 63:
            raise ValueError(f"offset is {offset}, and must be from 0 to 2^63 - 1")
        self._correction = correction_of(ddof, correction)
        self._op = by_name(op), bool(exact), self._correction
        self._operation = operation_for(*self._op)
        self._operators = self._operation.operators
        self._dtype = None if dtype is None else type_of_argument(dtype).name
        self._types: _Types | None = None
        self._forest: Forest = offset, offset, b""
        self._seen = 0

    @property
    def offset(self) -> int:
        """The index of its first value."""
        return self._forest[0]

    @property
    def size(self) -> int:
        """The number of its values, masked ones included."""
        return self._forest[1] - self._forest[0]

    def add(self, chunk: ArrayLike, *, where: ArrayLike = True, stream: Stream = None) -> None:
        """Append an array's values, in row-major order. On a GPU it waits for the stream."""
        call = _core.Call(self._operation, (chunk,), self._dtype, None, None, where, stream, 0)
        prepared = call.prepared
        self._require_types(prepared.type_names, "chunk")
        seen = seen_in(call)
        self._forest = prepared.forests.merge(self._forest, forest_of(call, self._forest[1]))
        self._types = prepared.type_names
        self._seen |= seen

    def merge(self, other: Accumulator) -> None:
        """Take in an accumulator that starts where this one ends, or ends where it starts."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        if (other._operators, other._correction) != (self._operators, self._correction):
            raise ValueError("other has another operator")
        self._require_types(other._types, "other")
        self._take(self._types or other._types, other._forest, other._seen)

    def result(self, initial: Initials = None) -> Result:
        """The result so far, as NumPy scalars. The values must start at 0. More may follow.

        Several operators take a tuple as `initial`, with a value or None for each.
        """
        cast, parts = self._parts(self._types)
        inits = inits_of(parts, initial)
        found = results_of(cast, parts, self._forest, self._seen, self._correction, inits)
        results = tuple(
            np.ma.masked if masked else np.frombuffer(value, part.output.dtype)[0]
            for part, (value, masked) in zip(parts, found, strict=True)
        )
        return results if self._operation.several else results[0]

    def __copy__(self) -> Accumulator:
        """Unlike a pickle, a copy keeps a function's captured values as they were."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Accumulator:
        return self.__copy__()  # No field is ever changed in place.

    def __getstate__(self) -> dict[str, Any]:
        state = {
            "format": FORMAT,
            "op": self._op,
            "dtype": self._dtype,
            "types": self._types,
            "forest": self._forest,
            "seen": self._seen,
        }
        if isinstance(first := self._operators[0], Function):
            state["function"] = {_DIGEST_MAKER: first.description}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        number = state.get("format") if isinstance(state, dict) else None
        if isinstance(number, int) and number > FORMAT:
            raise ValueError("this Accumulator was pickled by a later lanefold; upgrade it")
        try:
            self._restore(state)
            pickled = state.get("function", {}).get(_DIGEST_MAKER)
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"this Accumulator's pickle is damaged: {error!r}") from error
        # A function is pickled by its name alone, which may mean another function here.
        if pickled not in (None, here := self._operators[0].description):
            raise ValueError(f"this Accumulator was pickled with {pickled}, which here is {here}")

    def _restore(self, state: dict[str, Any]) -> None:
        """Take a pickle's fields, and raise if they do not fit together."""
        if state["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"there is no format {state['format']}")
        op, exact, correction = state["op"]
        types, (begin, end, states), seen = state["types"], state["forest"], state["seen"]
        keywords = {"dtype": state["dtype"], "exact": exact, "correction": correction}
        Accumulator.__init__(self, op, offset=begin, **keywords)
        if type(seen) is not int or seen & ~ALL_SEEN:
            raise ValueError(f"its flags are {seen}")
        if types is None:
            if (end, states) != (begin, b""):
                raise ValueError("it has values, and no type")
            return
        if types != self._types_for(TYPES[types[0]]):
            raise ValueError(f"its operators do not have the types {types}")
        states = migrated(states, state["format"], *self._parts(types))
        self._take(types, (begin, end, states), seen)

    def _types_for(self, values: Type) -> _Types:
        chunk = Array(NUMPY, None, (0, (0,), None, 1), (0,), values)
        dtype, outs = TYPES.get(self._dtype or ""), [None] * len(self._operators)
        return self._operation.prepare([chunk], dtype, outs, 0, False).type_names

    def _parts(self, types: _Types | None) -> tuple[Type, tuple[Part, ...]]:
        """With no chunk yet, the types are those of an empty list."""
        types = types or self._types_for(FLOAT64)
        cast, *results = (TYPES[name] for name in types)
        return cast, tuple(
            Part(each, result, FLOAT32 if result is BFLOAT16 else result)
            for each, result in zip(self._operators, results, strict=True)
        )

    def _require_types(self, types: _Types | None, name: str) -> None:
        if types and self._types and types != self._types:
            raise TypeError(
                f"{name} reduces {types[0]} to {types[1]}, and the values so far {self._types[0]} "
                f"to {self._types[1]}; give the Accumulator a dtype that holds both"
            )

    def _take(self, types: _Types | None, forest: Forest, seen: int) -> None:
        self._forest = forests_of(*self._parts(types)).merge(self._forest, forest)
        self._types = types
        self._seen |= seen


# A pickle names the class by its public name.
Accumulator.__module__ = "lanefold"
