"""Which values take part in a call: those that `where` keeps, less a masked array's hidden ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._libraries import NUMPY, Array, beside
from ._libraries.conversion import converted
from ._operators import BUILTINS
from ._programs import Form, Part, Signature, cpu_program
from ._types import BOOL

_ALL = (Part(BUILTINS["all"], BOOL, BOOL),)


class Masks(NamedTuple):
    """The masks of a call. They are read where they lie, and never joined into one array."""

    #: A masked array's mask, which marks the values to leave out.
    hidden: Array | None = None
    where: Array | None = None
    #: With both, whether a sum takes its axes in the order of their strides.
    by_strides: bool = False

    @property
    def arrays(self) -> list[Array]:
        return [array for array in (self.hidden, self.where) if array]

    @property
    def memory(self) -> Any:
        """As the native module takes them."""
        if self.hidden and self.where:
            return [self.hidden.memory, self.where.memory, self.by_strides]
        only = self.hidden or self.where
        return only and only.memory

    def within(self, shape: tuple[int, ...], index: tuple[slice, ...]) -> Masks:
        """The masks of `x[index]`, where `x` has this shape and is on the CPU."""
        hidden, where = (
            mask and NUMPY.describe(np.broadcast_to(mask.on_host(), shape)[index], None)
            for mask in (self.hidden, self.where)
        )
        return Masks(hidden, where, self.by_strides)

    def leave_nothing(
        self, values: tuple[int, ...], cut: Any, offset_type: Any, shape: tuple[int, ...]
    ) -> NDArray[np.bool_]:
        """Whether each result of a masked array has no value. The shapes are theirs."""
        assert self.hidden
        nothing, where = np.empty(shape, bool), self.where and self.where.memory
        program = cpu_program(Signature(BOOL, Form(), BOOL, where is not None, False, _ALL))
        hidden = np.broadcast_to(self.hidden.memory, values)
        program.run(hidden, where, cut, offset_type, 0, None, (nothing,))
        return nothing


def masks_of(x: Array, where: Any, reduced: list[int] | None = None) -> Masks:
    """The masks of a call on `x`, along the axes `reduced`."""
    if where is True:
        hides = x.hidden is not None and (x.hidden.ndim > 0 or bool(x.hidden))
        return Masks(NUMPY.describe(x.hidden, None) if hides else None)
    if not hasattr(where, "shape") or isinstance(where, np.generic):
        where = converted(where).astype(bool)
    kept = beside(x, where, "where")
    if kept.type is not BOOL:
        raise TypeError(f"where must hold bools, not {kept.type.name}; write where != 0")
    if x.hidden is None:
        return Masks(None, kept)
    by_strides = _share_layout(x.on_host(), x.hidden, kept.on_host(), reduced or [])
    return Masks(NUMPY.describe(x.hidden, None), kept, by_strides)


def _corner(mask: Any) -> Any:
    return mask[(*[slice(2)] * mask.ndim, ...)]


def _share_layout(
    data: NDArray[Any], hidden: NDArray[np.bool_], where: NDArray[np.bool_], reduced: list[int]
) -> bool:
    """Whether `hidden | ~where` would have the strides of `data` along the reduced axes.

    A sum follows the layout of its values only if their mask shares it, and two masks count as
    that one. Their corners show the order in which NumPy would lay out its axes.
    """
    if len(reduced) < 2:
        return False
    corner = _corner(hidden) | ~_corner(where)
    extents = np.broadcast_shapes(hidden.shape, where.shape)
    strides, step = {}, data.itemsize
    for k in sorted(range(-corner.ndim, 0), key=corner.strides.__getitem__):
        if extents[k] > 1:
            strides[data.ndim + k], step = step, step * extents[k]
    return all(data.strides[k] == strides.get(k, 0) for k in reduced if data.shape[k] > 1)
