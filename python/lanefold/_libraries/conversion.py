"""What converts to a NumPy array with its meaning intact."""

from __future__ import annotations

import array
import numbers
import sys
from typing import Any

import numpy as np

from .._needs_adapter import needs_adapter

_CONVERTIBLE = (list, tuple, range, memoryview, bytearray, array.array, numbers.Number, np.generic)
#: Subclasses of NumPy's array that give its values no other meaning, or one that is honoured.
_PLAIN = {"ndarray", "memmap", "recarray", "MaskedArray", "MaskedConstant"}
_COLUMN = "to reduce a column less its missing values, write x.{}().to_numpy()"
_ADVICE = {
    "pandas": _COLUMN.format("dropna"),
    "polars": _COLUMN.format("drop_nulls"),
    "pyarrow": _COLUMN.format("drop_null"),
    "xarray": "write x.data, with axis=x.get_axis_num(dim), and a nan* function to skip NaNs",
    "dask": "write x.compute()",
    "scipy": "write x.toarray()",
}


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_masked(kind: type) -> bool:
    """Whether it is a class of masked arrays. Asking does not import numpy.ma."""
    module = sys.modules.get("numpy.ma")
    return module is not None and issubclass(kind, module.MaskedArray)


def require_convertible(kind: type, may_adapt: bool = False) -> None:
    """Refuse any other class, with what to write instead."""
    if issubclass(kind, _CONVERTIBLE) or (package_of(kind) == "numpy" and kind.__name__ in _PLAIN):
        return
    advice = "only if it has no mask, nulls or units, write numpy.asarray(x)"
    if is_masked(kind):
        advice = "only if it has no units, write numpy.ma.array(numpy.asarray(x), mask=x.mask)"
    elif hasattr(kind, "__cuda_array_interface__"):
        advice = "only if it has no mask, nulls or units, write cupy.asarray(x)"
    refusal = f"lanefold does not reduce a {kind.__name__}, whose meaning could be lost; "
    refusal += _ADVICE.get(package_of(kind), advice)
    adapter = adapter_of(kind) if may_adapt else None
    raise needs_adapter(adapter, refusal) if adapter else TypeError(refusal)


def adapter_of(kind: type) -> str | None:
    """The module of `_adapters` that takes objects of a class, if any does."""
    names = {(package_of(base), base.__name__) for base in kind.__mro__}
    if ("dask", "Array") in names:
        return "dask"
    if names & {("xarray", "DataArray"), ("xarray", "Dataset")}:
        return "xarray"
    is_column = hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")
    return "arrow" if is_column or ("pandas", "Index") in names else None


def _holds_masks(values: Any) -> bool:
    """Of anything in nested lists, all of which must be convertible."""
    if not isinstance(values, (list, tuple)):
        if is_masked(type(values)):
            require_convertible(values.baseclass)
        return is_masked(type(values))
    kinds = set(map(type, values))
    for kind in kinds:
        # PyTorch and JAX refuse to convert an array that would lose anything.
        if hasattr(kind, "__array__") and package_of(kind) not in ("torch", "jax", "jaxlib"):
            require_convertible(kind)
    nests = any(issubclass(kind, (list, tuple, np.ndarray)) for kind in kinds)
    return nests and sum(map(_holds_masks, values)) > 0


def converted(values: Any) -> Any:
    """An array, masked if there is a masked array anywhere in `values`."""
    if _holds_masks(values) and isinstance(values, (list, tuple)):
        return np.ma.stack([converted(each) for each in values])
    return np.asanyarray(values)
