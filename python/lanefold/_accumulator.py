"""A sequence that arrives in chunks."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _core
from ._call import Reduction, encoded_initial
from ._general import Op, operators_of
from ._libraries import dtype_of
from ._programs import Part
from ._slices import Forest, Slice, forests_of, results_of
from ._statistics import correction_of
from ._types import BFLOAT16, FLOAT32, TYPES, Type, of_argument

#: The names of the values' type and of the results'.
_Types = tuple[str, ...]
#: Of a pickle, which holds the operators' states as bytes. A change to one needs a new number, and
#: a migration from each earlier one.
_FORMAT = 1


class Accumulator:
    """Reduces chunks one after another, with the bits of one call over all their values.

    `op` and the keywords are as in `reduce`. With `offset` it starts at that value of a sequence,
    to be merged with its neighbours. It can be copied and pickled, and a method that raises leaves
    it as it was.
    """

    def __init__(
        self,
        op: Op,
        *,
        dtype: Any = None,
        offset: int = 0,
        ddof: float = 0,
        correction: float | None = None,
        exact: bool = False,
    ) -> None:
        offset = operator.index(offset)
        if not 0 <= offset < 1 << 63:
            raise ValueError(f"offset is {offset}, and must be from 0 to 2^63 - 1")
        self._correction = correction_of(ddof, correction)
        self._op = tuple(op) if isinstance(op, list) else op, bool(exact), self._correction
        self._operators, self._several = operators_of(*self._op)
        self._dtype = None if dtype is None else of_argument(dtype).name
        self._types: _Types | None = None
        self._forest: Forest = offset, offset, b""
        self._seen = 0
        #: What served the last plain NumPy chunk, and will serve the next of its dtype.
        self._last: tuple[np.dtype[Any], _core.CpuProgram, _core.Forests] | None = None

    @property
    def offset(self) -> int:
        """The index of its first value."""
        return self._forest[0]

    @property
    def size(self) -> int:
        """The number of its values, masked ones included."""
        return self._forest[1] - self._forest[0]

    def add(self, chunk: Any, *, where: Any = True, stream: Any = None) -> None:
        """Append an array's values, in row-major order. On a GPU it waits for the stream."""
        plain = type(chunk) is np.ndarray and chunk.size > 0 and where is True and stream is None
        end = self._forest[1]
        if plain and self._last and chunk.dtype == self._last[0]:
            _, program, forests = self._last
            forest = forests.adopt(program, program.slice(chunk, None, end), end, chunk.size)
            self._forest = forests.merge(self._forest, forest)
            return
        call = Reduction(self._operators, chunk, self._dtype, where=where, stream=stream)
        types = _types_in(call)
        self._require_types(types, "chunk")
        piece = Slice(call, self._parts(types)[1])
        self._take(types, piece.forest(end), piece.seen)
        if plain:
            self._last = chunk.dtype, piece.on_cpu, piece.forests

    def merge(self, other: Accumulator) -> None:
        """Take in an accumulator that starts where this one ends, or ends where it starts."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        if (other._operators, other._correction) != (self._operators, self._correction):
            raise ValueError("other has another operator")
        self._require_types(other._types, "other")
        self._take(self._types or other._types, other._forest, other._seen)

    def result(self, initial: Any = None) -> Any:
        """The result so far, as NumPy scalars. The values must start at 0. More may follow."""
        cast, parts = self._parts(self._types)
        init = None if initial is None else encoded_initial(parts, initial)
        found = results_of(cast, parts, self._forest, self._seen, self._correction, init)
        results = tuple(
            np.ma.masked if masked else np.frombuffer(value, dtype_of(part.output))[0]
            for part, (value, masked) in zip(parts, found, strict=True)
        )
        return results if self._several else results[0]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "op": self._op,
            "dtype": self._dtype,
            "types": self._types,
            "forest": self._forest,
            "seen": self._seen,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _FORMAT:
            raise ValueError("this Accumulator was pickled by a later lanefold; upgrade it")
        op, exact, correction = state["op"]
        Accumulator.__init__(self, op, dtype=state["dtype"], exact=exact, correction=correction)
        self._types, self._forest, self._seen = state["types"], state["forest"], state["seen"]

    def _parts(self, types: _Types | None) -> tuple[Type, tuple[Part, ...]]:
        """With no chunk yet, the types are those of an empty list."""
        types = types or _types_in(Reduction(self._operators, [], self._dtype))
        cast, *results = (TYPES[name] for name in types)
        return cast, tuple(
            Part(each, result, FLOAT32 if result is BFLOAT16 else result)
            for each, result in zip(self._operators, results, strict=True)
        )

    def _require_types(self, types: _Types | None, name: str) -> None:
        if types and self._types and types != self._types:
            raise TypeError(
                f"{name} reduces {types[0]} to {types[1]}, and the values so far "
                f"{self._types[0]} to {self._types[1]}; give the Accumulator a dtype"
            )

    def _take(self, types: _Types | None, forest: Forest, seen: int) -> None:
        self._forest = forests_of(*self._parts(types)).merge(self._forest, forest)
        self._types = types
        self._seen |= seen


def _types_in(call: Reduction) -> _Types:
    return call.cast.name, *(part.result.name for part in call.parts)


# A pickle names the class by its public name.
Accumulator.__module__ = "lanefold"
