"""NumPy arrays, masked arrays, and whatever converts to one with its meaning intact."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import numpy as np

from .. import _core, _types
from .._operators import Shortcut
from .._programs import Form
from .._types import Type
from .base import PLAIN, Array, Library

_SWAPPED = Form(byte_swapped=True)


@cache
def dtype_of(element: Type) -> np.dtype[Any]:
    """NumPy's dtype. It has a bfloat16 only once ml_dtypes is imported."""
    try:
        return np.dtype(element.name)
    except TypeError:
        raise TypeError("NumPy has no bfloat16 until you import ml_dtypes") from None


def is_masked(array: Any) -> bool:
    """Whether it is a masked array. Asking does not import numpy.ma."""
    module = sys.modules.get("numpy.ma")
    return module is not None and isinstance(array, module.MaskedArray)


def _holds_masks(values: Any) -> bool:
    if not isinstance(values, (list, tuple)):
        return is_masked(values)
    nests = any(issubclass(kind, (list, tuple, np.ndarray)) for kind in set(map(type, values)))
    return nests and any(map(_holds_masks, values))


def _converted(values: Any) -> Any:
    """An array of a list or a scalar. Masked arrays in a list keep their masks."""
    if isinstance(values, (list, tuple)) and _holds_masks(values):
        return np.ma.stack([_converted(each) for each in values])
    return np.asanyarray(values)


class Numpy(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        if not isinstance(array, np.ndarray):
            array = _converted(array)
        hidden = np.ma.getmask(array) if is_masked(array) else None
        data = np.asarray(array)
        form = PLAIN if data.dtype.isnative else _SWAPPED
        element = _types.of_dtype(data.dtype)
        writable = data.flags.writeable
        mask = None if hidden is None else np.asarray(hidden)
        return Array(
            self, data, data, data.shape, element, form=form, writable=writable, hidden=mask
        )

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        data = np.empty(shape, dtype_of(element))
        return Array(self, data, data, shape, element)

    def deliver(self, result: Array, used: list[Array]) -> Any:
        if result.hidden is not None:
            return np.ma.MaskedArray(result.owner, result.hidden)[()]
        return result.owner if result.shape else result.owner[()]

    def shortcut(
        self, like: Array, program: _core.CpuProgram | _core.GpuProgram, result: Array
    ) -> Shortcut | None:
        assert isinstance(program, _core.CpuProgram)
        return _core.NumpyCall(program, np.empty, result.owner.dtype).run


LIBRARY = Numpy()
