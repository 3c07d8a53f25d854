"""The gradients of every verb and operator, for PyTorch and JAX. It imports neither.

Each operator's rule is a formula in the `reduce` and `spread` of a `Cut`. Those add with lanefold's
own verbs, so a gradient is reproducible and can be differentiated again.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from .._general import names_of, per_operator
from .._operators import OPERATORS, Operator
from .._request import Request
from .cuts import Copies, Cut, array_beside, cast, is_float, plain_copies, sum_to_shape

__all__ = ["Copies", "pull_back", "require_gradient", "sum_to_shape"]

#: The gradients of the first input and of the second, which is the weights or the other array.
_Pair = tuple[Any, Any]


class _Term:
    """One operator of a call. `x` and `other` are 0 wherever a value takes no part."""

    def __init__(
        self, cut: Cut, request: Request, inputs: list[Any], operator: Operator, initial: Any
    ) -> None:
        xp = self.xp = cut.xp
        self.cut, self.initial, self.correction = cut, initial, request.correction
        masks = [~xp.isnan(each) for each in inputs if operator.skips_nan]
        if operator.row != "sum" or len(inputs) > 1:
            masks.append(cut.taken())  # A plain sum's `spread` is already 0 at the others.
        if request.where is not True:
            masks.append(array_beside(xp, request.where, inputs[0]))
        masks = [each for each in masks if each is not None]
        #: Which values take part, and which results are not `fill_value`. None means all.
        self.keep = reduce(xp.logical_and, masks) if masks else None
        self.live: Any = None
        if request.min_count:
            self.live = self.reduce(inputs[0], "count") >= request.min_count
            is_used = cut.spread(cast(xp, self.live, inputs[0].dtype)) > 0
            self.keep = is_used if self.keep is None else self.keep & is_used
        self._inputs = inputs

    @property
    def x(self) -> Any:
        return self.kept(self._inputs[0])

    @property
    def other(self) -> Any:
        return self.kept(self._inputs[1]) if len(self._inputs) > 1 else None

    @property
    def has_other(self) -> bool:
        return len(self._inputs) > 1

    def kept(self, values: Any, otherwise: float = 0) -> Any:
        return values if self.keep is None else self.xp.where(self.keep, values, otherwise)

    def alive(self, per_result: Any) -> Any:
        return per_result if self.live is None else self.xp.where(self.live, per_result, 0)

    def weighed(self, values: Any) -> Any:
        return values * self.other if self.has_other else values

    def reduce(self, values: Any, op: str = "sum", **fields: Any) -> Any:
        return self.cut.reduce(values, op, where=True if self.keep is None else self.keep, **fields)

    def spread(self, per_result: Any) -> Any:
        return self.cut.spread(self.alive(per_result))

    def count(self) -> Any:
        x = self._inputs[0]
        return cast(self.xp, self.reduce(x, "count"), x.dtype)

    def total_weight(self) -> Any:
        return self.reduce(self.other) if self.has_other else self.count()

    def ratio(self, above: Any, below: Any, is_defined: Any = None) -> Any:
        """It and its derivatives are 0 where it is not defined: by default, where `below` is 0."""
        where, is_defined = self.xp.where, below != 0 if is_defined is None else is_defined
        return where(is_defined, above, 0) / where(is_defined, below, 1)

    def centred(self, factor: Any, values: Any, mean: Any, power: int = 1) -> Any:
        """For each value, the sum over its results of factor * (value - mean) ** power."""
        if not self.cut.overlaps:
            return self.spread(factor) * (values - self.spread(mean)) ** power
        if power == 0:
            return self.spread(factor)
        lower = self.centred(factor, values, mean, power - 1)
        return values * lower - self.centred(factor * mean, values, mean, power - 1)


def _sum(t: _Term, result: Any, cotangent: Any) -> _Pair:
    each = t.spread(cotangent)
    return t.weighed(each), each * t.x if t.has_other else None


def _divisor(t: _Term, result: Any, cotangent: Any) -> _Pair:
    return None, t.spread(cotangent) if t.has_other else None


def _mean(t: _Term, result: Any, cotangent: Any) -> _Pair:
    weight = t.total_weight()
    factor = t.ratio(cotangent, weight)
    if not t.has_other:
        return t.spread(factor), None
    mean = t.xp.where(weight != 0, result, 0)
    return t.weighed(t.spread(factor)), t.centred(factor, t.x, mean)


def _var(t: _Term, result: Any, cotangent: Any) -> _Pair:
    x, weight = t.x, t.total_weight()
    mean, freedom = t.ratio(t.reduce(t.weighed(x)), weight), weight - t.correction
    is_defined = (freedom > 0) & (weight != 0)
    factor = t.ratio(cotangent, freedom, is_defined)
    of_values = t.weighed(2 * t.centred(factor, x, mean))
    if not t.has_other:
        return of_values, None
    variance = t.xp.where(is_defined, result, 0)
    return of_values, t.centred(factor, x, mean, 2) - t.spread(factor * variance)


def _std(t: _Term, result: Any, cotangent: Any) -> _Pair:
    weight = t.total_weight()
    std = t.xp.where((weight > t.correction) & (weight != 0), result, 0)
    return _var(t, std * std, t.ratio(cotangent, 2 * std))


def _covariance(t: _Term, result: Any, cotangent: Any) -> _Pair:
    count = t.count()
    factor = t.ratio(cotangent, count - t.correction, count > t.correction)
    of_y, of_x = (t.centred(factor, a, t.ratio(t.reduce(a), count)) for a in (t.x, t.other))
    return of_x, of_y


def _correlation(t: _Term, result: Any, cotangent: Any) -> _Pair:
    count = t.count()
    x, y = (t.kept(a - t.spread(t.ratio(t.reduce(a), count))) for a in (t.x, t.other))
    x_norm, y_norm = t.reduce(x, "norm"), t.reduce(y, "norm")
    is_defined = (x_norm != 0) & (y_norm != 0)
    r = t.spread(t.xp.where(is_defined, result, 0))
    x, y = t.ratio(x, t.spread(x_norm)), t.ratio(y, t.spread(y_norm))
    return (
        t.spread(t.ratio(cotangent, x_norm, is_defined)) * (y - r * x),
        t.spread(t.ratio(cotangent, y_norm, is_defined)) * (x - r * y),
    )


def _prod(t: _Term, result: Any, cotangent: Any) -> _Pair:
    """A zero gets the product of the others. Two zeros matter to the second derivative."""
    where, x = t.xp.where, t.x
    is_zero = x == 0
    nonzero, zeros = where(is_zero, 1, x), t.reduce(is_zero, "count_nonzero")
    rest = cotangent * t.reduce(nonzero, "prod", initial=t.initial)
    of_two, zero = where(zeros == 2, rest, 0), where(is_zero, x, 0)
    at_zeros = t.spread(where(zeros == 1, rest, 0) + of_two * t.reduce(zero))
    at_zeros = at_zeros - zero * t.spread(of_two)
    return where(is_zero, at_zeros, t.spread(cotangent * result) / nonzero), None


def _greatest(t: _Term, x: Any, cotangent: Any, initial: Any = None) -> Any:
    """Ties share evenly, as in `torch.amax`. In a scan the latest wins, as in `torch.cummax`, and
    in a window the first, as in `max_pool1d`. A NaN is greater than any number."""
    xp, cut = t.xp, t.cut
    if initial is not None:
        best = t.reduce(x, "max", initial=-math.inf)
        cotangent = xp.where((best >= initial) | xp.isnan(best), cotangent, 0)
    if cut.verb == "windows":
        return cut.send(cotangent, cut.places_at(t.reduce(x, "argmax")))
    best = t.reduce(x, "max", initial=-math.inf, exclusive=False)
    wins = (x == (best if cut.overlaps else cut.spread(best))) | xp.isnan(x)
    wins = wins if t.keep is None else wins & t.keep
    if cut.overlaps:
        latest = cut.reduce(cut.places() + 1, "last", where=wins)
        return cut.send(cotangent, latest - 1)
    ties = cast(xp, cut.reduce(wins, "count_nonzero"), x.dtype)
    return xp.where(wins, t.spread(t.ratio(cotangent, ties)), 0)


def _max(t: _Term, result: Any, cotangent: Any) -> _Pair:
    return _greatest(t, t.x, cotangent, t.initial), None


def _min(t: _Term, result: Any, cotangent: Any) -> _Pair:
    return _greatest(t, -t.x, cotangent, None if t.initial is None else -t.initial), None


def _ptp(t: _Term, result: Any, cotangent: Any) -> _Pair:
    return _greatest(t, t.x, cotangent) - _greatest(t, -t.x, cotangent), None


def _max_abs(t: _Term, result: Any, cotangent: Any) -> _Pair:
    return _greatest(t, abs(t.x), cotangent) * t.xp.sign(t.x), None


def _end(op: str) -> Callable[[_Term, Any, Any], _Pair]:
    # Of no values, an integer's `first` and `last` are 0.
    return lambda t, _, c: (t.cut.send(c, t.reduce(t.cut.places() + 1, op) - 1), None)


def _logsumexp(t: _Term, result: Any, cotangent: Any) -> _Pair:
    xp, x = t.xp, t.x
    is_empty = result == -math.inf
    result, cotangent = xp.where(is_empty, 0, result), xp.where(is_empty, 0, cotangent)
    if t.cut.overlaps:
        # The sum of cotangent * exp(-result) stays a logarithm, so each sign is taken apart. A zero
        # goes into both as a tiny weight, which cancels, so that it keeps its derivative.
        tiny = cast(xp, cotangent == 0, x.dtype) * float(xp.finfo(x.dtype).tiny) ** 0.5
        negated = xp.where(is_empty if t.live is None else is_empty | ~t.live, -math.inf, -result)
        signs = xp.where(cotangent < 0, 0, cotangent), xp.where(cotangent < 0, -cotangent, 0)
        logs = (t.cut.reduce_back(negated, "logsumexp", each + tiny) for each in signs)
        above, below = (xp.exp(t.kept(x + each, -math.inf)) for each in logs)
        share = above - below
    else:
        share = t.spread(cotangent) * xp.exp(t.kept(x - t.spread(result), -math.inf))
    if not t.has_other:
        return share, None
    return t.weighed(xp.where((t.other == 0) & ~xp.isfinite(share), 0, share)), share


#: By the row of the table of operators.
_RULES: dict[str, Callable[[_Term, Any, Any], _Pair]] = {
    "sum": _sum,
    "vecdot": _sum,
    "divisor": _divisor,
    "mean": _mean,
    "var": _var,
    "std": _std,
    "covariance": _covariance,
    "correlation": _correlation,
    "prod": _prod,
    "max": _max,
    "min": _min,
    "ptp": _ptp,
    "max_abs": _max_abs,
    "norm_inf": _max_abs,
    "first": _end("first"),
    "last": _end("last"),
    "logsumexp": _logsumexp,
    "sum_squares": lambda t, _, c: (2 * t.x * t.spread(c), None),
    "norm1": lambda t, _, c: (t.xp.sign(t.x) * t.spread(c), None),
    "norm": lambda t, result, c: (t.x * t.spread(t.ratio(c, result)), None),
}


def require_gradient(request: Request) -> None:
    """Raise TypeError if a result that is not an integer or a bool has no gradient."""

    def refuse(what: str) -> TypeError:
        return TypeError(f"lanefold has no gradient for {what} over {request.verb}")

    if request.f is not None:
        raise refuse("map_reduce")
    types = [getattr(each, "dtype", "") for each in (*request.arrays, request.weights)]
    for name in names_of(request.op):
        if not isinstance(name, str):
            raise refuse(f"the function {getattr(name, '__name__', name)}")
        operator = OPERATORS.get(name)  # The call itself refuses an unknown name.
        if operator is None or not any(each.is_inexact for each in operator.results.values()):
            continue
        if operator.row not in _RULES:
            raise refuse(name)
        if any("complex" in str(each) for each in (*types, request.dtype)):
            raise refuse(f"{name} of complex values")


def pull_back(
    xp: Any,
    request: Request,
    results: tuple[Any, ...],
    cotangents: tuple[Any, ...],
    copies: Copies | None = None,
) -> tuple[tuple[Any, ...], Any]:
    """The gradient of each of `request.arrays`, and that of its weights. An integer's is None.

    `xp` is `torch` or `jax.numpy`. `results` and `cotangents` have an entry for each operator. For
    a second derivative to be reproducible too, give `copies` whose gradients are `reduce_by_key`
    and `sum_to_shape`.
    """
    require_gradient(request)
    copies, names = copies or plain_copies(xp), names_of(request.op)
    given = [*request.arrays, *([] if request.weights is None else [request.weights])]
    given = [array_beside(xp, each, results[0]) for each in given]
    floats = [each.dtype for each in (*given, *results) if is_float(xp, each)]
    dtype = reduce(xp.promote_types, floats, xp.float32)
    shape = xp.broadcast_shapes(*(each.shape for each in given))
    inputs = [copies.broadcast(cast(xp, each, dtype), shape) for each in given]
    cut = Cut(xp, request, inputs[0], copies)
    initials = per_operator(request.op, request.initial)

    parts: list[list[Any]] = [[] for _ in given]
    for k, (name, result, cotangent) in enumerate(zip(names, results, cotangents, strict=True)):
        if cotangent is None or not is_float(xp, result):
            continue
        operator = OPERATORS[name]
        term = _Term(cut, request, inputs, operator, initials[k])
        both = (term.alive(cut.with_axes_kept(cast(xp, a, dtype))) for a in (result, cotangent))
        for found, part in zip(parts, _RULES[operator.row](term, *both), strict=False):
            if part is not None:
                found.append(term.kept(part))

    def gradient(array: Any, found: list[Any]) -> Any:
        if not is_float(xp, array):
            return None
        if not found:
            return xp.zeros_like(array)
        return cast(xp, sum_to_shape(reduce(xp.add, found), array.shape), array.dtype)

    gradients, count = tuple(map(gradient, given, parts)), len(request.arrays)
    return gradients[:count], None if request.weights is None else gradients[count]
