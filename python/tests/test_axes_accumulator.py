"""Chunks with many outputs give the bits of one call over the joined array."""

import copy
import pickle
from itertools import pairwise
from pathlib import Path

import lanefold as lf
import libraries
import numpy as np
import pytest
from lanefold._operators import BUILTINS
from reference import assert_same_bits
from samples import LAYOUTS, NAMES, TYPES, cuts, keywords_for, values

SEVERAL = ("sum", "argmin", "var", "max")


def assert_same_results(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        assert type(a) is type(b)
        assert (np.ma.getmaskarray(a) == np.ma.getmaskarray(b)).all()
        assert_same_bits(np.ma.getdata(a), np.ma.getdata(b))


def chunks_of(x, axis, parts, seed):
    return np.split(x, cuts(x.shape[axis], parts, seed)[1:-1], axis)


def uneven(a, b):
    """Not associative, so it shows every bracket."""
    return 3 * a + b


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_operator_on_plain_and_masked_chunks(dtype):
    for seed, name in enumerate(NAMES):
        if dtype.kind == "c" and BUILTINS[name].real_only:
            continue
        axis, x = seed % 2, values((45, 37), dtype, seed, specials=name.startswith("nan"))
        hidden = ~values(x.shape, bool, seed)
        np.moveaxis(hidden, axis, 0)[:9] = False
        for exact in {False, name.endswith("sum")}:
            keywords = keywords_for([name], exact)
            for whole in (x, np.ma.array(x, mask=hidden)):
                total = lf.Accumulator([name], axis=axis, **keywords)
                total.add(x.take(range(9), axis))
                for chunk in chunks_of(whole.take(range(9, x.shape[axis]), axis), axis, 4, seed):
                    total.add(chunk)
                assert_same_results(total.result(), lf.reduce(whole, [name], axis, **keywords))


@pytest.mark.parametrize("seed", range(40))
def test_any_axes_and_layouts_with_merges_in_any_order(seed):
    random = np.random.default_rng(seed)
    shape = random.permutation([random.integers(1, n) for n in (400, 40, 9, 4)[: seed % 4 + 1]])
    axes = tuple(random.permutation(len(shape))[: random.integers(len(shape)) + 1].tolist())
    along, x = min(axes), values(shape, seed=seed)
    op, axes = (SEVERAL, along) if len(axes) == 1 else (("sum", "logsumexp", "first"), axes)
    total, parts = lf.Accumulator(op, axis=axes), []
    for k, chunk in enumerate(chunks_of(x, along, 6, seed)):
        parts.append(lf.Accumulator(op, axis=axes, offset=total.size))
        parts[-1].add(chunk)
        total.add([*LAYOUTS.values()][(seed + k) % len(LAYOUTS)](chunk.copy()))
        if total.size:
            so_far = x.take(range(total.size), along)
            assert_same_results(total.result(), lf.reduce(so_far, op, axes, order="C"))
    while len(parts) > 1:
        left, side = random.integers(len(parts) - 1), random.integers(2)
        other = parts.pop(left + side)
        parts[left].merge(pickle.loads(pickle.dumps(other)))
    assert (parts[0].offset, parts[0].size) == (0, x.shape[along])
    assert_same_results(parts[0].result(), total.result())


def test_outputs_that_masks_leave_too_few_values_are_masked():
    x = np.ma.array(values((6, 4)), mask=True)
    x[:, 0], x[4, 1], x[[0, 5], 2] = 1, 2, [3, 4]
    op = ("mean", "std", "argmax", "count")
    total = lf.Accumulator(op, axis=0, ddof=1)
    total.add(x[:3])
    total = pickle.loads(pickle.dumps(total))
    total.add(x[3:])
    assert_same_results(total.result(), lf.reduce(x, op, 0, ddof=1))
    assert total.result()[1].mask.tolist() == [False, True, False, True]


def test_a_function_with_where_and_initial():
    pytest.importorskip("numba")
    x, keep = values((300, 70), "int64"), values((300, 70), bool)
    keep[:123] = True
    total = lf.Accumulator(uneven, axis=0)
    total.add(x[:123])
    assert_same_bits(total.result(), lf.reduce(x[:123], uneven, 0))
    total.add(x[123:], where=keep[123:])
    assert_same_bits(total.result(7), lf.reduce(x, uneven, 0, where=keep, initial=7))
    with pytest.raises(ValueError, match="where may leave nothing"):
        total.result()


@pytest.mark.parametrize("axis", [None, 0, (0, 2)])
def test_weights(axis):
    x, w = values((50, 6, 7), specials=True), abs(values((6, 7)))
    total = lf.Accumulator(("nanmean", "nanvar"), axis=axis)
    for chunk in chunks_of(x, 0, 4, 0):
        total.add(chunk, weights=w)
        total = pickle.loads(pickle.dumps(total))
    expected = lf.reduce(x, ("nanmean", "nanvar"), axis, weights=w, order="C")
    assert_same_results(total.result(), expected)
    with pytest.raises(TypeError, match="has weights"):
        total.add(x)


@pytest.mark.parametrize("name", [*libraries.ON_CPU, *libraries.ON_GPU])
def test_results_are_of_the_last_chunks_library(name):
    library, x = libraries.load(name), values((700, 300))
    total = lf.Accumulator(SEVERAL, axis=0)
    for k, (begin, end) in enumerate(pairwise([0, 1, 33, 100, 100, 613, 700])):
        total.add(x[begin:end] if k == 2 else library.put(x[begin:end]))
        if k == 4:
            total = pickle.loads(pickle.dumps(total))
    for found, expected in zip(total.result(), lf.reduce(x, SEVERAL, 0), strict=True):
        assert type(found) is type(library.put(x))
        assert_same_bits(library.get(found).astype(expected.dtype), expected)


@pytest.mark.parametrize(
    ("dtype", "op", "axis"),
    [
        ("int8", ("min", "argmax", "any", "sum"), 0),
        ("float16", ("max", "nanmean", "std", "norm"), (0, 2)),
        ("float64", ("sum", "count"), 0),
        ("int64", uneven, 2),
    ],
)
def test_chunks_on_a_gpu_merge_with_others(dtype, op, axis):
    library, x = libraries.load("cupy"), values((70, 9, 300), dtype)
    along, exact = np.min(axis), dtype == "float64"
    first, second, third = np.split(x, [5, 41], along)
    total, rest = (lf.Accumulator(op, axis=axis, offset=k, exact=exact) for k in (0, 41))
    total.add(library.put(first))
    total.add(library.put(second))
    rest.add(third)
    total.merge(rest)
    found, expected = total.result(), lf.reduce(x, op, axis, exact=exact)
    for pair in [(found, expected)] if callable(op) else zip(found, expected, strict=True):
        assert_same_bits(library.get(pair[0]), pair[1])


@pytest.mark.parametrize("name", ["numpy", "cupy"])
@pytest.mark.parametrize("shape", [(500,), (7, 500)])
def test_keys_with_an_order_free_operator(name, shape):
    library, x = libraries.load(name), values(shape)
    keys, op = np.random.default_rng(0).integers(-1, 11, 500), ("sum", "argmax", "count")
    total = lf.Accumulator(op, axis=-1, exact=True)
    for k, (begin, end) in enumerate(pairwise([0, 3, 3, 200, 500])):
        chunk, mine = library.put(x[..., begin:end]), library.put(keys[begin:end])
        total.add(chunk, keys=lf.KeyIndex(mine, 12) if k % 3 == 0 else mine, size=12)
    expected = lf.reduce_by_key(x, keys, op, -1, size=12, exact=True)
    assert_same_results(map(library.get, total.result()), expected)
    assert_same_results(pickle.loads(pickle.dumps(total)).result(), expected)
    with pytest.raises(ValueError, match="has 13 keys, and the values so far have 12"):
        total.add(x, keys=keys, size=13)


@pytest.mark.parametrize("axis", [None, 0])
def test_order_free_operators_with_no_position_need_no_offsets(axis):
    x, total = values((90, 5)), lf.Accumulator(("sum", "max"), axis=axis, exact=True)
    for chunk in reversed(np.split(x, 3)):
        part = lf.Accumulator(("sum", "max"), axis=axis, exact=True)
        part.add(chunk)
        total.merge(part)
    assert_same_results(total.result(), lf.reduce(x, ("sum", "max"), axis, exact=True))
    with pytest.raises(ValueError, match="not neighbours"):
        started("argmax").merge(started("argmax"))


def started(op="sum", chunk=((1.0, 2.0), (3.0, 4.0)), axis=0, **keywords):
    total = lf.Accumulator(op, axis=axis, **keywords)
    total.add(chunk)
    return total


def test_results_of_nothing():
    assert started(chunk=np.empty((0, 3))).result().tolist() == [0, 0, 0]
    assert started("max", np.empty((0, 2))).result(initial=3).tolist() == [3, 3]
    assert started(chunk=np.empty((3, 0))).result().shape == (0,)
    with pytest.raises(ValueError, match="zero-size"):
        started("max", np.empty((0, 2))).result()
    with pytest.raises(ValueError, match="All-NaN"):
        started("nanargmax", [[1, np.nan]]).result()


@pytest.mark.parametrize(
    ("misuse", "kind", "text"),
    [
        (lambda a: a.add([[1.0, 2.0, 3.0]]), ValueError, r"has shape \(1, 3\), and the values"),
        (lambda a: a.add([1.0, 2.0]), ValueError, "has shape"),
        (lambda a: a.add(1.0), ValueError, "out of bounds"),
        (lambda a: a.add(np.float32([[1, 2]])), TypeError, "give the Accumulator a dtype"),
        (lambda a: a.add([[1.0, 2.0]], keys=[0], size=2), ValueError, "order-free"),
        (lambda a: a.add([[1.0, 2.0]], keys=[0]), TypeError, "need a size"),
        (lambda a: a.add([[1.0, 2.0]], size=2), TypeError, "goes with keys"),
        (lambda a: a.merge(started(offset=3)), ValueError, r"\[3, 5\), which are not neighbours"),
        (lambda a: a.merge(started(offset=2, axis=1)), ValueError, "other axes"),
        (lambda a: a.merge(started(offset=2, axis=None)), ValueError, "has axis None"),
        (lambda a: a.merge(started(offset=2, chunk=[[1.0]])), ValueError, "has shape"),
        (lambda _: started(offset=1).result(), ValueError, "needs the rows from 0"),
        (lambda _: started(axis=1 << 70), ValueError, "out of bounds"),
        (lambda _: started("argmax", axis=(0, 1)), TypeError, "one axis"),
        (lambda _: started(axis=()), ValueError, "axis is empty"),
        (lambda _: started(axis=(0, -2)), ValueError, "repeat|duplicate"),
        (lambda _: started(offset=2**63 - 2), ValueError, "past"),
        (lambda _: lf.Accumulator("sum", axis=0).result(), ValueError, "no chunk"),
    ],
)
def test_misuse_is_named_and_changes_nothing(misuse, kind, text):
    total = started()
    with pytest.raises(kind, match=text):
        misuse(total)
    assert (total.size, total.result().tolist()) == (2, [4, 6])


@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "float16"])
def test_keys_with_no_rows_get_the_results_of_nothing(dtype):
    none, keys, op = np.empty(0, dtype), np.empty(0, int), ("min", "max", "argmax")
    total = lf.Accumulator(op, axis=0)
    for _ in range(2):
        total.add(none, keys=keys, size=2)
        total = pickle.loads(pickle.dumps(total))
    assert_same_results(total.result(), lf.reduce_by_key(none, keys, op, size=2))


