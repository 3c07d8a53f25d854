"""Dask arrays give the bits of the unchunked call, whatever their chunks and their scheduler."""

import functools
import itertools
import os
import pickle
import signal
import time

import lanefold as lf
import numpy as np
import pytest

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

#: Not a power of two, so that subtrees cross the blocks.
BLOCK = 2_000_003
CLUSTER = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 400_000_000}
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


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("case", CASES)
def test_any_chunks_on_threads(case, seed):
    check_case(case, seed, "threads")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("seed", range(1000, 1004))
@pytest.mark.parametrize("case", CASES)
def test_any_chunks_on_a_cluster(client, case, seed):
    check_case(case, seed, client.get)


@functools.cache
def first_noise():
    return np.random.default_rng(0).random(BLOCK) - 0.5


def noise(block_id=None):
    """Each block has other values, at less cost than drawing them."""
    return first_noise() * np.cos(block_id[0])


def test_a_cluster_reduces_ten_times_its_memory_and_survives_a_worker(client):
    count = 10 * 2 * CLUSTER["memory_limit"] // (8 * BLOCK) + 1
    x = da.map_blocks(noise, chunks=((BLOCK,) * count,), meta=np.empty(0))
    whole = lf.Accumulator("sum")
    for k in range(count):
        whole.add(noise((k,)))

    def tasks_done(dask_scheduler):
        return sum(each.state_counts["memory"] for each in dask_scheduler.task_prefixes.values())

    midway = client.run_on_scheduler(tasks_done) + count // 2
    future = client.compute(lf.sum(x))
    while client.run_on_scheduler(tasks_done) < midway and not future.done():
        time.sleep(0.1)
    assert not future.done()
    stopped = next(iter(client.cluster.workers.values()))
    process = stopped.pid
    os.kill(process, signal.SIGKILL)
    assert future.result(timeout=600).tobytes() == whole.result().tobytes()
    assert stopped.pid != process


RANDOM = np.random.default_rng(7)
X, Y = RANDOM.standard_normal((2, 23, 10)).astype(np.float32)
W = RANDOM.uniform(1, 2, 23)
NAMED = {
    "vecdot": lambda x, y: lf.vecdot(x, y, axis=0),
    "vecdot with NumPy's": lambda x, y: lf.vecdot(x, Y[0], exact=True),
    "vecdot with a lazy where": lambda x, y: lf.vecdot(X, Y[0], where=y > 0),
    "covariance": lambda x, y: lf.covariance(x, y, ddof=1),
    "correlation": lambda x, y: lf.correlation(x, y, 1),
    "norm 1": lambda x, y: lf.norm(x, ord=1, axis=0),
    "norm inf": lambda x, y: lf.norm(x, ord=np.inf, axis=0),
    "average": lambda x, y: lf.average(x, 0, W, returned=True),
    "lazy weights": lambda x, y: lf.mean(X, weights=abs(y)),
    "complex": lambda x, y: lf.cumsum(x + 1j * y),
    "dtype": lambda x, y: lf.sum(x, dtype=np.float64),
    "cumsum": lambda x, y: lf.cumsum(x),
    "nancumprod": lambda x, y: lf.nancumprod(x, 0),
    "a scalar": lambda x, y: (lf.sum(x[0, 0]), lf.cumsum(x[0, 0])),
    "no values": lambda x, y: (lf.sum(x[:0], 0), lf.sum(x[:0], 1), lf.cumsum(x[:0])),
    "no outputs": lambda x, y: (
        lf.reduce_by_key(x[:, :0], np.arange(23) % 2, "mean"),
        lf.reduce_by_key(x, np.full(23, -1), "sum"),
        lf.reduce_windows(x[:, :0], 9, "sum", 0),
    ),
}


@pytest.mark.parametrize("name", NAMED)
def test_named_functions(name):
    lazily = NAMED[name](da.from_array(X, (5, 4)), da.from_array(Y, (7, 3)))
    assert_same(lazily, NAMED[name](X, Y))


def test_functions_of_the_caller():
    pytest.importorskip("numba")

    def gap(a, b):
        return a - b

    x, y = da.from_array(X, (5, 4)), da.from_array(Y, (7, 3))
    assert_same(lf.map_reduce(gap, "var", x, y), lf.map_reduce(gap, "var", X, Y))
    # A difference shows any change of order or of grouping.
    assert_same(lf.reduce(x, gap), lf.reduce(X, gap))
    line = da.from_array(X.ravel(), 37)
    assert_same(lf.scan(line, gap, reverse=True), lf.scan(X.ravel(), gap, reverse=True))


@pytest.mark.parametrize("min_count", [0, 14])
@pytest.mark.parametrize("is_masked", [False, True])
def test_a_few_lazy_keys(is_masked, min_count):
    x, keys = np.ma.masked_less(X[:, :4].ravel(), -1), np.arange(92) * 7 % 5 - 1
    x = x if is_masked else x.filled(np.nan)
    keywords = {"op": ("nanvar", "nanargmax"), "size": 6, "min_count": min_count, "fill_value": 0}
    lazily = lf.reduce_by_key(da.from_array(x, 4), da.from_array(keys, 31), **keywords)
    assert_same(lazily, lf.reduce_by_key(x, keys, **keywords))


