"""A GPU call runs on the right stream, and does not wait."""

import gc
from concurrent.futures import ThreadPoolExecutor

import lanefold as lf
import numpy as np
import pytest
from libraries import ON_GPU, load
from reference import assert_same_bits
from samples import values

#: Cycles for which a stream is kept busy: about a quarter of a second.
DELAY = 500_000_000


def hold_up(handle):
    """Keep a stream busy, and give PyTorch's object for it."""
    torch = load("torch").module
    stream = torch.cuda.ExternalStream(handle)
    with torch.cuda.stream(stream):
        torch.cuda._sleep(DELAY)
    return stream


@pytest.mark.parametrize("name", ON_GPU)
def test_a_named_stream(name):
    library, x = load(name), values(1 << 20)
    side, theirs = library.new_stream(), library.put(x)
    lf.sum(theirs, stream=side)
    busy = hold_up(lf._libraries.handle_of(side))
    result = lf.sum(theirs, stream=side)
    assert not busy.query()
    if name != "jax":  # Its result orders later work by itself.
        busy.synchronize()
    assert_same_bits(library.get(result), lf.sum(x))


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("named", [False, True])
def test_work_follows_earlier_work_on_its_stream(name, named):
    library, x = load(name), values(1 << 20)
    side, theirs = library.new_stream(), library.put(x)
    lf.sum(theirs)
    load("torch").module.cuda.synchronize()
    with library.using(side):
        theirs *= 1  # Loading a kernel may wait for the device.
        lf.sum(theirs)
        busy = hold_up(lf._libraries.handle_of(side))
        theirs *= 2
        result = None if named else lf.sum(theirs)
    if named:
        result = lf.sum(theirs, stream=side)
    assert not busy.query()
    busy.synchronize()
    assert_same_bits(library.get(result), lf.sum(2 * x))


def test_a_numba_array_brings_its_stream():
    library, torch = load("numba"), load("torch").module
    side = torch.cuda.Stream()
    theirs = library.module.to_device(
        values(1 << 20), library.module.external_stream(side.cuda_stream)
    )
    lf.sum(theirs)
    tensor = torch.as_tensor(theirs, device="cuda").fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(hold_up(side.cuda_stream)):
        tensor.fill_(1)
    result = lf.sum(theirs)
    assert not side.query()
    side.synchronize()
    assert library.get(result) == 1 << 20


def test_jax_work_before_and_after_is_in_order():
    library = load("jax")
    jnp = library.module.numpy
    for seed in range(5):
        x = library.put(values((4096, 4096), seed=seed))
        product = x @ x @ x
        doubled = 2 * lf.sum(product, axis=0)
        assert_same_bits(library.get(doubled), 2 * lf.sum(library.get(product), axis=0))
        # The input is dropped while its reduction waits, and JAX is given every chance to reuse it.
        side = library.new_stream()
        hold_up(side.ptr)
        total = lf.sum(jnp.ones(1 << 22, "float32"), stream=side)
        others = [jnp.zeros(1 << 22, "float32") for _ in range(4)]
        assert library.get(total) == 1 << 22
        assert not any(map(jnp.any, others))


def test_graph_replay():
    library = load("torch")
    torch, x = library.module, library.put(values(1 << 20))
    graph = torch.cuda.CUDAGraph()
    # Another library that frees or waits during a capture spoils it.
    gc.collect()
    torch.cuda.synchronize()
    # Once JAX has run, a thread of its own queries its streams every few seconds. That would spoil
    # a global capture that lasts as long as these calls take to compile.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        results = lf.sum(x), lf.nanstd(x)
    for seed in (1, 2):
        fresh = values(1 << 20, seed=seed)
        x.copy_(library.put(fresh))
        graph.replay()
        graph.replay()
        assert_same_bits([library.get(r) for r in results], [lf.sum(fresh), lf.nanstd(fresh)])


def test_host_threads_share_a_stream():
    library = load("torch")
    hosts = [values(1 << 20, seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lf.sum, [library.put(x) for x in hosts] * 20))
    assert_same_bits([library.get(r) for r in results], [lf.sum(x) for x in hosts] * 20)


def test_arrays_on_unlike_devices_are_refused():
    library = load("torch")
    with pytest.raises(ValueError, match="device"):
        lf.sum(library.put(values(3)), out=np.zeros((), "float32"))
    with pytest.raises(ValueError, match="device"):
        lf.sum(values(3), where=library.put(values(3, bool)))
    with pytest.raises(TypeError, match="another library"):
        lf.sum(library.put(values(3)), where=load("cupy").put(values(3, bool)))
