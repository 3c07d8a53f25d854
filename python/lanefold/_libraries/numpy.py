"""NumPy arrays, masked arrays, lists and scalars."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from .. import _core, _types
from .._operators import Shortcut
from .._programs import Form
from .._types import Type
from .base import PLAIN, Array, Library
from .conversion import converted, is_masked

_SWAPPED = Form(byte_swapped=True)


@cache
def dtype_of(element: Type) -> np.dtype[Any]:
    """NumPy's dtype. It has a bfloat16 only once ml_dtypes is imported."""
    try:
        return np.dtype(element.name)
    except TypeError:
        raise TypeError("NumPy has no bfloat16 until you import ml_dtypes") from None


class Numpy(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        array = converted(array)
        hidden = np.ma.getmask(array) if is_masked(type(array)) else None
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

    def deliver(self, result: Array, like: Array) -> Any:
        if result.hidden is not None:
            return np.ma.MaskedArray(result.owner, result.hidden)[()]
        return result.owner if result.shape else result.owner[()]

    def shortcut(
        self, like: Array, program: _core.CpuProgram | _core.GpuProgram, result: Array
    ) -> Shortcut | None:
        assert isinstance(program, _core.CpuProgram)
        return _core.NumpyCall(program, np.empty, result.owner.dtype).run


LIBRARY = Numpy()
