"""xarray's DataArray and Dataset: names become axes, and the data is reduced as it is.

For a (time, lat, lon) array, weights along "lat" become a (1, lat, 1) view, and the keys
"time.month" become the integers 0 to 11. The request on that data, NumPy's or Dask's, is performed
again, and its results get the coordinates of the dimensions that remain.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from .. import _request
from .._general import names_of, packed, unpacked
from .._integers import integers_of
from .._keys import KeyIndex, size_for
from .._request import Request

_LABELLED = (xr.DataArray, xr.Dataset)
#: The operators for which xarray does not drop a Dataset's variables of text.
_OF_ANY_TYPE = {"min", "max", "argmin", "argmax", "first", "last", "count", "any", "all"}


class _Cut(NamedTuple):
    """What a verb does to the dimensions."""

    #: Those that it reduces or goes along.
    along: tuple[Hashable, ...]
    #: For segments and keys, the dimension that takes their place, and its length.
    new: Hashable = None
    length: int = 0
    #: For keys, the coordinates of the new dimension.
    labels: Any = None


def _operands(request: Request) -> list[Any]:
    return [*request.arrays, request.weights, request.where]


def _with_operands(request: Request, operands: Sequence[Any]) -> Request:
    return request._replace(arrays=tuple(operands[:-2]), weights=operands[-2], where=operands[-1])


def _dimensions(operands: Sequence[Any]) -> dict[Hashable, int]:
    """The length of each, in the order in which the operands first have them."""
    named = (each for each in operands if isinstance(each, (*_LABELLED, xr.Variable)))
    return {name: length for each in named for name, length in each.sizes.items()}


def _require_possible(request: Request) -> None:
    first, *others = _operands(request)
    if not isinstance(first, _LABELLED):
        raise TypeError(
            f"an argument has named dimensions, and the first array, a {type(first).__name__}, has "
            "none to align it by; make that a DataArray, or pass the argument's .data"
        )
    if request.out is not None:
        raise TypeError("out does not go with xarray's objects, whose results have new coordinates")
    if any(isinstance(each, _LABELLED) for each in (request.initial, request.fill_value)):
        raise TypeError("initial and fill_value take numbers, not xarray's objects")
    if isinstance(request.integers, xr.Dataset):
        raise TypeError("keys and offsets lie along one dimension, and cannot be a Dataset")
    if any(isinstance(each, (pd.Series, pd.DataFrame)) for each in (*others, request.integers)):
        raise TypeError("the index of pandas' object would be ignored; write xarray.DataArray(x)")
    for each in others:
        if isinstance(each, xr.Dataset):
            if not isinstance(first, xr.Dataset):
                raise TypeError("an argument is a Dataset, so the first array must be one too")
            if lacking := [name for name in first.data_vars if name not in each.data_vars]:
                raise ValueError(f"a Dataset beside the first lacks its variables {lacking}")
        elif not isinstance(each, (xr.DataArray, xr.Variable)):
            # A shorter shape could match the wrong dimension, if two have the same length.
            shape = tuple(np.shape(each))
            if shape and (isinstance(first, xr.Dataset) or shape != first.shape):
                raise TypeError(
                    f"an argument of shape {shape} has no names to align it by; "
                    "write xarray.DataArray(x, dims=...)"
                )


def _require_aligned(operands: Sequence[Any]) -> None:
    named = [xr.DataArray(each) if isinstance(each, xr.Variable) else each for each in operands]
    named = [each for each in named if isinstance(each, _LABELLED)]
    if len(named) > 1:
        xr.align(*named, join="exact", copy=False)


def _dimension(request: Request, axis: Any) -> Hashable:
    """The one that a name or a number gives."""
    first, known = request.arrays[0], tuple(_dimensions(_operands(request)))
    if isinstance(axis, _LABELLED):
        raise TypeError("axis takes the name of a dimension, not its coordinate")
    if not hasattr(axis, "__index__"):
        if axis not in known:
            raise ValueError(f"there is no dimension {axis!r}; the names are {known}")
        return known[known.index(axis)]
    if isinstance(first, xr.Dataset):
        raise TypeError(f"a Dataset's dimensions have no order, so axis must name one of {known}")
    if not -first.ndim <= operator.index(axis) < first.ndim:
        raise np.exceptions.AxisError(axis, first.ndim)
    return known[operator.index(axis) % len(first.dims)]


def _dimensions_along(request: Request) -> tuple[Hashable, ...]:
    axis, known = request.axis, tuple(_dimensions(_operands(request)))
    if request.verb == "axes":
        if axis is None or axis is ...:
            return known
        several = axis if isinstance(axis, (tuple, list)) else (axis,)
        along = tuple(_dimension(request, each) for each in several)
        if len(set(along)) < len(along):
            raise ValueError(f"axis repeats a dimension: {along}")
        return along
    if axis is None and request.verb == "prefixes":
        if len(known) != 1:
            raise ValueError(f"flattening would lose the coordinates; name one of {known} as axis")
        return known
    if axis is None or isinstance(axis, (tuple, list)):
        raise TypeError(f"axis must be one dimension, not {axis!r}")
    return (_dimension(request, axis),)


def _cut_by_labels(request: Request, keys: Any) -> tuple[Request, _Cut]:
    """The keys become the places of their labels in sorted order, and -1 where one is missing."""
    if keys.ndim != 1:
        raise ValueError(f"keys need one dimension, not {keys.dims}; stack those into one")
    along = (_dimension(request, keys.dims[0]),)
    # An axis of 0 cannot be told from the default.
    if not (isinstance(request.axis, int) and request.axis == 0):
        (named,) = _dimensions_along(request)
        if (named,) != along:
            raise ValueError(f"the keys lie along {along[0]!r}, and axis is {named!r}")
    name = "group" if keys.name is None else keys.name
    if request.size is not None:
        size = operator.index(request.size)
        labels = xr.Coordinates({name: np.arange(size)})
        return request._replace(integers=keys.data), _Cut(along, name, size, labels)
    if keys.chunks is not None:
        raise ValueError(
            "the keys are lazy, so their labels are unknown; compute them first, or give size"
        )
    places, found = pd.factorize(keys.to_index(), sort=True)
    if isinstance(found, pd.MultiIndex):
        labels = xr.Coordinates.from_pandas_multiindex(found.set_names(keys.to_index().names), name)
        for each in labels:
            labels.variables[each].attrs = dict(keys[each].attrs)
    else:
        labels = xr.Coordinates({name: xr.Variable((name,), found, keys.attrs)})
    return request._replace(integers=places, size=len(found)), _Cut(along, name, len(found), labels)


def _cut_by_integers(request: Request) -> tuple[Request, _Cut]:
    """Keys with no names mean what they do beside a plain array."""
    along, keys, size = _dimensions_along(request), request.integers, request.size
    if size is None and isinstance(keys, KeyIndex):
        size = keys.size
    elif size is None:
        if hasattr(keys, "dask"):
            raise ValueError("the keys are lazy, so their largest is unknown; give size")
        size = size_for(integers_of(keys, "keys"), None)
    labels = xr.Coordinates({"group": np.arange(operator.index(size))})
    return request._replace(size=size), _Cut(along, "group", size, labels)


def _cut_of(request: Request) -> tuple[Request, _Cut]:
    """The request with plain keys or offsets, once all its indexes are seen to agree."""
    operands, given = _operands(request), request.integers
    if request.verb == "keys":
        keys = request.arrays[0][given] if isinstance(given, str) else given
        if isinstance(keys, pd.Index):
            keys = xr.DataArray(xr.Variable(_dimensions_along(request), keys), name=keys.name)
        _require_aligned([*operands, keys])
        is_labelled = isinstance(keys, xr.DataArray)
        request, cut = _cut_by_labels(request, keys) if is_labelled else _cut_by_integers(request)
        if cut.new in _dimensions(operands) and cut.new not in cut.along:
            raise ValueError(f"the keys' name, {cut.new!r}, is another dimension's; rename one")
        return request, cut
    _require_aligned(operands)
    along = _dimensions_along(request)
    if request.verb != "segments":
        return request, _Cut(along)
    offsets = given.data if isinstance(given, xr.DataArray) else given
    return request._replace(integers=offsets), _Cut(along, along[0], int(np.size(offsets)) - 1)


def _view(variable: Any, dimensions: Sequence[Hashable]) -> Any:
    """Its data with an axis for each dimension, of length 1 for those that it lacks."""
    if variable.dims == tuple(dimensions):
        return variable.data
    data = variable.transpose(*(name for name in dimensions if name in variable.dims)).data
    return data[tuple(slice(None) if name in variable.dims else None for name in dimensions)]


def _on_data(request: Request, sizes: dict[Hashable, int]) -> Request:
    """The request of the data of its variables. Nothing is copied."""
    dimensions, own = tuple(sizes), request.arrays[0].dims

    def view(each: Any) -> Any:
        if not isinstance(each, xr.Variable) and np.ndim(each):
            each = xr.Variable(own, each)
        return _view(each, dimensions) if isinstance(each, xr.Variable) else each

    first, *others = map(view, _operands(request))
    # Arrays of values broadcast with each other, but weights and `where` only to the values.
    if len(_dimensions(request.arrays)) < len(sizes):
        first = np.broadcast_to(first, tuple(sizes.values()))
    order = "C" if request.order == "K" else request.order
    return _with_operands(request, [first, *others])._replace(order=order)


def _reduced(request: Request, cut: _Cut) -> list[Any]:
    """A variable for each operator, from a request of variables."""
    sizes = _dimensions(_operands(request))
    axes = tuple(k for k, name in enumerate(sizes) if name in cut.along)
    dimensions = list(sizes)
    if not axes:  # Each value is reduced alone, along an added axis: argmax takes no `axis=()`.
        plain = _on_data(request, {object(): 1, **sizes})._replace(verb="axes", axis=0)
        plain = plain._replace(
            keepdims=False, integers=None, size=None, min_count=0, fill_value=None
        )
    elif request.verb == "axes":
        axis = axes[0] if len(axes) == 1 else None if len(axes) == len(sizes) else axes
        plain = _on_data(request, sizes)._replace(axis=axis)
        dimensions = [name for name in sizes if request.keepdims or name not in cut.along]
    else:
        plain = _on_data(request, sizes)._replace(axis=axes[0])
        if cut.new is not None:
            dimensions[axes[0]] = cut.new
    results = _request.perform(plain)
    attrs = _attrs_of(request.arrays[0])
    return [xr.Variable(dimensions, each, attrs) for each in unpacked(results)]


def _attrs_of(source: Any) -> dict[Hashable, Any]:
    return {} if xr.get_options()["keep_attrs"] is False else dict(source.attrs)


def _of_variables(request: Request, name: Hashable = None) -> Request:
    """The request without coordinates. Each Dataset gives its variable `name`."""

    def variable(each: Any) -> Any:
        if isinstance(each, xr.Dataset):
            return each.variables[name]
        return each.variable if isinstance(each, xr.DataArray) else each

    return _with_operands(request, [variable(each) for each in _operands(request)])


def _reduced_in_dataset(request: Request, cut: _Cut, name: Hashable) -> list[Any]:
    """The same for a variable of a Dataset, or nothing where xarray drops it."""
    request = _of_variables(request, name)
    variable, names = request.arrays[0], names_of(request.op)
    if not isinstance(variable.dtype, np.dtype):  # One of pandas' extension types.
        return []
    is_text, is_time = variable.dtype.kind in "OSTU", variable.dtype.kind in "Mm"
    keeps_dimensions = request.verb in ("prefixes", "windows")
    if not any(each in variable.dims for each in cut.along):
        if is_text or is_time or keeps_dimensions:
            kept = variable.to_base_variable().copy()
            kept.attrs = _attrs_of(variable)
            return [kept, *(kept.copy() for _ in names[1:])]
    elif is_text and not any(str(each).removeprefix("nan") in _OF_ANY_TYPE for each in names):
        return []
    try:
        return _reduced(request, cut)
    except TypeError as error:
        raise TypeError(f"in the Dataset's variable {name!r}: {error}") from error


def _new_dimension_first(variable: Any, cut: _Cut) -> Any:
    """As xarray's groupby leaves each variable of a Dataset."""
    if cut.new is None:
        return variable
    if cut.new not in variable.dims:
        return variable.set_dims({cut.new: cut.length, **variable.sizes})
    return variable if cut.labels is None else variable.transpose(cut.new, ...)


