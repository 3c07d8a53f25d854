"""Slices with many outputs, which are joined along their first reduced axis."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._libraries import CPU, NUMPY, Array, describe, new_result
from ._masks import Hidden, has_nothing, with_masks
from ._operators import Inits, freedom_test_of
from ._programs import Part, keeper_of
from ._slices import MASKED_ARRAY, WHERE, require_initial_for
from ._types import BOOL, Type

#: Stands for the count of keys where there are none.
NO_KEYS = -1


class Keys(NamedTuple):
    """A slice's keys, or the two arrays of their index; and the number of results."""

    integers: tuple[Array, ...] = ()
    results: int = NO_KEYS


class Masking(NamedTuple):
    """What NumPy's rules for the results need to know of some slices."""

    #: Bits of _slices.py.
    seen: int = 0
    #: Whether each output has had no value that a masked array shows.
    nothing: NDArray[np.bool_] | bool = True

    def __or__(self, other: Masking) -> Masking:
        return Masking(self.seen | other.seen, self.nothing & other.nothing)


def masking_of(call: _core.Call, axes: tuple[int, ...], keys: Keys) -> Masking:
    """That of a call's array. Refuses what keys cannot do over slices."""
    if keys.integers and call.is_masked_array:
        raise TypeError("keys over chunks or ranks take no masked array; write where=~a.mask")
    if keys.integers and not call.prepared.forests.is_one_state:
        raise ValueError(
            "keys over chunks or ranks need an order-free operator, such as a sum or mean with "
            "exact=True, an integer sum, min or max"
        )
    nothing: NDArray[np.bool_] | bool = any(call.shape[k] == 0 for k in axes)
    if call.hiding_masks:
        nothing = has_nothing(call, lambda each: each.over_axes(axes, False))
    return Masking(WHERE * call.has_where + MASKED_ARRAY * call.is_masked_array, nothing)


class AxesSlices:
    """The forests of some slices' outputs. A method that raises leaves them as they were."""

    def __init__(
        self, cast: Type, parts: tuple[Part, ...], axes: tuple[int, ...], offset: int
    ) -> None:
        self.cast, self.parts, self.axes = cast, parts, axes
        self._keeper = keeper_of(cast, parts)
        self.forests = _core.AxesForests(self._keeper, axes, offset)
        self.masking = Masking()
        self.key_count = NO_KEYS
        #: A small array of the last slice's library and device, unless that is NumPy.
        self._sample: Any = None
        self._place: tuple[object, int] = NUMPY, CPU
        #: The program that joins states there.
        self._joiner: _core.Program = self._keeper

    def copy(self) -> AxesSlices:
        clone = copy.copy(self)
        clone.forests = self.forests.copy()
        return clone

    @property
    def host(self) -> _core.Home:
        return _core.Home(self._keeper, self._keeper, CPU, 0)

    def _home_of(self, like: Array, joiner: _core.Program) -> _core.Home:
        return _core.Home(self._keeper, joiner, like.device, like.stream)

    def _joiner_for(self, call: _core.Call) -> _core.Program:
        return self._keeper if call.prepared.device == CPU else call.prepared.slice_program

    def _like(self, stream: object = None) -> Array:
        return describe(np.empty(0) if self._sample is None else self._sample, stream)

    def add(self, call: _core.Call, keys: Keys) -> None:
        """Append the array of a call. The states go to its device, and a GPU does not wait."""
        arrays, joiner = call.arrays, self._joiner_for(call)
        like, sample = arrays[0], self._sample
        if (like.library, like.device) != self._place:
            is_numpy = like.library is NUMPY
            sample = None if is_numpy else like.library.deliver(new_result(like, (1,), BOOL), like)
        try:
            self.forests.add(self._home_of(like, joiner), call, call.prepared.slice_program, *keys)
        finally:
            if like.device != CPU:
                like.library.hold([*arrays, *keys.integers], [])
        self._sample, self._place, self._joiner = sample, (like.library, like.device), joiner
        self.key_count = keys.results

    def merge(self, other: AxesSlices) -> None:
        """Take in the slices of `other`. The states stay where they are, if there are any."""
        leader = self if self.forests.shape else other
        self.forests.move_to(self._home_of(leader._like(), leader._joiner))
        self.forests.merge(other.forests)
        self._sample, self._place, self._joiner = leader._sample, leader._place, leader._joiner
        self.key_count, self.masking = leader.key_count, self.masking | other.masking

    @property
    def result_shape(self) -> tuple[int, ...]:
        shape = self.forests.shape
        if self.key_count == NO_KEYS:
            return _core.result_shape(shape, self.axes, False)
        (axis,) = _core.axes_of(self.axes, len(shape))
        return *shape[:axis], self.key_count, *shape[axis + 1 :]

    def new_results(
        self, correction: float, inits: Inits, stream: object, is_strict: bool = True
    ) -> list[Any]:
        """The results, in the library of the last slice and on its device.

        Unless it `is_strict`, an output with no values gets the result of nothing, as in a scan.
        """
        like = self._like(stream)

        def finish(requires_defined: bool) -> list[Any]:
            arrays = [new_result(like, self.result_shape, part.output) for part in self.parts]
            home = self._home_of(like, self._joiner)
            self.forests.finish_into(home, arrays, correction, inits, requires_defined)
            if like.device != CPU:
                like.library.hold([like], arrays)
            return [like.library.deliver(array, like) for array in arrays]

        return self._results(finish, like.library is NUMPY, correction, inits, is_strict)

    def results_of(self, call: _core.Call, takes_masks: bool) -> list[Any]:
        """The same in the arrays that a call has made."""
        home = self._home_of(call.arrays[0], self._joiner_for(call))
        return self._results(
            lambda requires_defined: self.forests.finish_call(home, call, requires_defined),
            takes_masks,
            call.correction,
            call.inits,
        )

    def _results(
        self,
        finish: Callable[[bool], list[Any]],
        takes_masks: bool,
        correction: float,
        inits: Inits,
        is_strict: bool = True,
    ) -> list[Any]:
        """`finish(requires_defined)` gives them with no masks."""
        operators = [part.operator for part in self.parts]
        seen, is_keyed = self.masking.seen, self.key_count != NO_KEYS
        is_empty = not is_keyed and not self.forests.rows * self.forests.row_values
        if is_strict:
            require_initial_for(operators, inits, seen, is_empty)
        results = finish(is_strict and not is_keyed and not seen & MASKED_ARRAY)
        if not (takes_masks and seen & MASKED_ARRAY):
            return results
        shape = np.shape(results[0])

        def lacks_freedom(k: int) -> NDArray[np.bool_]:
            test = Part(freedom_test_of(operators[k]), BOOL, BOOL)
            parts = (*self.parts[:k], test, *self.parts[k + 1 :])
            keeper = keeper_of(self.cast, parts)
            arrays = [np.empty(shape, part.output.dtype) for part in parts]
            self.forests.copy().finish_into(
                _core.Home(keeper, keeper, CPU, 0),
                [*map(describe, arrays)],
                correction,
                None,
                False,
            )
            return arrays[k]

        nothing = np.broadcast_to(self.masking.nothing, self.result_shape).reshape(shape)
        hidden = Hidden(nothing.copy, lacks_freedom if correction > 0 else None)
        return with_masks(results, operators, inits, hidden, requires_positions=is_strict)
