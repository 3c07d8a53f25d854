"""Memory on a GPU lasts as long as the work that uses it, and no longer."""

import gc
import time
import weakref

import lanefold as lf
import numpy as np
import pytest
from libraries import load
from test_streams import hold_up

SIZE = 1 << 20


def test_a_broadcast_numba_array():
    library, x = load("numba"), np.broadcast_to(np.arange(1.0, 5), (1000, 4))
    theirs = library.put(x)
    assert library.get(lf.sum(theirs, axis=0)).tolist() == [1000, 2000, 3000, 4000]
    keep = library.put(np.broadcast_to(np.array([True, False, True, False]), x.shape))
    assert library.get(lf.sum(library.put(x.copy()), where=keep)) == 4000


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("dropped", ["a", "where", "offsets", "out"])
def test_an_argument_is_dropped_under_a_side_stream(name, dropped):
    library, synchronize = load(name), load("torch").module.cuda.synchronize
    hosts = {
        "a": np.ones(SIZE, "float32"),
        "where": np.ones(SIZE, bool),
        "offsets": np.array([0, SIZE]),
        "out": np.zeros(1, "float32"),
    }
    arguments, side = {k: library.put(v) for k, v in hosts.items()}, library.new_stream()
    lf.reduce_segments(op="sum", **arguments)
    synchronize()
    hold_up(lf._libraries.handle_of(side))
    lf.reduce_segments(op="sum", stream=side, **arguments)
    gone = weakref.ref(arguments.pop(dropped))
    others = [library.put(np.zeros_like(hosts[dropped])) for _ in range(20)]
    synchronize()
    assert not any(library.get(other).any() for other in others)
    assert dropped == "out" or library.get(arguments["out"]) == SIZE
    for _ in range(5000):
        if gone() is not None:
            time.sleep(0.001)
    assert gone() is None


def test_a_new_stream_does_not_share_a_dropped_ones_scratch():
    library = load("cupy")
    inputs = [library.put(np.full(1 << 24, k, "float32")) for k in (1, 2)]
    lf.sum(inputs[0]).get()
    results = []
    for k in range(40):
        with library.new_stream():
            results += [(lf.sum(inputs[k % 2]), (k % 2 + 1) << 24) for _ in range(50)]
    library.module.cuda.Device().synchronize()
    assert all(result.get() == expected for result, expected in results)


def test_a_jax_array_is_donated_after_a_call():
    library = load("jax")
    step = library.module.jit(lambda p: p + 1, donate_argnums=0)
    p, sums = library.put(np.zeros(SIZE, "float32")), []
    for k in range(12):
        side = library.new_stream() if k % 4 == 3 else None
        if side:
            hold_up(side.ptr)
        sums.append(lf.sum(p, stream=side))
        p, before = step(p), p
        assert before.is_deleted()
    assert [library.get(each) for each in sums] == [k * SIZE for k in range(12)]


def test_a_jax_result_keeps_nothing_alive():
    library = load("jax")

    def bytes_in_use():
        time.sleep(0.1)
        gc.collect()
        return library.device.memory_stats()["bytes_in_use"]

    before = bytes_in_use()
    for k in range(4):
        lf.sum(library.put(np.ones((SIZE + k, 2), "float32")), axis=1).block_until_ready()
    assert bytes_in_use() - before < SIZE


def test_jax_makes_results_while_it_traces_other_values():
    library = load("jax")
    x = library.put(np.ones((3, 11), "float32"))
    assert library.module.jit(lambda y: y + lf.sum(x, axis=0))(1.0).tolist() == [4] * 11