def _disputed(arrays: Sequence[Any]) -> list[Hashable]:
    """The coordinates on which arrays of values differ. Lazy ones are not compared."""
    first, *others = (each.coords.variables for each in arrays if isinstance(each, _LABELLED))
    return [
        name
        for other in others
        for name, ours in first.items()
        if name in other
        and ours.chunks is None
        and other[name].chunks is None
        and not ours.broadcast_equals(other[name])
    ]


def _coordinates(request: Request, cut: _Cut) -> Any:
    """A Dataset of the results' coordinates. The first array's come before those of the others."""
    first, *others = (each for each in _operands(request) if isinstance(each, _LABELLED))
    sizes, disputed = _dimensions(_operands(request)), _disputed(request.arrays)

    def usable(each: Any, taken: Sequence[Hashable]) -> Any:
        # A scalar coordinate, as `sel` leaves one, gives way to a dimension of its name.
        unfit = [name for name in (*sizes, *disputed) if name not in each.dims]
        return each.coords.to_dataset().drop_vars([*unfit, *taken], errors="ignore")

    frame, variables = usable(first, ()), first.data_vars if isinstance(first, xr.Dataset) else ()
    for each in others:
        frame = frame.assign_coords(usable(each, [*frame.coords, *variables]).coords)
    if request.verb not in ("prefixes", "windows"):
        frame = frame.drop_dims(cut.along, errors="ignore")
    return frame if cut.labels is None else frame.assign_coords(cut.labels)


