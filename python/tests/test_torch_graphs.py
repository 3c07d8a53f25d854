"""Tensors that need a gradient, and calls under torch.compile, export and torch.func."""

import gc
import re
import runpy
import weakref
from functools import partial
from itertools import cycle
from math import inf, nan
from pathlib import Path

import lanefold as lf
import pytest
from lanefold._core import has_gpu

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

ROOT = Path(__file__).parents[2]
KEYS = torch.tensor([2, 0, 2, -1, 0, 2])
KEEP = torch.tensor([[1, 1], [1, 0], [0, 1], [1, 1], [1, 1], [1, 1]], dtype=torch.bool)
FILLED = {"min_count": 2, "fill_value": 0.0}
VERBS = {
    "axes": partial(lf.reduce, axis=0),
    "segments": partial(lf.reduce_segments, offsets=[1, 1, 5]),
    "keys": partial(lf.reduce_by_key, keys=KEYS, size=4),
    "index": partial(lf.reduce_by_key, keys=lf.KeyIndex(KEYS, 4), **FILLED),
    "scan": partial(lf.scan, axis=0),
    "scan back": partial(lf.scan, axis=0, reverse=True, exclusive=True),
    "windows": partial(lf.reduce_windows, size=4, axis=0, center=True, **FILLED),
}
WEIGHTED = ["sum", "mean", "var", "std", "logsumexp"]
OTHERS = ["prod", "min", "max", "ptp", "max_abs", "first", "last", "norm", "sum_squares"]


