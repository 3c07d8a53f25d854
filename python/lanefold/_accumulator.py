"""An array that arrives in chunks."""

from __future__ import annotations

import operator
import sys
import threading
import zlib
from dataclasses import replace
from typing import Any, SupportsIndex

import numpy as np

from . import _core
from ._axes_slices import AxesSlices, Keys, Masking, masking_of
from ._formats import FORMAT, migrated
from ._function import Function
from ._general import by_name, operation_for
from ._hints import (
    ArrayLike,
    Axis,
    DType,
    Initials,
    Op,
    Result,
    Stream,
)
from ._keys import KeyIndex, keys_of
from ._libraries import NUMPY, Array
from ._operation import Operation, inits_of
from ._programs import Part, forests_of
from ._slices import ALL_SEEN, Forest, forest_of, results_of, seen_in
from ._statistics import correction_of
from ._types import BFLOAT16, FLOAT32, FLOAT64, INT64, TYPES, Type, type_of_argument

#: The names of the values' type and of the results'.
_Types = tuple[str, ...]
#: A function's digest means something only to the Python and the lanefold that made it.
_DIGEST_MAKER = f"{sys.implementation.cache_tag} {_core.__version__}"
#: What the fields of a damaged pickle may raise.
_DAMAGE = AttributeError, LookupError, MemoryError, RuntimeError, TypeError, ValueError


