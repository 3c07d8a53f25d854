"""The public functions' docstrings, in NumPy's form. Each parameter is described once."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ._operators import Operator

_Function = TypeVar("_Function", bound=Callable[..., Any])

#: The type and the meaning of each parameter.
_PARAMETERS = {
    "a": ("array_like", "An array of NumPy, PyTorch, CuPy, JAX or Numba, a list or a scalar."),
    "x": ("array_like", "The first array. The result is of its library."),
    "y": ("array_like", "The second array, on the same device. The two are broadcast."),
    "f": ("callable", "A function of one value of each array, which Numba compiles."),
    "others": ("array_like", "Up to three more arrays, on the same device. All are broadcast."),
    "op": (
        "str, callable or sequence",
        "One of lanefold's functions or its name, several of those, or an associative function.",
    ),
    "offsets": ("array_like of int", "Where each segment starts, and then where the last ends."),
    "keys": (
        "array_like of int, or KeyIndex",
        "A key for each place along the axis, in any order.",
    ),
    "axis": ("int, tuple of int or None", "The axes to reduce. None is all of them."),
    "size": ("int", "The values in a window. It may exceed the axis."),
    "center": ("bool", "Whether a window is centred on its place, as in pandas, or ends there."),
    "exclusive": ("bool", "Whether a result leaves out the value at its own place."),
    "reverse": ("bool", "Whether to go from the end of the axis to its start."),
    "min_count": ("int", "A result of fewer values, less skipped NaNs and masked ones, is filled."),
    "fill_value": ("scalar, optional", "What it is filled with. The default is NaN."),
    "dtype": ("dtype, optional", "The type to which the values are first cast."),
    "out": ("array, optional", "Where to write the result. It is returned."),
    "keepdims": ("bool", "Whether the reduced axes stay, with extent 1."),
    "initial": ("scalar, optional", "A value that is combined with the result, from the left."),
    "where": ("array_like of bool", "Which values to reduce. It is broadcast to their shape."),
    "weights": ("array_like, optional", "A real weight for each value. The two are broadcast."),
    "returned": ("bool", "Whether to give the sum of the weights too."),
    "ddof": (
        "float",
        "What is taken from the count, or from the sum of the weights, to divide by.",
    ),
    "correction": ("float, optional", "Another name for `ddof`."),
    "ord": ("{1, 2, inf}", "The sum of the magnitudes, their Euclidean norm, or the greatest."),
    "exact": ("bool", "Whether to add with no rounding, and round once at the end."),
    "order": (
        "{'K', 'C'}",
        "Over several axes, 'K' may take values as they lie in memory, and 'C' is row-major.",
    ),
    "stream": ("stream or int, optional", "A GPU's stream, in place of the library's current one."),
    "comm": (
        "mpi4py.MPI.Comm or torch.distributed.ProcessGroup, optional",
        "Reduce all of its ranks' arrays, joined along the first reduced axis.",
    ),
}
_RETURNS = "array or scalar", "Of the array's library, and on its device."


def _sections(function: Callable[..., Any], **own: tuple[str, str]) -> str:
    entries = (
        "{} : {}\n    {}".format(name, *(_PARAMETERS | own)[name])
        for name in inspect.signature(function).parameters
    )
    returns = "{}\n    {}".format(*own.get("returns", _RETURNS))
    return "\n".join(("Parameters", "----------", *entries, "", "Returns", "-------", returns))


def documented(function: _Function, **own: tuple[str, str]) -> _Function:
    """Put the parameters and what is returned before a docstring's examples.

    `own` describes the parameters that have another meaning here, and what it `returns`.
    """
    summary, heading, examples = inspect.cleandoc(function.__doc__ or "").partition("Examples\n")
    function.__doc__ = f"{summary}{_sections(function, **own)}\n\n{heading}{examples}"
    return function


def documented_with(**own: tuple[str, str]) -> Callable[[_Function], _Function]:
    return lambda function: documented(function, **own)


def docstring_of(operator: Operator, function: Callable[..., Any]) -> str:
    """From the operator's row of the table."""
    values = "[[1, 1, 7, 7], [4, 0, 0, 4]]"
    if not operator.integers_only:
        values += ", float"
    second = ", [3, 1, 0, 4]" * operator.two_arrays
    rounding = ".round(3)" * any(
        len(each.partition(".")[2]) > 1 for each in operator.example.split(",")
    )
    return f"""{operator.summary}

{_sections(function)}

Examples
--------
>>> x = np.array({values})
>>> lf.{operator.name}(x{second}, axis=-1){rounding}.tolist()
[{operator.example}]
"""
