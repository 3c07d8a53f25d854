"""What every rank runs for test_ranks.py. The arguments name functions."""

import re
import sys
from pathlib import Path

import lanefold as lf
import mpi4py
import numpy as np
import pytest
import rank_cases
from reference import assert_same_bits
from samples import NAMES, cuts, values

mpi4py.rc.initialize = False
from mpi4py import MPI  # noqa: E402


class Counting(MPI.Intracomm):
    collectives = 0

    def allreduce(self, *arguments, **keywords):
        self.collectives += 1
        return super().allreduce(*arguments, **keywords)

    def exscan(self, *arguments):
        self.collectives += 1
        return super().exscan(*arguments)


def share(comm, x, seed):
    bounds = cuts(len(x), comm.size, seed)
    return x[bounds[comm.rank] : bounds[comm.rank + 1]]


def same_bits(comm):
    for seed, name in enumerate(NAMES):
        x = values(3 ** (seed % 9 + 2), seed=seed, specials=name.startswith("nan"))
        function = getattr(lf, name)
        assert_same_bits(function(share(comm, x, seed), comm=comm), function(x))

    x, keep = values((50, 40), "int8"), values((50, 40), bool)
    mine, kept = share(comm, x, 1), share(comm, keep, 1)
    found = lf.reduce(np.asfortranarray(mine), ("argmax", "var"), ddof=1, comm=comm)
    assert found == lf.reduce(x, ("argmax", "var"), ddof=1)
    out = np.zeros((1, 1), ">f4")
    keywords = {"keepdims": True, "initial": 3, "axis": (0, 1)}
    assert lf.sum(mine, out=out, where=kept, comm=comm, **keywords) is out
    assert out == lf.sum(x, out=np.zeros_like(out), where=keep, **keywords)
    y, w = values(2000, seed=1), abs(values(2000, seed=2))
    my_y, my_w = share(comm, y, 2), share(comm, w, 2)
    assert_same_bits(lf.var(my_y, weights=my_w, comm=comm), lf.var(y, weights=w))
    assert_same_bits(lf.vecdot(my_y, my_w, exact=True, comm=comm), lf.vecdot(y, w, exact=True))
    assert_same_bits(lf.correlation(my_y, my_w, comm=comm), lf.correlation(y, w))
    with pytest.raises(ZeroDivisionError):
        lf.average([1.0], weights=[0], comm=comm)
    last = comm.size - 1
    assert lf.min(np.ma.array([comm.rank], mask=True) if comm.rank < last else [9], comm=comm) == 9
    assert lf.min(np.ma.array([1], mask=True), comm=comm) is np.ma.masked
    assert lf.std(np.ma.array([1.0], mask=comm.rank > 0), ddof=1, comm=comm) is np.ma.masked
    assert lf.reduce([5], (lf.min, "max"), where=[False], initial=(1, 2), comm=comm) == (1, 2)

    for op, collectives in (("argmin", 1), (("max", "sum"), 1), ("mean", 3)):
        counting = Counting(comm)
        lf.reduce(mine, op, comm=counting)
        assert counting.collectives == collectives


def errors(comm):
    good = {"a": np.float32([1, 2]), "op": "sum"}
    faults = [
        ({"a": ["x"]}, TypeError, "does not reduce"),
        ({"axis": 3}, ValueError, "out of bounds"),
        ({"op": "median"}, ValueError, "no operator"),
        ({"op": "argmax", "axis": (0,)}, TypeError, "one axis"),
        ({"ddof": "1"}, TypeError, "real number"),
        ({"out": np.zeros(2, "float32")}, ValueError, "shape"),
        ({"where": [True] * 3}, ValueError, "broadcast"),
    ]
    if comm.size > 1:
        faults += [
            ({"a": []}, TypeError, "float64"),
            ({"op": "max"}, ValueError, "the operator is"),
            ({"exact": True}, ValueError, "the operator is"),
            ({"weights": np.float32(2)}, ValueError, "the operator is"),
            ({"initial": 1}, ValueError, "initial"),
        ]
    for k, (fault, kind, text) in enumerate(faults):
        with pytest.raises(kind, match=text):
            lf.reduce(**(good | fault if comm.rank == k % comm.size else good), comm=comm)
    with pytest.raises(ValueError, match="zero-size"):
        lf.max([], comm=comm)
    with pytest.raises(ValueError, match="All-NaN"):
        lf.nanargmax([np.nan], comm=comm)
    assert lf.reduce(**good, comm=comm) == 3 * comm.size