@pytest.mark.parametrize("is_masked", [False, True])
def test_min_count_of_a_large_segment_leaves_out_missing_weights(is_masked):
    weights = np.ma.masked_less(abs(Y[:, :1]), 0.5)
    counts, weights = int(weights.count()), weights if is_masked else weights.filled(np.nan)
    for least in counts, counts + 1:
        call = functools.partial(lf.reduce_segments, offsets=[0, 23], op="nansum", min_count=least)
        lazily = call(da.from_array(X, (2, 4)), weights=da.from_array(weights, 5, asarray=False))
        assert_same(lazily, call(X, weights=weights))


@pytest.mark.parametrize("op", ["sum", "nansum", "mean", "nanmax"])
def test_zeros_keep_their_signs_in_a_long_scan(op):
    x = np.array([np.nan] * 5 + [-0.0] * 6 + [np.nan] * 9 + [0.0, -0.0, 1.0, -1.0])
    where = ~np.isnan(x) if op == "sum" else True
    keywords = {"op": op, "where": where}
    assert_same(lf.scan(da.from_array(x, 3), **keywords), lf.scan(x, **keywords))


@pytest.mark.parametrize("op", ["sum", "var"])
def test_a_scan_of_blocks_with_many_tiles(op):
    x = np.random.default_rng(1).standard_normal(500_000, np.float32)
    assert_same(lf.scan(da.from_array(x, 190_001), op), lf.scan(x, op))


DAYS = np.random.default_rng(2).integers(0, 9999, (20, 3)).astype("M8[D]")
DAYS[4, 1] = DAYS[6:12, 2] = np.datetime64("NaT")
OF_DATES = {
    "axes": lambda x: lf.reduce(x, ("nanmin", "argmax", "max", "nancount"), 0),
    "whole": lambda x: (lf.nanmax(x), lf.nansum(x - x[0, 0]), lf.nanmin(x[6:12, 2])),
    "scan": lambda x: lf.scan(x, "nanmax", 0),
    "long scan": lambda x: lf.scan(x[:, 1], ("nanmax", "argmax"), reverse=True),
    "windows": lambda x: lf.reduce_windows(x, 4, "min", 0, min_count=3),
    "keys": lambda x: lf.reduce_by_key(x, np.arange(20) % 3, "nanlast"),
    "segments": lambda x: lf.reduce_segments(x, [0, 0, 7, 20], "nanargmin"),
}


@pytest.mark.parametrize("name", OF_DATES)
def test_dates(name):
    with dask.config.set(scheduler=refuse_to_compute):
        lazily = OF_DATES[name](da.from_array(DAYS, (6, 2)))
    assert_same(lazily, OF_DATES[name](DAYS))


@pytest.mark.parametrize("op", ["min", "nanmax", "argmax"])
def test_dates_stay_lazy_beside_lazy_keys(op):
    days, keys = DAYS[:, 2], np.arange(20) % 2
    for given in days, da.from_array(days, 3):
        with dask.config.set(scheduler=refuse_to_compute):
            lazily = lf.reduce_by_key(given, da.from_array(keys, 3), op, size=3)
        assert_same(lazily, lf.reduce_by_key(days, keys, op, size=3))


def test_a_row_of_no_dates_has_no_position():
    result = lf.nanargmax(da.from_array(DAYS[6:12], 2), 0)
    with pytest.raises(ValueError, match="All-NaT"):
        result.compute(scheduler="sync")


def as_dates(x):
    return x.astype(int).astype("M8[s]")


GATHERING = {
    "sum": lambda x: lf.sum(x.reshape(2, -1).rechunk((2, 32))),
    "cumsum": lf.cumsum,
    "argmax scan": lambda x: lf.scan(x, "argmax"),
    "windows": lambda x: lf.reduce_windows(x, 70, "mean"),
    "one key": lambda x: lf.reduce_by_key(x, np.zeros(1024, int), "mean"),
    "many keys": lambda x: lf.reduce_by_key(x, np.arange(1024) % 100, "mean"),
    "lazy keys": lambda x: lf.reduce_by_key(x, da.arange(1024) % 100, "mean", size=100),
    "one lazy key": lambda x: lf.reduce_by_key(x, da.arange(1024) * 0, "mean", size=2),
    "lazy keys alone": lambda x: lf.reduce_by_key(np.ones(1024), x.astype(int), "mean", size=2),
    "dates": lambda x: lf.nanmax(as_dates(x)),
    "a scan of dates": lambda x: lf.scan(as_dates(x), "min"),
    "one key of dates": lambda x: lf.reduce_by_key(as_dates(x), np.zeros(1024, int), "first"),
    "one segment": lambda x: lf.reduce_segments(x, [1, 1024], "mean"),
}