class Accumulator:
    """Reduces chunks one after another, with the bits of one call over all their values.

    It can be copied and pickled, and a method that raises leaves it as it was.

    Parameters
    ----------
    op, dtype, ddof, correction, exact
        As in `reduce`.
    offset : int
        The index at which it starts in a longer sequence, to be merged with its neighbours.
    axis : int, tuple of int or None
        The axes to reduce. Chunks are joined along the first of them, and `offset` and `size` count
        places there. With None, a chunk's values go in row-major order, whatever its shape.

    Examples
    --------
    >>> total = lf.Accumulator("mean")
    >>> total.add([1.0, 2.0])
    >>> total.add([6.0])
    >>> float(total.result())
    3.0
    >>> columns = lf.Accumulator("max", axis=0)
    >>> columns.add([[1, 5], [4, 2]])
    >>> columns.add([[3, 7]])
    >>> columns.result().tolist()
    [4, 7]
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
        axis: Axis = None,
    ) -> None:
        offset = operator.index(offset)
        if not 0 <= offset < 1 << 63:
            raise ValueError(f"offset is {offset}, and must be from 0 to 2^63 - 1")
        self._correction = correction_of(ddof, correction)
        self._op = by_name(op), bool(exact), self._correction
        self._operation = operation_for(*self._op)
        self._dtype = None if dtype is None else type_of_argument(dtype).name
        self._axes = None if axis is None else _axes_of(axis)
        if len(self._axes or ()) > 1 and any(op.gives_position for op in self._operation.operators):
            raise TypeError("argmin and argmax take one axis or None, not several")
        self._types: _Types | None = None
        self._is_weighted = False
        self._lock = threading.RLock()
        #: With no axes, the states and what NumPy's rules go by.
        self._forest: Forest = offset, offset, b""
        self._seen = 0
        #: With axes, the same.
        self._slices = None if self._axes is None else self._new_slices(None, False, offset)

    @property
    def offset(self) -> int:
        """The index of its first value, or with `axis` of its first place along the joined axis."""
        return self._slices.forests.offset if self._slices else self._forest[0]

    @property
    def size(self) -> int:
        """The number of its values, masked ones included, or with `axis` of those places."""
        return self._slices.forests.rows if self._slices else self._forest[1] - self._forest[0]

    def add(
        self,
        chunk: ArrayLike,
        *,
        where: ArrayLike = True,
        stream: Stream = None,
        weights: ArrayLike | None = None,
        keys: ArrayLike | KeyIndex | None = None,
        size: SupportsIndex | None = None,
    ) -> None:
        """Append an array. On a GPU it waits for the stream, unless there is an `axis`.

        Give `weights` for all chunks or none, and so `keys`. Those and `size` are as in
        `reduce_by_key`, and need one `axis`, an order-free operator, and `size` or a `KeyIndex`.
        """
        call = _core.Call(
            self._operation, (chunk,), self._dtype, None, None, where, stream, 0, weights
        )
        types, is_weighted = call.prepared.type_names, weights is not None
        by_key = self._keys_of(call, keys, size)
        with self._lock:
            self._require_like(types, is_weighted, "chunk")
            if self._slices is None:
                seen = seen_in(call)
                self._take(types, is_weighted, forest_of(call, self._forest[1]), seen)
                return
            slices = self._slices_for(types, is_weighted)
            masking = masking_of(call, _core.axes_of(self._axes, len(call.shape)), by_key)
            slices.add(call, by_key)
            slices.masking |= masking
            self._slices, self._types, self._is_weighted = slices, types, is_weighted

    def merge(self, other: Accumulator) -> None:
        """Take in an accumulator that starts where this one ends, or ends where it starts.

        If the operators are order-free and give no position, it may lie anywhere.
        """
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        other = other.__copy__()  # Another thread may be adding to it.
        theirs = other._operation.operators, other._correction
        if theirs != (self._operation.operators, self._correction):
            raise ValueError("other has another operator")
        if (other._axes is None) != (self._axes is None):
            raise ValueError(f"other has axis {other._axes}, and this has {self._axes}")
        with self._lock:
            self._require_like(other._types, other._is_weighted, "other")
            leader = self if self._types else other
            kind = leader._types, leader._is_weighted
            if self._slices is None:
                self._take(*kind, other._forest, other._seen)
                return
            slices = self._slices_for(*kind)
            slices.merge(other._slices_for(*kind))
            self._slices, (self._types, self._is_weighted) = slices, kind

    def result(self, initial: Initials = None, *, stream: Stream = None) -> Result:
        """The result so far. The values must start at 0. More may follow.

        It is a NumPy scalar, or with `axis` an array of the last chunk's library, on its device.
        Several operators give a tuple, and take one as `initial`, with a value or None for each.
        """
        with self._lock:
            if self._slices is None:
                results = self._scalar_results(initial, stream)
            elif self._types is None:
                raise ValueError("no chunk has been added, so the result has no shape")
            else:
                inits = inits_of(self._slices.parts, initial)
                results = self._slices.new_results(self._correction, inits, stream)
        return tuple(results) if self._operation.several else results[0]

    def _scalar_results(self, initial: Initials, stream: Stream) -> list[Any]:
        if stream is not None:
            raise ValueError("stream is given, and with no axis the result is not on a GPU")
        cast, parts = self._parts(self._types, self._is_weighted)
        inits = inits_of(parts, initial)
        found = results_of(cast, parts, self._forest, self._seen, self._correction, inits)
        return [
            np.ma.masked if masked else np.frombuffer(value, part.output.dtype)[0]
            for part, (value, masked) in zip(parts, found, strict=True)
        ]

    def __copy__(self) -> Accumulator:
        """Unlike a pickle, a copy keeps a function's captured values as they were."""
        clone = object.__new__(type(self))
        with self._lock:
            vars(clone).update(vars(self), _slices=self._slices and self._slices.copy())
        clone._lock = threading.RLock()
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Accumulator:
        return self.__copy__()  # No other field is ever changed in place.

    def __getstate__(self) -> dict[str, Any]:
        now = self.__copy__()
        state = {
            "format": FORMAT,
            "op": now._op,
            "dtype": now._dtype,
            "types": now._types,
            "forest": now._forest,
            "seen": now._seen,
        }
        if now._is_weighted or now._slices:
            state["weighted"] = now._is_weighted
        if now._slices:
            state |= _fields_of(now._slices)
            state["checksum"] = _checksum_of(state)
        if isinstance(first := now._operation.operators[0], Function):
            state["function"] = {_DIGEST_MAKER: first.description}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        number = state.get("format") if isinstance(state, dict) else None
        if isinstance(number, int) and number > FORMAT:
            raise ValueError("this Accumulator was pickled by a later lanefold; upgrade it")
        try:
            self._restore(state)
            pickled = state.get("function", {}).get(_DIGEST_MAKER)
        except _DAMAGE as error:
            raise ValueError(f"this Accumulator's pickle is damaged: {error!r}") from error
        # A function is pickled by its name alone, which may mean another function here.
        if pickled not in (None, here := self._operation.operators[0].description):
            raise ValueError(f"this Accumulator was pickled with {pickled}, which here is {here}")

    def _restore(self, state: dict[str, Any]) -> None:
        """Take a pickle's fields, and raise if they do not fit together."""
        if state["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"there is no format {state['format']}")
        op, exact, correction = state["op"]
        types, (begin, end, states), seen = state["types"], state["forest"], state["seen"]
        keywords = {"dtype": state["dtype"], "exact": exact, "correction": correction}
        Accumulator.__init__(self, op, offset=begin, axis=state.get("axis"), **keywords)
        if type(seen) is not int or seen & ~ALL_SEEN:
            raise ValueError(f"its flags are {seen}")
        if types is None:
            if (end, states) != (begin, b""):
                raise ValueError("it has values, and no type")
            return
        if type(is_weighted := state.get("weighted", False)) is not bool:
            raise ValueError(f"its flag for weights is {is_weighted!r}")
        if types != self._types_for(TYPES[types[0]], is_weighted):
            raise ValueError(f"its operators do not have the types {types}")
        if self._slices is None:
            if "shape" in state:
                raise ValueError("it has a shape, and no axis")
            states = migrated(states, state["format"], *self._parts(types, is_weighted))
            self._take(types, is_weighted, (begin, end, states), seen)
        else:
            self._slices = self._slices_for(types, is_weighted)
            _restore_fields(self._slices, state)
            self._types, self._is_weighted = types, is_weighted

    def _operation_for(self, is_weighted: bool) -> Operation:
        return self._operation.with_weights if is_weighted else self._operation

    def _types_for(self, values: Type, is_weighted: bool) -> _Types:
        chunk = Array(NUMPY, None, (0, (0,), None, 1), (0,), values)
        arrays = [chunk, replace(chunk, type=values.real)] if is_weighted else [chunk]
        dtype, outs = TYPES.get(self._dtype or ""), [None] * len(self._operation.operators)
        return self._operation_for(is_weighted).prepare(arrays, dtype, outs, 0, False).type_names

    def _parts(self, types: _Types | None, is_weighted: bool) -> tuple[Type, tuple[Part, ...]]:
        """With no chunk yet, the types are those of an empty list."""
        cast, *results = (TYPES[name] for name in types or self._types_for(self._of_nothing, False))
        operators, gives_scalars = self._operation_for(is_weighted).operators, self._axes is None
        return cast, tuple(
            Part(each, result, FLOAT32 if result is BFLOAT16 and gives_scalars else result)
            for each, result in zip(operators, results, strict=True)
        )

    @property
    def _of_nothing(self) -> Type:
        return INT64 if any(each.integers_only for each in self._operation.operators) else FLOAT64

    def _require_like(self, types: _Types | None, is_weighted: bool, name: str) -> None:
        if not (types and self._types):
            return
        if is_weighted != self._is_weighted:
            raise TypeError(f"only one of {name} and the values so far has weights")
        if types != self._types:
            raise TypeError(
                f"{name} reduces {types[0]} to {types[1]}, and the values so far {self._types[0]} "
                f"to {self._types[1]}; give the Accumulator a dtype that holds both"
            )

    def _take(self, types: _Types | None, is_weighted: bool, forest: Forest, seen: int) -> None:
        self._forest = forests_of(*self._parts(types, is_weighted)).merge(self._forest, forest)
        self._types, self._is_weighted = types, is_weighted
        self._seen |= seen

    def _new_slices(self, types: _Types | None, is_weighted: bool, offset: int) -> AxesSlices:
        assert self._axes is not None
        return AxesSlices(*self._parts(types, is_weighted), self._axes, offset)

    def _slices_for(self, types: _Types | None, is_weighted: bool) -> AxesSlices:
        """Its own, or until a chunk has decided their types, new ones."""
        if self._types and self._slices:
            return self._slices
        return self._new_slices(types, is_weighted, self.offset)

    def _keys_of(self, call: _core.Call, keys: object, size: SupportsIndex | None) -> Keys:
        if keys is None:
            if size is not None:
                raise TypeError("size goes with keys")
            return Keys()
        if self._axes is None or len(self._axes) != 1:
            raise ValueError("keys need an Accumulator with one axis")
        if size is None and not isinstance(keys, KeyIndex):
            raise TypeError("keys need a size, which is the same for every chunk")
        return keys_of(call, keys, _core.axes_of(self._axes, len(call.shape))[0], size)


def _axes_of(axis: Axis) -> tuple[int, ...]:
    axes = tuple(map(operator.index, axis if isinstance(axis, tuple) else (axis,)))  # type: ignore[arg-type]
    if not axes:
        raise ValueError("axis is empty, and chunks are joined along a reduced axis")
    if any(abs(each) > 64 for each in axes):
        raise ValueError(f"axis {axis} is out of bounds for any array")
    return axes


def _fields_of(slices: AxesSlices) -> dict[str, Any]:
    """What a pickle has for many outputs. Its forest counts places along the joined axis."""
    forests, (seen, nothing) = slices.forests, slices.masking
    states = forests.states(slices.host)
    return {
        "axis": slices.axes,
        "shape": forests.shape,
        "keys": slices.key_count,
        "forest": (forests.offset, forests.offset + forests.rows, states),
        "seen": seen,
        "nothing": np.asarray(nothing).tobytes(),
    }


def _checksum_of(state: dict[str, Any]) -> int:
    names = "axis", "shape", "keys", "dtype", "types", "weighted", "seen"
    (op, *keywords), (*bounds, states) = state["op"], state["forest"]
    text = repr([*map(state.__getitem__, names), callable(op) or op, *keywords, *bounds])
    return zlib.crc32(states, zlib.crc32(text.encode() + state["nothing"]))


def _restore_fields(slices: AxesSlices, state: dict[str, Any]) -> None:
    (begin, end, states), shape = state["forest"], list(state["shape"])
    if _checksum_of(state) != state["checksum"]:
        raise ValueError("its fields do not have their checksum")
    shape[min(_core.axes_of(slices.axes, len(shape)))] = end - begin
    slices.forests.restore(slices.host, tuple(shape), state["keys"], states)
    slices.key_count, nothing = state["keys"], np.frombuffer(state["nothing"], bool)
    is_one = len(nothing) == 1
    slices.masking = Masking(
        state["seen"], bool(nothing[0]) if is_one else nothing.reshape(slices.result_shape)
    )


# A pickle names the class by its public name.
Accumulator.__module__ = "lanefold"
