"""NumPy arrays, masked arrays, lists and scalars."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _types
from .._needs_adapter import needs_adapter
from .._types import PLAIN, Form, Type
from .base import Array, Library
from .conversion import converted, is_masked

_SWAPPED = Form(byte_swapped=True)


class Numpy(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        array = converted(array)
        hidden = np.ma.getmask(array) if is_masked(type(array)) else None
        data = np.asarray(array)
        form = PLAIN if data.dtype.isnative else _SWAPPED
        try:
            element = _types.of_dtype(data.dtype)
        except TypeError as error:
            if data.dtype.kind in "mM":
                raise needs_adapter("times", str(error)) from None
            raise
        writable = data.flags.writeable
        mask = None if hidden is None else np.asarray(hidden)
        return Array(
            self, data, data, data.shape, element, form=form, writable=writable, hidden=mask
        )

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        data = np.empty(shape, element.dtype)
        return Array(self, data, data, shape, element)

    def deliver(self, result: Array, like: Array) -> Any:
        return result.owner if result.shape else result.owner[()]


LIBRARY = Numpy()
