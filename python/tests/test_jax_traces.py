"""Calls on values that JAX is tracing: under jit, vmap and grad."""

from functools import partial

import lanefold as lf
import numpy as np
import pytest
from lanefold._operators import BUILTINS

jax = pytest.importorskip("jax")
jnp = jax.numpy
check_grads = pytest.importorskip("jax.test_util").check_grads

KEYS, OFFSETS = np.array([2, 0, 2, -1, 0, 2, 0]), np.array([0, 3, 7])
#: Each takes an array whose first axis has 7 values.
VERBS = {
    "axes": partial(lf.reduce, axis=0),
    "segments": lambda x, op, **more: lf.reduce_segments(x, OFFSETS, op, **more),
    "keys": lambda x, op, **more: lf.reduce_by_key(x, abs(KEYS) // 2, op, **more),
    "prefixes": partial(lf.scan, axis=0),
    "windows": lambda x, op, **more: lf.reduce_windows(x, 3, op, 0, center=True, **more),
}
OF_FLOATS = tuple(k for k, op in BUILTINS.items() if not (op.two_arrays or op.integers_only))


@pytest.fixture(autouse=True)
def _with_64_bits():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def _quick_compiler():
    """Optimizing the code of gradients would take most of this file's time."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


def values(*shape, dtype="float32", seed=0):
    return jax.device_put(np.random.default_rng(seed).uniform(1.5, 6, shape).astype(dtype))


def assert_same_bits(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        assert np.asarray(one).tobytes() == np.asarray(other).tobytes()


def looped(f, *batches):
    each = [f(*entries) for entries in zip(*batches, strict=True)]
    return jax.tree.map(lambda *results: np.stack(results), *each)


def assert_traced_as_eager(f, *batches):
    """`f` takes one entry of each batch."""
    first = [batch[0] for batch in batches]
    assert_same_bits(jax.jit(f)(*first), f(*first))
    assert_same_bits(jax.jit(jax.vmap(f))(*batches), looped(f, *batches))


@pytest.mark.parametrize("verb", VERBS)
def test_every_operator_has_the_eager_bits(verb):
    assert_traced_as_eager(lambda x: VERBS[verb](x, OF_FLOATS), values(2, 7, 3))


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "bfloat16", "float16", "complex64"])
def test_results_have_the_eager_types(dtype, x64):
    def f(x):
        return lf.reduce(x, ("sum", "mean", "var", "count", "any")), lf.cumsum(x)

    with jax.enable_x64(x64):
        x = values(5, 3, dtype=dtype)
        assert_same_bits(jax.jit(f)(x), f(x))


CALLS = {
    "long rows": lambda x: lf.sum(jnp.tile(x, (50, 40)).T),
    "axes": lambda x: lf.var(x[None], (-1, 0), keepdims=True, ddof=1),
    "no axes": lambda x: lf.sum(x, ()),
    "scalar": lambda x: (lf.sum(x[0, 0], 0), lf.argmax(x[0, 0]), lf.cumsum(x[0, 0])),
    "empty": lambda x: (lf.sum(x[:0], 0), lf.sum(x[:0], 1)),
    "positions": lambda x: lf.reduce(x, ["min", lf.argmin], keepdims=True),
    "where": lambda x: lf.max(x, 1, where=x[0] > 3, initial=jnp.inf * -1),
    "dtype": lambda x: lf.sum(x, dtype="float16", exact=True, initial=2, where=[1, 0, 1]),
    "norms": lambda x: (lf.norm(x, ord=1), lf.norm(x, ord=np.inf, axis=0)),
    "pairs": lambda x: (lf.vecdot(x, x[0]), lf.covariance(x, x[::-1]), lf.correlation(x[0], x, 0)),
    "average": lambda x: lf.average(x, 0, x[:, 0], returned=True),
    "scan": lambda x: lf.scan(x, "logsumexp", reverse=True, exclusive=True),
    "min_count": lambda x: lf.reduce_windows(x, 2, "argmax", min_count=2, fill_value=-1),
    "later axis": lambda x: lf.reduce_segments(x, [0, 0, 2], "sum", axis=-1, weights=x),
}


@pytest.mark.parametrize("name", CALLS)
def test_arguments_work_as_in_an_eager_call(name):
    assert_traced_as_eager(CALLS[name], values(2, 7, 3))


@pytest.mark.parametrize("backend", sorted({jax.default_backend(), "gpu"}))
def test_an_index_in_host_memory_serves_any_device(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    xs, index = values(2, 7, 3), lf.KeyIndex(KEYS, 4)
    expected = looped(lambda x: lf.reduce_by_key(x, KEYS, "mean", size=4), xs)
    traced = partial(lf.reduce_by_key, keys=index, op="mean")
    assert_same_bits(jax.jit(traced)(xs[0]), expected[0])
    assert_same_bits(jax.jit(jax.vmap(traced))(xs), expected)
    with pytest.raises(ValueError, match="size is 5"):
        jax.eval_shape(partial(traced, size=5), xs[0])


def test_functions_of_the_caller_are_traced():
    pytest.importorskip("numba")

    def difference(a, b):
        return a - b

    assert_traced_as_eager(lambda x: lf.map_reduce(difference, "argmax", x, x[0]), values(2, 7, 3))


def test_numpy_operands_keep_their_64_bits():
    weights, keys = np.array([1 + 2.0**-40, -1]), np.array([0, -(2**32)])
    with jax.enable_x64(False):
        x = jnp.ones(2)
        assert jax.jit(lambda x: lf.sum(x, weights=weights))(x) == 2.0**-40
        assert jax.jit(lambda x: lf.reduce_by_key(x, keys, "sum"))(x).tolist() == [1]


def test_subnormal_values_are_not_flushed():
    x = jnp.asarray(np.full((2, 3), 1e-42, "float32"))
    assert np.asarray(jax.jit(lf.sum)(x)) > 0
    assert_traced_as_eager(partial(lf.sum, initial=1e-42), x)


def test_vmap_takes_any_operand_and_nests():
    x, weights = values(7, 3), values(4, 3, seed=1)
    assert_traced_as_eager(lambda w: lf.mean(x, 1, weights=w), weights)
    assert_traced_as_eager(lambda w: lf.sum(x, where=w > 3), weights)
    assert_same_bits(jax.vmap(lf.sum, 1)(x), lf.sum(x, 0))
    assert jax.vmap(lf.sum)(x[:0]).shape == (0,)

    def by_key(x, keys):
        return lf.reduce_by_key(x, keys, ("sum", "argmax"), size=4)

    xs, keys = values(2, 7, 3), jnp.asarray([KEYS, KEYS[::-1], KEYS + 1])
    expected = looped(lambda x: looped(partial(by_key, x), keys), xs)
    assert_same_bits(jax.vmap(jax.vmap(by_key, (None, 0)), (0, None))(xs, keys), expected)
    offsets = jnp.asarray([[0, 2, 7], [1, 1, 4]])
    assert_traced_as_eager(lambda x, cuts: lf.reduce_segments(x, cuts, "std"), xs, offsets)


def test_calls_outside_jit_are_told_apart_by_the_bits_of_initial():
    for initial in (0.0, -0.0):
        found = jax.vmap(partial(lf.max, initial=initial))(-values(2, 3))
        assert_same_bits(found, np.full(2, initial, "float32"))


def test_an_eager_result_lies_with_its_array_under_any_guard_or_trace():
    x = jax.device_put(values(7, 3), jax.devices("cpu")[0])
    with jax.transfer_guard("disallow"), jax.disable_jit():
        sums = lf.sum(x, 0)
    assert sums.committed
    assert sums.devices() == x.devices()
    assert_same_bits(sums, lf.sum(np.asarray(x), 0))
    assert_same_bits(jax.jit(lambda y: y * lf.sum(x, 0))(np.float32(1)), sums)


def test_a_call_runs_in_a_loop_of_jax():
    x = values(4, 9)
    assert_same_bits(jax.lax.map(lf.std, x), lf.std(x, 1))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: lf.sum(x, out=np.empty(())), TypeError, "out does not go"),
        (lambda x: lf.sum(x, stream=0), TypeError, "stream does not go"),
        (lambda x: lf.sum(x, initial=x[0]), TypeError, "initial must be a constant"),
        (lambda x: lf.reduce_by_key(x, x.astype(int), "sum"), TypeError, "need size"),
        (lambda x: lf.KeyIndex(x.astype(int), 9), TypeError, "outside jit"),
        (lambda x: lf.sum(x, weights=np.ma.ones(7)), TypeError, "masked array"),
        (lambda x: lf.sum(x, 1), ValueError, "out of bounds"),
        (lambda x: lf.sum(x, order="F"), ValueError, "order must be"),
        (lambda x: lf.max(x[:0]), ValueError, "zero-size"),
        (lambda x: lf.sum(x, where=x), TypeError, "where must hold bools"),
        (lambda x: lf.reduce_by_key(x, [0, 1], "sum"), ValueError, "keys has length 2"),
        (lambda x: lf.reduce_segments(x, x, "sum"), TypeError, "plain integers"),
        (lf.bit_or, TypeError, "needs integers"),
    ],
)
def test_a_refusal_comes_while_tracing(call, error, cause):
    with pytest.raises(error, match=cause):
        jax.eval_shape(call, values(7))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, s: lf.sum(x, initial=s),
        lambda x, s: lf.reduce(x, ("min", "sum"), initial=(None, s))[1],
        lambda x, s: lf.reduce_windows(x, 2, "sum", min_count=2, fill_value=s)[0],
    ],
)
def test_a_scalar_argument_never_loses_its_gradient(call):
    x = values(7)
    for array in (x, np.asarray(x), np.ones(7, bool)):
        for transform in (jax.grad, jax.jacfwd, jax.jit):
            with pytest.raises(TypeError, match="must be a constant"):
                transform(partial(call, array))(2.0)
    with pytest.raises(TypeError, match="must be a constant"):
        jax.grad(call, (0, 1))(x, 2.0)
    assert call(x, jnp.float32(2)) == call(x, 2.0)


def test_traced_calls_have_the_bits_of_numpy_arrays():
    """Where there is a GPU, JAX puts the values there."""
    x, keys = values(3000, 5), np.arange(3000) ** 2 % 41 - 1

    def f(x, keys):
        return lf.var(x), lf.cumsum(x, 0), lf.reduce_by_key(x, keys, "mean", size=40)

    assert_same_bits(jax.jit(f)(x, keys), f(np.asarray(x), keys))


def test_bad_values_raise_when_the_call_runs():
    f = jax.jit(lambda x, keys: lf.reduce_by_key(x, keys, "sum", size=2))
    x = jax.device_put(values(7), jax.devices("cpu")[0])  # A GPU drops such a key.
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"ValueError.*key"):
        f(x, KEYS).block_until_ready()


DIFFERENTIABLE = (
    "sum", "prod", "sum_squares", "min", "max", "max_abs", "ptp", "first", "last", "mean", "var",
    "std", "norm", "logsumexp", "nanvar", "nanmax",
)  # fmt: skip


def check_gradients(f, *arguments, order=1):
    check_grads(jax.jit(f), arguments, order=order, modes=["rev"], eps=1e-6)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.usefixtures("_quick_compiler")
def test_gradients_of_every_operator(verb):
    # A second derivative compiles slowly. Keys stand for disjoint cuts, and prefixes for the rest.
    order = 2 if verb in ("keys", "prefixes") else 1
    x = values(7, 2, dtype="float64") / 3
    check_gradients(lambda x: VERBS[verb](x, DIFFERENTIABLE), x, order=order)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.usefixtures("_quick_compiler")
def test_gradients_of_weights(verb):
    def f(x, weights):
        return VERBS[verb](x, ("sum", "mean", "var", "logsumexp"), weights=weights)

    check_gradients(f, values(7, 2, dtype="float64"), values(7, 1, dtype="float64", seed=1))


@pytest.mark.usefixtures("_quick_compiler")
def test_gradients_of_pairs_and_norms():
    def f(x, y):
        pairs = lf.vecdot(x, y), lf.covariance(x, y, 1), lf.correlation(x, y, 1)
        return *pairs, lf.norm(x, ord=1), lf.norm(x, ord=np.inf), lf.cumsum(x)

    check_gradients(f, values(2, 5, dtype="float64"), values(5, dtype="float64", seed=1))


@pytest.mark.usefixtures("_quick_compiler")
def test_a_value_that_takes_no_part_has_a_gradient_of_zero():
    x = jnp.asarray([2, np.nan, 2, 9, 1, 2, 5], "float32")

    def gradient(f):
        return jax.jit(jax.grad(lambda x: f(x).sum()))(x).tolist()

    keys = [0, -1, 0, -1, 2, 2, 2]
    assert gradient(lambda x: lf.reduce_by_key(x, keys, "max")) == [0.5, 0, 0.5, 0, 0, 0, 1]
    index = lf.KeyIndex(keys)
    assert gradient(lambda x: lf.reduce_by_key(x, index, "sum")) == [1, 0, 1, 0, 1, 1, 1]
    assert gradient(lambda x: lf.nanmean(x[:5])) == [0.25, 0, 0.25, 0.25, 0.25, 0, 0]
    assert gradient(lambda x: lf.sum(x, where=x > 2)) == [0, 0, 0, 1, 0, 0, 1]
    with jax.enable_x64(False):
        keys = np.array([0] + [-(2**32)] * 6)
        assert gradient(lambda x: lf.reduce_by_key(x, keys, "sum")) == [1, 0, 0, 0, 0, 0, 0]


def test_gradients_have_the_same_bits_jitted_and_mapped():
    def loss(x, keys):
        return lf.sum(lf.reduce_by_key(lf.cumsum(x, 0), keys, "var", size=3))

    keys = jnp.asarray([KEYS, KEYS[::-1]])
    assert_traced_as_eager(jax.grad(loss), values(2, 7, 3), keys)


@pytest.mark.usefixtures("_quick_compiler")
def test_the_gradient_of_a_mapped_call_and_a_hessian():
    x = values(2, 3)
    assert_same_bits(jax.grad(lambda x: jax.vmap(lf.sum_squares)(x).sum())(x), 2 * x)
    assert jax.jit(jax.jacrev(jax.grad(lf.prod)))(jnp.asarray([2.0, 4, 8])).tolist() == [
        [0, 8, 4],
        [8, 0, 2],
        [4, 2, 0],
    ]


def test_results_under_shard_map_differ_between_devices():
    mesh = jax.sharding.Mesh(jax.devices()[:1], "rows")
    rows, whole = jax.P("rows"), jax.P()
    x, weights = values(2, 3), values(3, seed=1)

    def sharded(f):
        return jax.shard_map(f, mesh=mesh, in_specs=(rows, whole), out_specs=whole)

    with pytest.raises(ValueError, match="replicat"):
        jax.jit(sharded(lambda x, w: lf.sum(x, weights=w)))(x, weights)
    total = sharded(lambda x, w: jax.lax.psum(lf.sum(x, weights=w), "rows"))
    expected = jnp.tile(weights, (2, 1)), lf.sum(x, 0)
    assert_same_bits(jax.jit(jax.grad(total, (0, 1)))(x, weights), expected)


@pytest.mark.usefixtures("_quick_compiler")
def test_positions_pass_through_differentiation():
    x = jnp.asarray([1.0, 3, 2])
    assert jax.grad(lambda x: x[lf.argmax(x)])(x).tolist() == [0, 1, 0]
    assert jax.grad(lambda x: lf.reduce(x, ("argmin", "min"))[1])(x).tolist() == [1, 0, 0]


def test_what_has_no_gradient_raises():
    x = values(3)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(lf.sum, (x,), (x,))
    with pytest.raises(TypeError, match="no gradient for sum of complex"):
        jax.grad(lambda x: lf.sum(x * 1j).imag)(x)
    pytest.importorskip("numba")
    with pytest.raises(TypeError, match="no gradient for map_reduce"):
        jax.grad(lambda x: lf.map_reduce(lambda a: a * a, "sum", x))(x)