def _data_arrays(request: Request, cut: _Cut) -> list[Any]:
    frame, results = _coordinates(request, cut), []
    slot = object()  # The array's own name may be None, or a coordinate's.
    for variable in _reduced(_of_variables(request), cut):
        # DataArray's constructor would copy the coordinates, which may be as large as the data.
        results.append(frame.assign({slot: variable})[slot])
        results[-1].name = request.arrays[0].name
    return results


def _datasets(request: Request, cut: _Cut) -> list[Any]:
    first, frame = request.arrays[0], _coordinates(request, cut)
    results: list[dict[Hashable, Any]] = [{} for _ in names_of(request.op)]
    for name in first.data_vars:
        if name not in frame.coords:  # A variable that gives the keys has become a coordinate.
            for result, each in zip(results, _reduced_in_dataset(request, cut, name), strict=False):
                result[name] = _new_dimension_first(each, cut)
    frame.attrs, frame.encoding = _attrs_of(first), {}
    return [frame.assign(each) for each in results]


def perform(request: Request) -> Any:
    """The result of a request whose first array is a DataArray or a Dataset."""
    _require_possible(request)
    request, cut = _cut_of(request)
    is_dataset = isinstance(request.arrays[0], xr.Dataset)
    results = _datasets(request, cut) if is_dataset else _data_arrays(request, cut)
    return packed(request.op, results)
