"""The recursive tree, and each operator on it, in NumPy's scalar arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def tree(combine, states):
    """None stands for a value that is masked out."""
    if len(states) <= 1:
        return states[0] if states else None
    half = 1 << (len(states) - 1).bit_length() - 1
    left, right = tree(combine, states[:half]), tree(combine, states[half:])
    return right if left is None else left if right is None else combine(left, right)


def is_inexact(dtype):
    return dtype.kind in "fc" or dtype == BFLOAT16


def sum_type(dtype):
    if is_inexact(dtype):
        return np.dtype("float32") if dtype.itemsize == 2 else dtype
    return np.dtype("uint64" if dtype.kind == "u" else "int64")


def mean_type(dtype):
    return sum_type(dtype) if is_inexact(dtype) else np.dtype("float64")


def _pack(like, real, imag):
    return np.array([real, imag], like.real.dtype).view(like.dtype)[0]


def _multiply(a, b):
    if not np.iscomplexobj(a):
        return a * b
    return _pack(a, a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _fold(combine, values, initial, nothing):
    root = tree(combine, values)
    total = tree(combine, [initial, root])
    return nothing if total is None else total


def _join_moments(a, b):
    (count_a, first_a, offset_a, squares_a), (count_b, first_b, offset_b, squares_b) = a, b
    delta = (first_b - first_a) + (offset_b - offset_a)
    shift = delta * (count_b / (count_a + count_b))
    squares = (squares_a + squares_b) + delta * shift * count_a
    return count_a + count_b, first_a, offset_a + shift, squares


def _variance(values, real, correction):
    count, squares = real(sum(x is not None for x in values)), real(0)
    if count == 0:
        return real("nan")
    is_complex = any(map(np.iscomplexobj, values))
    for part in (np.real, np.imag) if is_complex else (np.real,):
        parts = [x if x is None else part(x) for x in values]
        parts = [real("nan") if x in (math.inf, -math.inf) else x for x in parts]
        leaves = [x if x is None else (real(1), x, real(0), real(0)) for x in parts]
        _, first, _, own = tree(_join_moments, leaves)
        squares += own + (first - first)
    return squares / max(count - real(correction), real(0))


def _norm(values, real):
    """Right for doubles only between 2^-500 and 2^470, where none is scaled."""
    squares = [
        x if x is None else np.float64(x.real) ** 2 + np.float64(x.imag) ** 2 for x in values
    ]
    return real(np.sqrt(_fold(np.add, squares, None, 0.0)))


def _best(values, greatest):
    kept = [(i, x) for i, x in enumerate(values) if x is not None]
    nans = [i for i, x in kept if x != x]
    if nans or not kept:
        return nans[0] if nans else -1
    return (max if greatest else min)(kept, key=lambda each: each[1])[0]


def _extreme(values, greatest):
    kept = [x for x in values if x is not None]
    if not kept or any(x != x for x in kept):
        return np.nan
    return (max if greatest else min)(kept, key=lambda x: (x, math.copysign(1, x)))


def nearest(exact, dtype):
    """The value of a floating-point type that is nearest to a fraction, ties to even."""
    info = ml_dtypes.finfo(dtype)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / unit) * unit
    if abs(rounded) > Fraction(float(info.max)):
        return dtype.type(np.inf if exact > 0 else -np.inf)
    return dtype.type(float(rounded))


def exact_sum(values):
    return nearest(sum(Fraction(float(x)) for x in values), values.dtype)


_WITH_NAN_FORM = ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "count"]
_WITH_NAN_FORM += ["first", "last"]
#: The operators that `reduce_row` knows.
HAS_REFERENCE = {prefix + name for name in _WITH_NAN_FORM for prefix in ("", "nan")}
HAS_REFERENCE |= {"any", "all", "count_nonzero", "norm", "max_abs", "sum_squares"}


def reduce_row(name, row, keep=True, initial=None, correction=0):
    """An operator over one row, before its result is cast to the type that NumPy gives."""
    keep = np.broadcast_to(keep, row.shape)
    if name.startswith("nan"):
        name, keep = name[3:], keep & (row == row)
    in_sum_type = name in (
        "sum",
        "prod",
        "min",
        "max",
        "argmin",
        "argmax",
        "first",
        "last",
        "sum_squares",
    )
    wide = sum_type(row.dtype) if in_sum_type else mean_type(row.dtype)
    values = [x if kept else None for x, kept in zip(row.astype(wide), keep, strict=True)]
    initial = None if initial is None else np.asarray(initial).astype(wide)[()]
    zero, real = wide.type(0), np.zeros((), wide).real.dtype.type
    match name:
        case "sum":
            return _fold(np.add, values, initial, zero) + zero
        case "prod":
            product = _fold(_multiply, values, initial, wide.type(1))
            return product + zero if wide.kind == "c" else product
        case "min" | "max":
            return _extreme([initial, *values], name == "max")
        case "argmin" | "argmax":
            return _best(values, name == "argmax")
        case "any" | "all" | "count_nonzero":
            return getattr(np, name)(row[keep] != 0)
        case "count":
            return keep.sum()
        case "first" | "last":
            kept = row[keep]
            return kept[-(name == "last")] if kept.size else np.nan if is_inexact(wide) else 0
        case "max_abs":
            return (
                max(np.abs(row[keep].astype(object)), key=lambda x: (x != x, x), default=0)
                if is_inexact(row.dtype)
                else np.uint64(max((abs(int(x)) for x in row[keep]), default=0))
            )
        case "sum_squares":
            return _fold(np.add, [x if x is None else x * x for x in values], initial, zero) + zero
        case "mean":
            total, count = _fold(np.add, values, None, zero) + zero, real(keep.sum())
            if wide.kind == "c":
                return _pack(total, total.real / count, total.imag / count)
            return total / count
        case "var":
            return _variance(values, real, correction) + real(0)
        case "std":
            return np.sqrt(_variance(values, real, correction)) + real(0)
        case "norm":
            return _norm(values, real)
    raise AssertionError(name)


def _join_weighted(a, b):
    heavier, lighter = (b, a) if a[0] < b[0] else (a, b)
    return _join_moments(heavier, lighter)


def _join_comoments(a, b):
    share = b[0] / (a[0] + b[0])
    delta = (b[1] - a[1]) + (b[2] - a[2])
    shift = delta * share
    return a[0] + b[0], a[1], a[2] + shift, (a[3] + b[3]) + delta[0] * shift[1] * a[0]


def reduce_pairs(name, x, y, keep, correction=0):
    """An operator over two rows of one real floating-point type. Weights are positive."""
    real = x.dtype.type

    def total(terms):
        return _fold(np.add, [t if k else None for t, k in zip(terms, keep, strict=True)], None, 0)

    def root(join, leaf):
        return tree(join, [leaf(a, b) if k else None for a, b, k in zip(x, y, keep, strict=True)])

    match name:
        case "sum" | "vecdot":
            return real(total(x * y))
        case "mean":
            return real(total(x * y)) / real(total(y))
        case "var":
            found = root(_join_weighted, lambda a, b: (b, a, real(0), real(0)))
        case "covariance":
            zeros = np.zeros(2, real)
            found = root(_join_comoments, lambda a, b: (real(1), np.array([a, b]), zeros, real(0)))
    return real("nan") if found is None else found[3] / max(found[0] - real(correction), real(0))


def canonical(values):
    """An array's bytes, with every NaN the one quiet NaN."""
    values = np.array(values, order="C", ndmin=1)
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    if is_inexact(values.dtype):
        values[values != values] = np.nan
    return values.tobytes()


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == canonical(expected), f"{actual!r} != {expected!r}"