@pytest.mark.parametrize("name", GATHERING)
def test_no_task_gathers_the_array(name, monkeypatch):
    from lanefold._adapters.dask_blocks import BlockCall

    result, sizes = GATHERING[name](da.ones(1024, chunks=64)), []
    original = BlockCall._request_on

    def on_blocks(self, blocks):
        sizes.append(blocks[0].size)
        return original(self, blocks)

    monkeypatch.setattr(BlockCall, "_request_on", on_blocks)
    result.compute(scheduler="sync")
    assert 0 < max(sizes) <= 256


def test_states_may_be_merged_again_measured_and_pickled():
    """Schedulers do these to a task's result: after a failure, to spill it, and to send it."""
    from dask.sizeof import sizeof
    from lanefold._adapters.dask_checks import chunked_call
    from lanefold._adapters.dask_states import held_states_of, merged, saved
    from lanefold._request import Request

    x = np.tile(X, 100)
    each = chunked_call(Request("axes", "var", (da.from_array(x),), 0)).each
    held = [held_states_of(each, 0, k, [x[k : k + 9]]) for k in (0, 9, 18)]
    sent = pickle.loads(pickle.dumps(held))
    whole = saved(held_states_of(each, 0, 0, [x]).slices)
    for neighbours in held, held, sent, [held[0], sent[1], held[2]]:
        assert merged(each, neighbours).data == whole.data
    assert sizeof(held[0]) >= len(sent[0].data) > x[0].nbytes


def test_calls_that_differ_share_no_task():
    x = da.from_array(X, (5, 4))

    def calls(x):
        return (
            *(lf.var(x, 0, ddof=ddof) for ddof in (0, 1)),
            *(lf.reduce_windows(x, size, "sum", 0) for size in (2, 3)),
            *(lf.reduce_by_key(x, np.arange(23) // n % 2, "mean") for n in (1, 2)),
            *(lf.reduce_segments(x, [0, n, 4], "sum") for n in (1, 2)),
        )

    assert_same(calls(x), calls(X))


REFUSALS = [
    (lambda x: lf.sum(x[x[:, 0] > 0]), ValueError, "unknown size"),
    (lambda x: lf.sum(x, 0, out=np.empty(10)), TypeError, "out does not go"),
    (lambda x: lf.sum(x, stream=0), TypeError, "stream does not go"),
    (lambda x: lf.sum(x, 2), np.exceptions.AxisError, "out of bounds"),
    (lambda x: lf.scan(x, "sum", 2), np.exceptions.AxisError, "out of bounds"),
    (lambda x: lf.bit_and(x), TypeError, "float32"),
    (lambda x: lf.sum(x.astype("U3")), TypeError, "type str"),
    (lambda x: lf.sum(x, where=x), TypeError, "bools"),
    (lambda x: lf.sum(x, weights=W), ValueError, "broadcast"),
    (lambda x: lf.max(x[:0]), ValueError, "zero-size"),
    (lambda x: lf.reduce_by_key(x, da.zeros(23, dtype=int), "sum"), TypeError, "need a size"),
    (lambda x: lf.reduce_by_key(x, da.zeros(23), "sum", size=1), TypeError, "integers"),
    (lambda x: lf.reduce_by_key(x, as_dates(x[:, 0]), "sum", size=1), TypeError, "datetime"),
    (lambda x: lf.reduce_by_key(x, x[:, 0].astype("U3"), "sum", size=1), TypeError, "str"),
    (lambda x: lf.mean(as_dates(x)), TypeError, "not mean"),
    (lambda x: lf.max(x, initial=x.min()), TypeError, "initial must be a number"),
    (lambda x: lf.max(X, initial=x.min()), TypeError, "initial must be a number"),
    (lambda x: lf.reduce_windows(x, 2, "sum", min_count=2, fill_value=x.min()), TypeError, "lazy"),
    (lambda x: lf.reduce_by_key(x, [0, 1], "sum"), ValueError, "length 2"),
    (lambda x: lf.reduce_by_key(x, np.arange(23), "sum", size=3), ValueError, "key 22"),
    (lambda x: lf.reduce_segments(x, [0, 24], "sum"), ValueError, "from 0 to 23"),
    (lambda x: lf.reduce_segments(x, da.arange(3), "sum"), TypeError, "cannot be lazy"),
]


@pytest.mark.parametrize(("call", "kind", "words"), REFUSALS)
def test_a_bad_call_raises_before_anything_is_computed(call, kind, words):
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(kind, match=words):
        call(da.from_array(X, (5, 4)))


@pytest.mark.parametrize(("op", "size"), [("max", 3), ("mean", 3), ("mean", 20)])
def test_a_lazy_key_past_the_end_raises_when_it_is_computed(op, size):
    result = lf.reduce_by_key(da.from_array(X, (5, 4)), da.arange(23), op, size=size)
    with pytest.raises(ValueError, match="key"):
        result.compute(scheduler="sync")