def values(*shape, seed=0, dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    return (torch.rand(shape, generator=generator, dtype=dtype) + 0.5).requires_grad_()


def gradient(f, x):
    x = torch.as_tensor(x).detach().requires_grad_()
    return torch.autograd.grad(f(x).sum(), x)[0]


def check_derivatives(f, *inputs):
    def finite(*arrays):
        return f(*arrays).nan_to_num(0, 0, 0)

    assert torch.autograd.gradcheck(finite, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(finite, inputs, fast_mode=True)


def mixed(x, keys):
    """Every verb, with results of several types."""
    mean, position, std = lf.reduce(x, (lf.mean, "argmax", "std"), 0, ddof=1)
    return (
        mean,
        position,
        std,
        lf.argmin(x, keepdims=True),
        lf.sum(x, dtype="float64", exact=True),
        lf.max(x, -1, where=x > 1, initial=0.25),
        lf.vecdot(x, x[0]),
        lf.cumsum(x),
        lf.reduce_windows(x, 3, "sum", 0),
        lf.reduce_segments(x, [0, 2, 5], "sum"),
        lf.reduce_by_key(x, keys, "sum", size=x.shape[0] // 2),
    )


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_inductor():
    """It comes first, so that the compiler is what loads the adapter."""

    def f(t):
        return lf.cumsum(lf.var(t, 0), 0)

    x = values(70, 300).detach().T
    options = {"cpp.vec_isa_ok": False, "fx_graph_cache": False}  # Both take long to prepare.
    assert_same(torch.compile(f, fullgraph=True, options=options)(x), f(x))


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("op", WEIGHTED + OTHERS)
def test_derivatives(verb, op):
    initial = 1.1 if op in ("prod", "min", "max") else None
    check_derivatives(partial(VERBS[verb], op=op, where=KEEP, initial=initial), values(6, 2))


@pytest.mark.parametrize("verb", ["axes", "index", "scan", "windows"])
@pytest.mark.parametrize("op", WEIGHTED)
def test_derivatives_with_broadcast_weights(verb, op):
    check_derivatives(lambda x, w: VERBS[verb](x, op=op, weights=w), values(6, 2), values(6, 1))


@pytest.mark.parametrize(
    "f",
    [
        lf.vecdot,
        partial(lf.covariance, ddof=1, where=KEEP),
        partial(lf.correlation, where=KEEP),
        lambda x, y: lf.norm(x - y, ord=1) + lf.norm(x - y, ord=inf),
        lambda x, y: torch.mul(*lf.average(x, 1, y, returned=True)),
        lambda x, y: torch.mul(*lf.reduce(x * y, ("var", "argmin", "prod"), 0, ddof=1)[::2]),
    ],
)
def test_derivatives_of_two_arrays(f):
    check_derivatives(f, values(6, 2), values(2, seed=1))


@pytest.mark.parametrize("f", [partial(lf.prod, axis=1), partial(lf.cumprod, axis=1)])
def test_derivatives_of_products_with_zeros(f):
    x = torch.tensor([[2, 0, 3, 4], [0, 2, 0, 3], [0, 0, 5, 0]], dtype=torch.float64)
    check_derivatives(f, x.requires_grad_())


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("op", ["sum", "prod", "mean", "var", "std", "max", "min", "first", "last"])
def test_a_skipped_nan_has_the_gradient_of_a_masked_value(verb, op):
    x, call = values(6, 2), partial(VERBS[verb], initial={"max": -inf, "min": inf}.get(op))
    holed = x.where(KEEP, nan)
    found = gradient(partial(call, op=f"nan{op}"), holed)
    assert_same(found, gradient(partial(call, op=op, where=KEEP), holed))
    assert_same(found, gradient(partial(call, op=op, where=KEEP), x))
    assert not found[~KEEP].any()


@pytest.mark.parametrize("op", WEIGHTED + OTHERS)
def test_empty_keys_ties_and_dropped_nans_give_finite_gradients(op):
    x = torch.tensor([1, 2, 1, nan, 2, 1])
    found = gradient(partial(lf.reduce_by_key, keys=KEYS, op=op, size=4), x)
    assert found.isfinite().all()
    assert found[3] == 0


def test_ties_and_nans_share_as_in_pytorch():
    ties, nans = torch.tensor([1.0, 3, 3, 0, 3, 2]), torch.tensor([1, nan, 3, nan, 2, 2])
    assert_same(gradient(lf.max, ties), gradient(torch.amax, ties))
    assert_same(gradient(lf.max, nans), gradient(torch.max, nans))
    for x in (ties, nans):
        running = gradient(partial(lf.scan, op="max"), x)
        assert_same(running, gradient(lambda t: t.cummax(0).values, x))
    pooled = gradient(lambda t: torch.max_pool1d(t[None], 3, 1, 1), ties)
    assert_same(gradient(partial(lf.reduce_windows, size=3, op="max", center=True), ties), pooled)


def test_a_running_logsumexp_of_distant_values():
    x = torch.tensor([-1000, -1001, 0, 1000, 999], dtype=torch.float64)
    found = gradient(partial(lf.scan, op="logsumexp"), x)
    torch.testing.assert_close(found, gradient(lambda t: t.logcumsumexp(0), x))


@pytest.mark.parametrize("verb", ["axes", "scan", "windows"])
def test_the_gradient_of_no_values(verb):
    for op in ("sum", "var", "prod", "logsumexp"):
        assert gradient(partial(VERBS[verb], op=op), torch.ones(0, 2)).shape == (0, 2)


def test_the_gradient_over_no_axes():
    assert gradient(lambda t: lf.sum(t, 0) + lf.max(t) + lf.cumsum(t), 2.0) == 3
    assert gradient(partial(lf.sum_squares, axis=()), [1.0, 3.0]).tolist() == [2, 6]


def test_the_sums_in_gradients_are_lanefolds():
    x, w = values(5000, 3, dtype=torch.float32), values(3, dtype=torch.float32)
    assert_same(gradient(lambda t: lf.sum(x, weights=t), w), lf.sum(x.detach(), 0))
    found = gradient(lambda t: lf.cumsum(t, 0) * x, x)
    assert_same(found, lf.scan(x.detach(), "sum", 0, reverse=True))
    keys, cotangent = torch.arange(5000) % 2, values(2, 3, dtype=torch.float32)
    (first,) = torch.autograd.grad(
        lf.reduce_by_key(x, keys, "sum"), x, cotangent, create_graph=True
    )
    (second,) = torch.autograd.grad(first, cotangent, x)
    assert_same(second, lf.reduce_by_key(x.detach(), keys, "sum"))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_gradient_by_an_index_that_is_used_again(axis):
    keys = torch.arange(20_011) ** 2 % 41 - 1
    index, x = lf.KeyIndex(keys, 40), torch.ones(20_011, 67).movedim(0, axis)
    with torch.inference_mode():  # Its tensors could not be saved for a later gradient.
        torch.vmap(partial(lf.reduce_by_key, keys=index, op="sum", axis=axis))(x[None])
    for seed in range(2):
        factors = values(40, 67, seed=seed, dtype=torch.float32).detach()
        expected = (factors[keys] * (keys >= 0)[:, None]).movedim(0, axis)
        sums = lf.reduce_by_key(x.requires_grad_(), index, "sum", axis)
        assert_same(torch.autograd.grad(sums, x, factors.movedim(0, axis))[0], expected)


def test_the_keys_of_an_index_are_found_once_and_go_with_it(monkeypatch):
    from lanefold._adapters import torch_copies

    found, find = [], torch_copies.keys_of_index

    def noting(*arguments):
        found.append(weakref.ref(keys := find(*arguments)))
        return keys

    monkeypatch.setattr(torch_copies, "keys_of_index", noting)
    call = partial(lf.reduce_by_key, keys=lf.KeyIndex(KEYS, 4), op="sum")
    for _ in range(3):
        assert gradient(call, values(6)).tolist() == [1, 1, 1, 0, 1, 1]
    (keys,) = found
    del call
    gc.collect()
    assert keys() is None


def test_needing_a_gradient_changes_no_bit():
    x = values(300, 70, dtype=torch.float32).T
    with torch.no_grad():
        expected = lf.var(x), lf.sum(x)
    assert_same((lf.var(x), lf.sum(x)), expected)


def test_a_sum_may_be_overwritten_before_its_gradient():
    assert gradient(lambda t: lf.sum(t, 0).mul_(2), torch.ones(2, 1)).tolist() == [[2], [2]]


def test_autocast_changes_nothing():
    x = values(6, 2, dtype=torch.bfloat16)
    expected = lf.std(x, 0), gradient(lf.std, x)
    with torch.autocast("cpu"):
        assert_same((lf.std(x, 0), gradient(lf.std, x)), expected)


@pytest.mark.parametrize(
    ("verb", "op"),
    # Each operator takes a verb in turn. `test_derivatives` has every pair.
    [(verb, "sum") for verb in VERBS] + list(zip(cycle(VERBS), WEIGHTED[1:] + OTHERS)),
)
def test_opcheck(verb, op, monkeypatch):
    from lanefold._adapters import torch as adapter

    calls, operator = [], adapter.reduce
    monkeypatch.setattr(adapter, "reduce", lambda *a: calls.append(a) or operator(*a))
    # opcheck takes the NaN of an empty result for a difference.
    filled = FILLED if op != "sum" and verb in ("segments", "keys") else {}
    VERBS[verb](values(6, 2), op=op, where=KEEP if op == "sum" else True, **filled)
    monkeypatch.undo()
    assert set(torch.library.opcheck(operator, calls[0]).values()) == {"SUCCESS"}


def test_compiled_calls_have_eager_bits_at_every_size():
    compiled = torch.compile(mixed, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, stance in [(12, "default"), (301, "fail_on_recompile")]:
        x, keys = values(rows, 3, dtype=torch.float32), torch.arange(rows) % 5
        with torch.compiler.set_stance(stance):
            found = compiled(x, keys)
        assert_same(found, mixed(x.detach(), keys))
        both = found, mixed(x, keys)
        losses = (each[2].square().sum() + each[-1].square().sum() for each in both)
        assert_same(*(torch.autograd.grad(loss, x) for loss in losses))


@pytest.mark.filterwarnings("error:Dynamo")
def test_keys_with_no_size_are_reduced_outside_the_graph():
    def f(t):
        return lf.reduce_by_key(t * 2, KEYS, "sum")

    with pytest.raises(RuntimeError, match="a size for keys"):
        torch.compile(f, fullgraph=True, backend="eager")(values(6))
    assert_same(gradient(torch.compile(f, backend="eager"), values(6)), gradient(f, values(6)))


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict):
    class Model(torch.nn.Module):
        def forward(self, x):
            return lf.sum(x), lf.scan(x, "max", 0)

    shapes = ({0: torch.export.Dim("rows")},)
    program = torch.export.export(Model(), (values(6, 3),), dynamic_shapes=shapes, strict=strict)
    x = values(3, 500).detach().T
    assert_same(program.module()(x), Model()(x.contiguous()))


@pytest.mark.parametrize("maps_keys", [False, True])
def test_mapped_calls_have_eager_bits(maps_keys):
    x = values(40, 2, 3, dtype=torch.float32).detach()
    keys = torch.arange(80).reshape(2, 40) % 7 if maps_keys else torch.arange(40) % 7
    found = torch.vmap(mixed, (1, 0 if maps_keys else None))(x, keys)
    for k in range(2):
        expected = mixed(x[:, k].contiguous(), keys[k] if maps_keys else keys)
        assert_same([each[k] for each in found], expected)


def test_a_mapped_mask_alone():
    x = values(6).detach()
    assert_same(torch.vmap(lambda m: lf.sum(x, where=m), 1)(KEEP)[1], lf.sum(x, where=KEEP[:, 1]))


def test_torch_func_gradients():
    def f(t):
        return lf.norm(lf.reduce_by_key(t, KEYS, "sum", size=3))

    x = values(2, 6).detach()
    assert_same(torch.vmap(torch.func.grad(f))(x)[1], gradient(f, x[1]))
    hessian = torch.func.jacrev(torch.func.jacrev(f))(x[0])
    torch.testing.assert_close(hessian, torch.autograd.functional.hessian(f, x[0]))


def test_forward_mode_raises():
    x, forward_ad = values(3).detach(), torch.autograd.forward_ad

    def jvp(t):
        return torch.func.jvp(lf.sum, (t,), (t,))

    for f in (jvp, torch.func.jacfwd(lf.var), torch.func.hessian(lf.var)):
        with pytest.raises(TypeError, match="forward-mode"):
            f(x)
    with pytest.raises(RuntimeError, match="forward-mode"):
        torch.compile(jvp, fullgraph=True, backend="aot_eager")(x)
    for primal in (x, values(3)):
        with forward_ad.dual_level(), pytest.raises(TypeError, match=r"tangent|forward-mode"):
            lf.sum(forward_ad.make_dual(primal, x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: lf.reduce(x, lambda a, b: a + b), "function <lambda>"),
        (lambda x: lf.map_reduce(lambda a: a, "sum", x), "function <lambda>"),
        (lambda x: lf.cumsum(x * 1j), "sum of complex values over prefixes"),
        (lambda x: lf.sum(x, out=torch.empty(())), "out does not work"),
        (lambda x: lf.sum(x, initial=x[0]), "initial must be a number"),
        (lambda x: lf.sum([1.0] * 6, weights=x), "must be a tensor"),
        (lambda x: lf.Accumulator("sum").add(x), "needs a gradient"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(TypeError, match=message):
        call(values(6))


WITH_A_SCALAR = {
    "initial": lambda x, s: lf.sum(x, initial=s),
    "one of several": lambda x, s: lf.reduce(x, ("min", "sum"), initial=(None, s))[1],
    "a scan's initial": lambda x, s: lf.scan(x, "sum", initial=s),
    "fill_value": lambda x, s: lf.reduce_windows(x, 2, "sum", min_count=2, fill_value=s),
}


@pytest.mark.parametrize("name", WITH_A_SCALAR)
def test_a_scalar_argument_never_loses_its_gradient(name):
    call, x, scalar = WITH_A_SCALAR[name], values(6).detach(), values()
    forward_ad = torch.autograd.forward_ad
    for array in (x, x.numpy(), values(6)):
        with pytest.raises(TypeError, match="must be a number"):
            call(array, scalar)
    for transform in (torch.func.grad, torch.func.jacfwd):
        with pytest.raises(TypeError, match="must be a number"):
            transform(lambda s: call(x, s).sum())(scalar.detach())
    with forward_ad.dual_level(), pytest.raises(TypeError, match="has a tangent"):
        call(x, forward_ad.make_dual(scalar.detach(), x[0]))
    assert_same(call(x, scalar.detach()), call(x, scalar.item()))
    with torch.no_grad():
        assert_same(call(x, scalar), call(x, scalar.item()))


@pytest.mark.filterwarnings("error:Dynamo")
def test_a_compiled_call_and_an_accumulator_refuse_such_a_scalar():
    x, total = values(6).detach(), lf.Accumulator("sum")
    total.add(x)
    for call in (total.result, torch.compile(lambda s: lf.sum(x, initial=s), backend="eager")):
        with pytest.raises(TypeError, match="initial must be a number"):
            call(values())


on_a_gpu = pytest.mark.skipif(
    not (has_gpu() and torch.cuda.is_available()), reason="there is no GPU"
)


def step(x, keys, index):
    """Its gradient has only sums and exact products, so every device and back end rounds alike."""
    nodes = lf.reduce_by_key(x, index, "sum") + lf.reduce_by_key(x, keys, "sum", size=index.size)
    return lf.sum_squares(lf.cumsum(nodes, 0))


def with_gradient(f, x, *others):
    loss = f(x, *others)
    return loss.detach(), torch.autograd.grad(loss, x)[0]


def graph_on(device, seed=0):
    keys = (torch.arange(3000) ** 2 % 41 - 1).to(device)
    x = values(3000, 5, seed=seed, dtype=torch.float32).detach().to(device).requires_grad_()
    return x, keys, lf.KeyIndex(keys, 40)


def assert_as_on_the_cpu(found, seed):
    assert_same([each.cpu() for each in found], with_gradient(step, *graph_on("cpu", seed)))


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("cpu", {"backend": "aot_eager"}),
        pytest.param("cuda", {"backend": "aot_eager"}, marks=on_a_gpu),
        pytest.param("cuda", {}, marks=on_a_gpu),
        pytest.param("cuda", {"mode": "reduce-overhead"}, marks=on_a_gpu),
    ],
)
def test_a_compiled_step_with_an_index(device, options):
    compiled, (_, *keys) = torch.compile(step, fullgraph=True, **options), graph_on(device)
    for seed in range(4):  # CUDA graphs warm up, record, and then replay.
        x = graph_on(device, seed)[0]
        assert_as_on_the_cpu(with_gradient(compiled, x, *keys), seed)
        assert_as_on_the_cpu(with_gradient(step, x, *keys), seed)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("row", [(8,), (2, 12)])
def test_rows_are_taken_as_words(dtype, row):
    from lanefold._adapters.torch_copies import _take_words

    rows = values(6, *row).detach().to(dtype)[1:]
    indices = torch.arange(20) ** 2 % 5
    taken = _take_words(rows, indices, rows[0].nbytes // 16)
    assert taken.dtype == dtype
    assert torch.equal(taken, rows.index_select(0, indices))


@on_a_gpu
def test_every_verb_on_a_gpu_compiled_and_mapped():
    x, keys = values(301, 3, dtype=torch.float32).detach(), torch.arange(301) % 5
    compiled = torch.compile(mixed, fullgraph=True, dynamic=True, backend="aot_eager")
    mapped = torch.vmap(mixed, (0, None))(x.cuda()[None], keys.cuda())
    for found in compiled(x.cuda(), keys.cuda()), [each[0] for each in mapped]:
        assert_same([each.cpu() for each in found], mixed(x, keys))


@on_a_gpu
def test_a_step_in_a_cuda_graph():
    x, *keys = graph_on("cuda")
    with_gradient(step, *graph_on("cuda"))  # It loads the kernels, with another index.
    graph = torch.cuda.CUDAGraph()
    gc.collect()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        found = with_gradient(step, x, *keys)
    # No replay has yet run, so this would fail if the index kept anything from the capture.
    assert_as_on_the_cpu(with_gradient(step, x.detach().requires_grad_(), *keys), 0)
    for seed in (1, 2):
        x.detach().copy_(graph_on("cuda", seed)[0].detach())
        graph.replay()
        assert_as_on_the_cpu(found, seed)


def test_the_graph_network(capsys):
    runpy.run_path(str(ROOT / "examples/python/graph_network.py"), run_name="__main__")
    line = re.search(r"lanefold.* loss (\S+) to (\S+), then the same bits", capsys.readouterr().out)
    assert float(line[2]) < float(line[1])


def test_the_manual(tmp_path):
    (block,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.DOTALL)
    (script := tmp_path / "manual.py").write_text(block)
    names = runpy.run_path(str(script))  # The compiler imports the module of what it compiles.
    assert names["messages"].grad.shape == (3, 2)