def test_copies_are_apart():
    total = started()
    for clone in (copy.copy(total), copy.deepcopy(total)):
        for _ in range(3):
            clone.add([[1.0, 1.0], [0.0, 0.0]])
        assert (clone.result().tolist(), total.result().tolist()) == ([7, 9], [4, 6])


def test_a_damaged_pickle_raises_value_error():
    state = started().__getstate__()
    begin, end, states = state["forest"]
    changes = [
        {"forest": (begin, end, states[:-1])},
        {"forest": (begin, end, b"\1" + states[1:])},
        {"forest": (begin, end + 1, states)},
        {"forest": (begin, -1, states)},
        *({"shape": each} for each in ((0, 3), (0, 2**62), (0, -2), (), (0,) * 40, None)),
        *({"axis": each} for each in (None, (1,), (5,), (), "x")),
        *({"keys": each} for each in (2, -2, None)),
        {"nothing": b"\0" * 3},
        {"weighted": True},
        {"seen": 1},
        {"shape": (0, 1, 2)},
    ]
    lacking = ("axis", "shape", "keys", "forest", "checksum", "nothing", "types")
    damaged = [state | each for each in changes]
    damaged += [{name: state[name] for name in state if name != each} for each in lacking]
    for each in damaged:
        with pytest.raises(ValueError, match="damaged"):
            object.__new__(lf.Accumulator).__setstate__(each)


def stored_values(dtype):
    return (np.arange(7 * 2).reshape(7, 2) % 5 * 1.5 + 1).astype(dtype)


def test_a_stored_pickle_opens():
    """It holds, for every operator, an accumulator of the first three of these rows."""
    path = Path(__file__).parent / "stored" / "accumulators-2-axis.pickle"
    for (dtype, names, exact), total in pickle.loads(path.read_bytes()).items():
        x = stored_values(dtype)
        total.add(x[3:])
        assert_same_results(total.result(), lf.reduce(x, names, 0, exact=exact))
