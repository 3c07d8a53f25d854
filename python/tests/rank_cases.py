"""What every rank checks, over MPI and over PyTorch's process groups."""

import lanefold as lf
import numpy as np
import pytest
from reference import assert_same_bits
from samples import NAMES, cuts, values


class Ranks:
    def __init__(self, comm, rank, size):
        self.comm, self.rank, self.size = comm, rank, size

    def share(self, x, seed, axis=0):
        return np.split(x, cuts(x.shape[axis], self.size, seed)[1:-1], axis)[self.rank]


def many_outputs(ranks):
    comm = ranks.comm
    for seed, name in enumerate(NAMES):
        shape = [(40, 9), (3, 700), (5, 31, 4), (37, 3000)][seed % 4]
        x, axis = values(shape, seed=seed, specials=name == "nanmean"), seed % 4 % 3 % 2
        function = getattr(lf, name)
        found = function(ranks.share(x, seed, axis), axis=axis, comm=comm)
        assert_same_bits(found, function(x, axis=axis))

    x, keep = values((21, 4, 13)), values((21, 4, 13), bool)
    mine, kept = ranks.share(x, 1), ranks.share(keep, 1)
    out, keywords = np.zeros((1, 8, 1), ">f8")[:, ::2], {"keepdims": True, "initial": 3}
    assert (
        lf.sum(np.asfortranarray(mine), (2, 0), out=out, where=kept, comm=comm, **keywords) is out
    )
    assert_same_bits(out, lf.sum(x, (0, 2), out=np.zeros_like(out), where=keep, **keywords))
    assert_same_bits(lf.var(mine, 0, weights=kept, comm=comm), lf.var(x, 0, weights=keep))
    assert_same_bits(lf.vecdot(mine, mine, axis=0, comm=comm), lf.vecdot(x, x, axis=0))
    hidden = np.ma.array(x, mask=keep | (x[0] > 0))
    found = lf.std(ranks.share(hidden, 2), 0, ddof=1, comm=comm)
    assert (found.mask == lf.std(hidden, 0, ddof=1).mask).all()
    assert_same_bits(found.data, lf.std(hidden, 0, ddof=1).data)
    assert lf.sum(np.empty((0, 2)), 0, comm=comm).tolist() == [0, 0]
    # Too many for one round.
    wide = values((ranks.size, 150_001), "float64")
    found = lf.sum(wide[[ranks.rank]], 0, exact=True, comm=comm)
    assert_same_bits(found, lf.sum(wide, 0, exact=True))

    keys, op = np.arange(21) ** 2 % 11 - 1, ("sum", "argmax")
    for size in (None, 12):
        found = lf.reduce_by_key(mine, ranks.share(keys, 1), op, size=size, exact=True, comm=comm)
        for pair in zip(found, lf.reduce_by_key(x, keys, op, size=size, exact=True), strict=True):
            assert_same_bits(*pair)
    none = np.empty(0, "int8")
    assert lf.reduce_by_key(none, none, "min", size=2, comm=comm).tolist() == [127, 127]


def in_the_background(ranks):
    x = values(3001)
    mine = ranks.share(x, 3).copy()
    first, second = (
        lf.reduce_async(mine, op, comm=ranks.comm) for op in (("var", "sum"), "argmax")
    )
    lf.reduce_async(mine, "mean", comm=ranks.comm)
    mine[:] = 0
    assert second.get() == lf.argmax(x)
    while not first.ready():
        pass
    assert first.get() == first.get() == lf.reduce(x, ("var", "sum"))
    if ranks.size > 1:
        with pytest.raises(ValueError, match="in the background"):
            (lf.reduce if ranks.rank else lf.reduce_async)(mine, "sum", comm=ranks.comm)
    with pytest.raises(ValueError, match="no operator"):
        lf.reduce_async(mine, "sum" if ranks.rank else "median", comm=ranks.comm)


def disagreements(ranks):
    good = {"a": np.ones((2, 3), "float32"), "op": "sum", "axis": 0}
    faults = [
        ({"axis": ()}, ValueError, "axis is empty"),
        ({"out": np.zeros(2, "float32")}, ValueError, "out has shape"),
    ]
    if ranks.size > 1:
        faults += [
            ({"a": np.ones((2, 4), "float32")}, ValueError, r"shape \(any, 4\)"),
            ({"a": np.ones((2, 3))}, TypeError, "float64"),
            ({"axis": 1}, ValueError, r"along axes \(1,\)"),
            ({"axis": None}, ValueError, "the whole array"),
            ({"op": "max"}, ValueError, "the operator is"),
        ]
    for k, (fault, kind, text) in enumerate(faults):
        with pytest.raises(kind, match=text):
            lf.reduce(**(good | fault if ranks.rank == k % ranks.size else good), comm=ranks.comm)
    with pytest.raises(ValueError, match="order-free"):
        lf.reduce_by_key([1.0], [0], "sum", comm=ranks.comm)
    with pytest.raises(ValueError, match="key"):
        lf.reduce_by_key([1], [0 if ranks.rank else 5], "sum", size=2, comm=ranks.comm)
    assert lf.reduce(**good, comm=ranks.comm).tolist() == [2 * ranks.size] * 3


def on_mixed_devices(ranks, library):
    """`library` is None on the ranks that use the CPU."""
    put, get = (library.put, library.get) if library else (np.asarray, np.asarray)
    for seed, shape in enumerate([(100, 7), (50, 30_000)]):
        x, op = values(shape, seed=seed), ("sum", "argmin")
        found = lf.reduce(put(ranks.share(x, seed)), op, 0, comm=ranks.comm)
        for actual, expected in zip(found, lf.reduce(x, op, 0), strict=True):
            assert_same_bits(get(actual), expected)


def check_all(ranks):
    many_outputs(ranks)
    in_the_background(ranks)
    disagreements(ranks)