def builtins(world):
    for size in (1, 2, 3, 5, 8):
        comm = world.Split(world.rank < size, -world.rank)
        if world.rank < size:
            same_bits(comm)
            errors(comm)
            if size < 8:
                rank_cases.check_all(rank_cases.Ranks(comm, comm.rank, size))
    with pytest.raises(ValueError, match="COMM_NULL"):
        lf.sum([1], comm=MPI.COMM_NULL)
    between = world.Split(world.rank % 2).Create_intercomm(0, world, 1 - world.rank % 2)
    with pytest.raises(ValueError, match="intercommunicator"):
        lf.sum([1], comm=between)
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    (block,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(block, {"lf": lf, "np": np})


def uneven(a, b):
    if b == 0:
        raise ValueError
    return 3 * a + b


def function(world):
    x = values(1001, "int64")
    for seed in range(4):
        assert lf.reduce(share(world, x, seed), uneven, comm=world) == lf.reduce(x, uneven)
    mine = share(world, x, 0)
    assert lf.map_reduce(uneven, "sum", mine, 7, comm=world) == (3 * x + 7).sum()
    rows = x.reshape(91, 11)
    found = lf.reduce(share(world, rows, 1), uneven, 0, comm=world)
    assert_same_bits(found, lf.reduce(rows, uneven, 0))
    # It raises within the last rank's slice, and then where the ranks' slices meet.
    for length in (2, 1):
        with pytest.raises(RuntimeError, match="raised"):
            lf.reduce([world.size - 1 - world.rank] * length, uneven, comm=world)
        with pytest.raises(RuntimeError, match="raised"):
            lf.reduce_async([world.size - 1 - world.rank] * length, uneven, comm=world).get()
        for columns in (2, 100_000):
            mine = np.ones((length, columns), int)
            mine[-1, -1] = world.size - 1 - world.rank
            with pytest.raises(RuntimeError, match="raised"):
                lf.reduce(mine, uneven, 0, comm=world)


def unlike_functions(world):
    import numba

    def scaled(k):
        return lambda a, b: k * a + b

    def calling(helper):
        return lambda a, b: helper(a, b)

    def looking_up(table):
        return lambda a, b: a + b + table[-1]

    for pair in [
        (lambda a, b: a + b, lambda a, b: a * b),
        (scaled(1), scaled(2)),
        (calling(numba.njit(scaled(1))), calling(numba.njit(scaled(2)))),
        (looking_up(np.arange(3)), looking_up(np.arange(1, 4))),
    ]:
        with pytest.raises(ValueError, match="the operator is"):
            lf.reduce([1, 2], pair[world.rank], comm=world)
    # Equal functions may differ in their lines, and in a global that is named as an attribute is.
    globals()["real"] = world.rank
    first = lambda a, b: a.real + b if a in (1, 2, 3) else a + b  # noqa: E731
    second = lambda a, b: a.real + b if a in (1, 2, 3) else a + b  # noqa: E731
    assert lf.reduce([1, 2], (first, second)[world.rank], comm=world) == 6


def without_init(world):
    """MPI_Initialized is false in a session. Not every MPI has those, so this fakes it."""
    comm, MPI.Is_initialized = Counting(world.Dup()), lambda: False
    x = values(1001)
    assert_same_bits(lf.var(share(comm, x, 1), comm=comm), lf.var(x))
    errors(comm)
    assert comm.collectives == 0  # Those that it counts would abort.


def mixed(world):
    import libraries

    library = libraries.load("cupy") if world.rank != 1 else None
    for seed in range(6):
        x, op = values(7 ** (seed + 2), seed=seed), ("sum", "argmin") if seed % 2 else ("argmax",)
        mine = share(world, x, seed)
        found = lf.reduce(library.put(mine) if library else mine, op, comm=world)
        for actual, expected in zip(found, lf.reduce(x, op), strict=True):
            assert_same_bits(library.get(actual) if library else actual, expected)
    rank_cases.on_mixed_devices(rank_cases.Ranks(world, world.rank, world.size), library)


with pytest.raises(RuntimeError, match="not initialised"):
    lf.sum([1], comm=MPI.COMM_WORLD)
MPI.Init()
for step in sys.argv[1:]:
    globals()[step](MPI.COMM_WORLD)
MPI.Finalize()
