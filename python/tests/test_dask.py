"""Dask arrays give the bits of the unchunked call, whatever their chunks and their scheduler."""

import itertools
import time

import lanefold as lf
import numpy as np
import pytest

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

SHAPES = [(37,), (70,), (9, 11), (2, 45), (41, 2), (5, 4, 7), (1, 33)]
OPS = [
    *("sum", "nansum", "prod", "mean", "nanmean", "var", "nanstd", "norm", "logsumexp"),
    *("min", "nanmax", "ptp", "argmax", "nanargmin", "first", "nanlast", "nancount", "any"),
    *(("nanmean", "argmin", "nanvar"), ("max", "nanargmax"), ("sum",)),
]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def chunks_for(random, shape):
    """Uneven, and now and then with an empty chunk."""

    def lengths(extent):
        cuts = np.sort(random.integers(0, extent + 1, random.integers(0, 7 - len(shape))))
        return tuple(np.diff([0, *cuts, extent]).tolist())

    return tuple(map(lengths, shape))


def lazy(random, x):
    return da.from_array(x, chunks_for(random, x.shape), asarray=False)


def values_for(random, shape):
    kind = pick(random, ["f8", "f8", "f4", "f4", "f2", "i4"])
    if kind == "i4" or random.random() < 0.2:  # These have ties.
        x = random.integers(-3, 4, shape).astype(kind)
    else:
        x = (random.standard_normal(shape) * 10 ** random.uniform(-2, 2, shape)).astype(kind)
    if kind != "i4" and random.random() < 0.4:
        x[random.random(shape) < pick(random, [0.03, 0.7])] = np.nan
    if random.random() < 0.15:
        return np.ma.MaskedArray(x, random.random(shape) < pick(random, [0.2, 0.9]))
    return x


def broadcast_shape(random, shape):
    return tuple(pick(random, [n, n, 1]) for n in shape)[random.integers(len(shape)) :]


def keywords_for(random, op, shape):
    keywords = {}
    if random.random() < 0.3:
        keywords["where"] = random.random(broadcast_shape(random, shape)) < 0.7
    if op in ("sum", "nansum", "mean", "nanmean", "var") and random.random() < 0.4:
        keywords["weights"] = random.uniform(0.5, 2, broadcast_shape(random, shape))
        if random.random() < 0.3:
            keywords["weights"].flat[0] = np.nan
    if op in ("sum", "nanmean") and random.random() < 0.4:
        keywords["exact"] = True
    if op in ("sum", "prod", "min", "nanmax") and random.random() < 0.5:
        keywords["initial"] = 2
    if op in ("var", "nanstd"):
        keywords["ddof"] = pick(random, [0, 1])
    return keywords


def counting(random):
    return pick(random, [{}, {"min_count": int(random.integers(1, 9)), "fill_value": 3}])


def axes_case(random, shape):
    subsets = [
        c for n in range(len(shape) + 1) for c in itertools.combinations(range(len(shape)), n)
    ]
    axis = pick(random, [None, None, -1, *subsets])
    return lf.reduce, {"axis": axis, "keepdims": random.random() < 0.3}


def scan_case(random, shape):
    flags = {"reverse": random.random() < 0.4, "exclusive": random.random() < 0.4}
    return lf.scan, {"axis": pick(random, [int(np.argmax(shape)), 0, -1]), **flags}


def windows_case(random, shape):
    own = {"size": pick(random, [1, 2, 3, 8, 21, 100]), "center": random.random() < 0.5}
    return lf.reduce_windows, {"axis": pick(random, [0, -1]), **own, **counting(random)}


def keys_case(random, shape):
    axis, size = pick(random, [0, -1]), pick(random, [1, 2, 5, 30])
    keys = random.integers(-1, size, shape[axis])
    keys = pick(random, [keys, keys, np.sort(keys), lf.KeyIndex(keys, size)])
    return lf.reduce_by_key, {"keys": keys, "axis": axis, "size": size, **counting(random)}


def segments_case(random, shape):
    axis = pick(random, [0, -1])
    offsets = np.sort(random.integers(0, shape[axis] + 1, pick(random, [1, 2, 3, 12])))
    return lf.reduce_segments, {"offsets": offsets, "axis": axis, **counting(random)}


CASES = [axes_case, scan_case, windows_case, keys_case, segments_case]


def bits_of(result):
    """The sign and the payload of a NaN are no part of the rule."""
    data = np.array(np.ma.filled(result, 0))
    if data.dtype.kind == "f":
        data[np.isnan(data)] = np.nan
    return data.dtype, data.shape, data.tobytes(), np.ma.getmaskarray(result).tolist()


def assert_same(results, expected, scheduler="sync"):
    assert isinstance(results, tuple) == isinstance(expected, tuple)
    if not isinstance(results, tuple):
        results, expected = (results,), (expected,)
    computed = dask.compute(*results, scheduler=scheduler)
    for result, found, wanted in zip(results, computed, expected, strict=True):
        assert isinstance(result, da.Array)
        assert result.shape == np.shape(wanted)
        assert wanted is np.ma.masked or result.dtype == wanted.dtype
        assert bits_of(found) == bits_of(wanted)


def refuse_to_compute(*arguments, **keywords):
    raise AssertionError("a lazy array was computed")


def check_case(case, seed, scheduler):
    random = np.random.default_rng([CASES.index(case), seed])
    shape, op = pick(random, SHAPES), pick(random, OPS)
    x, (verb, keywords) = values_for(random, shape), case(random, shape)
    keywords |= keywords_for(random, op, shape)
    given = dict(keywords)
    for name in "where", "weights", "keys":
        if isinstance(given.get(name), np.ndarray) and random.random() < 0.5:
            given[name] = lazy(random, given[name])

    def call():
        with dask.config.set(scheduler=refuse_to_compute):
            return verb(lazy(random, x), op=op, **given)

    try:
        expected = verb(x, op=op, **keywords, **({"order": "C"} if verb is lf.reduce else {}))
    except (TypeError, ValueError, ZeroDivisionError) as error:
        with pytest.raises(type(error)):
            dask.compute(call(), scheduler=scheduler)
    else:
        assert_same(call(), expected, scheduler)


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.parametrize("case", CASES)
def test_any_chunks_on_threads(case, seed):
    check_case(case, seed, "threads")
