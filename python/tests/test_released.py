"""What programs written against a release rely on: its names, its signatures and its bits.

The files in stored/ hold what the first release gives, and those named *-2.txt what the second
adds. A line of bits changes only to correct a wrong value.
"""

import hashlib
import importlib
import inspect
from pathlib import Path

import lanefold as lf
import ml_dtypes
import numpy as np
import pytest

STORED = Path(__file__).parent / "stored"
TYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
WITH_NAN_FORM = ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std"]
NAMES = [
    *WITH_NAN_FORM,
    *(f"nan{name}" for name in WITH_NAN_FORM),
    *("any", "all", "count_nonzero", "norm", "logsumexp"),
]
LATER_NAMES = [
    *("sum_squares", "max_abs", "ptp", "bit_and", "bit_or", "bit_xor"),
    *(nan + name for nan in ("", "nan") for name in ("count", "first", "last")),
]
SIZE = 21_000


def stored_lines(*names):
    return [line for name in names for line in (STORED / name).read_text().splitlines()]


def parameters_of(function):
    """As they would be written, with no annotations. Keyword-only ones start with a star."""
    return [
        "*" * (each.kind is each.KEYWORD_ONLY)
        + each.name
        + "..." * (each.kind is each.VAR_POSITIONAL)
        + "/" * (each.kind is each.POSITIONAL_ONLY)
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize("line", stored_lines("names.txt", "names-2.txt"))
def test_a_released_name_takes_its_released_arguments(line):
    module, path, *released = line.split()
    found = importlib.import_module(module)
    assert path.split(".")[0] in (*found.__all__, "__version__")
    for name in path.split("."):
        found = getattr(found, name)
    if released == ["-"]:
        assert not callable(found)
        return
    present = parameters_of(found)
    positional = [each for each in released if not each.startswith("*")]
    assert present[: len(positional)] == positional
    assert set(released) <= set(present)
    assert all("=" in each for each in set(present) - set(released))


def data(dtype, kind, seed):
    """Made with integer arithmetic from a generator whose stream NumPy keeps fixed."""
    bits = np.random.PCG64(seed).random_raw(SIZE)
    if dtype.startswith("complex"):
        real = f"float{np.dtype(dtype).itemsize * 4}"
        parts = data(real, kind, seed), data(real, kind, seed + 1)
        return np.stack([parts[0], parts[1] / (256 if kind == "near one" else 1)], 1).view(dtype)[
            :, 0
        ]
    if "float" not in dtype:
        chosen = {"ordinary": bits, "near one": bits | 1, "special": bits % 3 - 1}[kind]
        return (chosen & 1 if dtype == "bool" else chosen).astype(dtype)
    kept = np.uint64(1 << 63 | (1 << (44 if kind == "near one" else 54)) - 1)
    values = ((bits & kept) + np.uint64(1023 << 52)).view("float64")
    if kind == "special":
        specials = np.array([0.0, -0.0, np.inf, -np.inf, np.nan])[bits // 16 % 5]
        values = np.where(bits % 16 == 0, specials, values)
    return values.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def calls(name, x, options):
    """Each gives a result of one operator over some of `x`."""
    function = getattr(lf, name)
    keep = data("uint8", "ordinary", 9) % 4 != 0
    for size in (0, 1, 2, 3, 7, 33, 257, 4099, SIZE):
        yield lambda size=size: function(x[:size], **options)
    for length in (2, 3, 50, 700):
        for axis in (0, 1, None):
            for turn in (np.asarray, np.transpose):
                view = turn(x.reshape(-1, length))
                yield lambda view=view, axis=axis: function(view, axis=axis, **options)
    yield lambda: function(x[::-2], **options)
    yield lambda: function(x.reshape(10, 70, 30), axis=1, keepdims=True, **options)
    yield lambda: lf.reduce_segments(x, np.arange(27) ** 3 + 1, name, **options)
    if name.endswith(("sum", "prod", "min", "max")) and "arg" not in name:
        options = {**options, "initial": 1}
    yield lambda: lf.reduce(x.reshape(-1, 50), name, 0, where=keep.reshape(-1, 50), **options)


def outcome(call):
    """A result's type, shape and bytes, or the kind of error that stands for it."""
    try:
        result = call()
    except (TypeError, ValueError) as error:
        return type(error).__name__.encode()
    return f"{result.dtype.name} {result.shape}".encode() + result.tobytes()


def digest(name, arrays, options, calls=calls):
    outcomes = (outcome(call) for x in arrays for call in calls(name, x, options))
    return hashlib.sha256(b"".join(outcomes)).hexdigest()[:12]


def lines_of_bits(dtype):
    finite = [data(dtype, "ordinary", 1), data(dtype, "near one", 3)]
    special = [data(dtype, "special", 5)]
    extras = [("sum", {"exact": True}), ("nansum", {"exact": True}), ("std", {"ddof": 1})]
    for name, options in [*((name, {}) for name in NAMES), *extras]:
        digests = digest(name, finite, options), digest(name, special, options)
        yield " ".join([dtype, ",".join([name, *options]), *digests])


@pytest.mark.parametrize("dtype", TYPES)
def test_every_operator_gives_its_released_bits(dtype):
    stored = stored_lines("bits.txt")
    assert list(lines_of_bits(dtype)) == [line for line in stored if line.split()[0] == dtype]


def verb_calls(name, x, options):
    """Each gives a result of one operator under a verb of the second release."""
    line, field = x[:2100], x[:2100].reshape(70, 30)
    keys = data("uint8", "ordinary", 7)[:2100].astype("int16") % 13 - 1

    def in_chunks():
        total = lf.Accumulator(name, axis=0, **options)
        for chunk in np.split(field, [3, 40]):
            total.add(chunk)
        return total.result()

    yield lambda: lf.reduce(field.T, name, order="C", **options)
    yield lambda: lf.scan(line, name, **options)
    yield lambda: lf.scan(field, name, 0, reverse=True, **options)
    yield lambda: lf.scan(field, name, exclusive=True, **options)
    yield lambda: lf.reduce_windows(line, 365, name, **options)
    yield lambda: lf.reduce_windows(field, 6, name, 0, center=True, **options)
    yield lambda: lf.reduce_windows(field, 7, name, min_count=7, fill_value=0, **options)
    yield lambda: lf.reduce_by_key(line, keys, name, **options)
    yield lambda: lf.reduce_by_key(field, lf.KeyIndex(keys[:70], 12), name, **options)
    yield lambda: lf.reduce_segments(field, [0, 1, 8, 70], name, axis=0, **options)
    yield in_chunks


def function_calls(name, x, options):
    """Each gives a result of a function of the second release that `reduce` has no name for."""
    function, field = getattr(lf, name), x[:2100].reshape(70, 30)
    other = abs(data("float32", "ordinary", 11)[:2100].reshape(70, 30))
    arrays = (field, other) if name in ("vecdot", "covariance", "correlation") else (field,)
    if "weights" in options:
        options = {"weights": other}
    for axis in (0, 1, None):
        yield lambda axis=axis: function(*arrays, axis=axis, **options)


def lines_of_later_bits(dtype):
    arrays = [data(dtype, "ordinary", 1), data(dtype, "near one", 3), data(dtype, "special", 5)]
    exact = [(name, {"exact": True}) for name in ("sum", "mean")]
    for name, options in [*((name, {}) for name in NAMES + LATER_NAMES), *exact]:
        yield " ".join(
            [dtype, ",".join([name, *options]), digest(name, arrays, options, verb_calls)]
        )
    plain = ["cumsum", "cumprod", "nancumsum", "nancumprod", "vecdot", "covariance", "correlation"]
    weighted = ["sum", "nansum", "mean", "nanmean", "var", "nanstd", "logsumexp", "average"]
    for name, options in [
        *((name, {}) for name in plain),
        *((name, {"weights": None}) for name in weighted),
        *(("norm", {"ord": order}) for order in (1, np.inf)),
        ("vecdot", {"exact": True}),
    ]:
        title = ",".join([name, *(f"{key}={value}" for key, value in options.items())])
        yield " ".join(
            [dtype, title.removesuffix("=None"), digest(name, arrays, options, function_calls)]
        )


@pytest.mark.parametrize("dtype", TYPES)
def test_the_later_verbs_and_functions_give_their_released_bits(dtype):
    stored = [line for line in stored_lines("bits-2.txt") if line.split()[0] == dtype]
    assert list(lines_of_later_bits(dtype)) == stored
