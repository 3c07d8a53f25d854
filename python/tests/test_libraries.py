"""Each library's arrays give the bits of a NumPy array, in an array of their own kind."""

import lanefold as lf
import numpy as np
import pytest
from libraries import ON_CPU, ON_GPU, load
from reference import BFLOAT16, assert_same_bits
from samples import TYPES, values

SHAPES = [(3, 5), (2000, 50), (5000, 3), (7, 30_001)]


@pytest.fixture(params=[*ON_CPU, *ON_GPU])
def library(request):
    return load(request.param)


@pytest.fixture(params=["torch-cpu", "torch"])
def tensors(request):
    return load(request.param)


def check(library, function, x, *arguments, **keywords):
    expected, theirs = function(x, *arguments, **keywords), library.put(x)
    for _ in range(2):  # The second call finds its program prepared.
        result = function(theirs, *arguments, **keywords)
        pairs = (
            zip(result, expected, strict=True) if type(result) is tuple else [(result, expected)]
        )
        for ours, alone in pairs:
            assert type(ours) is type(theirs)
            if hasattr(ours, "is_conj") and alone.dtype == "uint64" and function is lf.sum:
                alone = alone.astype("int64")
            assert_same_bits(library.get(ours), alone)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_type(library, dtype):
    x = values(70_001, dtype)
    check(library, lf.sum, x)
    check(
        library,
        lf.reduce,
        x,
        ("mean", "std", "all") if dtype.kind == "c" else ("min", "argmax", "var"),
    )


def test_scans_and_windows(library):
    for shape in SHAPES:
        x = values(shape, specials=shape == (2000, 50))
        for axis in (0, 1, None):
            check(library, lf.nancumsum, x, axis)
        check(library, lf.scan, x, ("max", "argmax"), 0, reverse=True, exclusive=True)
        check(library, lf.reduce_windows, x, 9, "nanmean", center=True, min_count=7)


def test_a_scan_flattens_a_transposed_tensor_and_may_write_its_input(tensors):
    x = values((300, 70))
    tensor = tensors.put(x)
    assert_same_bits(tensors.get(lf.cumsum(tensor.T)), lf.cumsum(x.T))
    assert_same_bits(tensors.get(lf.cumsum(tensor[:, ::2])), lf.cumsum(x[:, ::2]))
    assert lf.cumsum(tensor, 0, out=tensor) is tensor
    assert_same_bits(tensors.get(tensor), lf.cumsum(x, 0))


@pytest.mark.parametrize(
    "names",
    [
        ("prod", "max", "argmin", "any", "count_nonzero", "mean", "std", "norm"),
        ("nansum", "nanprod", "nanmin", "nanmax", "nanargmin", "nanargmax", "nanmean", "nanvar"),
    ],
    ids=["plain", "nan"],
)
def test_every_operator(library, names):
    for specials in (False, True):
        check(library, lf.reduce, values(5001, specials=specials), names, ddof=1)


def test_logsumexp(library):
    check(library, lf.logsumexp, values(5001))


@pytest.mark.parametrize("shape", [*SHAPES, (0, 3), (4, 5, 600), ()], ids=str)
def test_axes(library, shape):
    for axis in [None, *range(len(shape)), *([(0, 2)] if len(shape) > 2 else [])]:
        check(library, lf.sum, values(shape), axis, keepdims=axis == 0)


def test_keywords(library):
    x, keep = values((300, 70)), values(70, bool)
    check(library, lf.sum, x, dtype="float64", initial=3)
    check(library, lf.sum, x.astype("float16"), exact=True)
    check(library, lf.max, x, 1, where=keep, initial=1.5)
    on_device = lf.max(library.put(x), 1, where=library.put(keep), initial=1.5)
    assert_same_bits(library.get(on_device), lf.max(x, 1, where=keep, initial=1.5))


def test_out(library):
    x, out = values((300, 70)), library.put(np.zeros(70))
    if "jax" in type(out).__module__:
        with pytest.raises(ValueError, match="read-only"):
            lf.sum(library.put(x), 0, out=out)
        return
    assert lf.sum(library.put(x), 0, out=out) is out
    with pytest.raises(ValueError, match="shape"):
        lf.sum(library.put(x), 1, out=out)
    assert_same_bits(library.get(out), lf.sum(x, 0, "float64"))


def test_segments(library):
    x, offsets = values(90_000), np.cumsum([3, 0, 1, 5, 40, 300, 0, 70_000, 2])
    check(library, lf.reduce_segments, x, offsets, ("sum", "argmax"))
    result = lf.reduce_segments(library.put(x), library.put(offsets.astype("int32")), "sum")
    assert_same_bits(library.get(result), lf.reduce_segments(x, offsets, "sum"))


def lopsided(a, b):
    return a * a / (a * a + b * b) * b + a


def test_functions(library):
    pytest.importorskip("numba")
    x = values((300, 700))
    check(library, lf.reduce, x.ravel(), lopsided)
    check(library, lf.reduce, x, lopsided, 0, where=values(x.shape, bool), initial=2)
    check(library, lf.reduce_segments, x.ravel(), [0, 0, 9, 99_999], lopsided, initial=2)


def test_errors_are_numpys(library):
    x = library.put(values((3, 4)))
    lf.min(x)
    with pytest.raises(np.exceptions.AxisError):
        lf.min(x, axis=2)
    with pytest.raises(ValueError, match="zero-size"):
        lf.min(library.put(values(0)))


@pytest.mark.parametrize("name", ["torch-cpu", "torch", "cupy", "numba"])
def test_views(name):
    library, x = load(name), values((300, 70))
    for view in (lambda a: a[1:, 3::2], lambda a: a[:, 5], lambda a: a[7]):
        assert_same_bits(library.get(lf.sum(view(library.put(x)))), lf.sum(view(x)))


def test_lazy_conjugation_and_negation(tensors):
    x = values(999, "complex64")
    lf.sum(tensors.put(x)), lf.max(tensors.put(x.real))
    assert_same_bits(tensors.get(lf.sum(tensors.put(x).conj())), lf.sum(x.conj()))
    negated = tensors.put(x).conj().imag
    assert negated.is_neg()
    assert_same_bits(tensors.get(lf.max(negated)), lf.max(-x.imag))


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_tensors_that_are_refused(tensors):
    from torch.fx.experimental.proxy_tensor import make_fx

    torch, x = tensors.module, tensors.put(values((3, 3)))
    lf.sum(x)
    for odd, advice in [
        (x.to_sparse().requires_grad_(), "to_dense"),
        (x.to_sparse(), "to_dense"),
        (x.to("meta"), "cpu"),
        (x.to(torch.float8_e4m3fn), "float"),
    ]:
        with pytest.raises(TypeError, match=advice):
            lf.sum(odd)
    with torch.no_grad():
        assert lf.sum(torch.nn.Parameter(x)) == lf.sum(x)
    # From PyTorch 2.16 on, only its own module has `trace`.
    with pytest.raises(TypeError, match="outside"):
        torch.jit._trace.trace(lambda t: lf.sum(t), x)
    assert torch.func.functionalize(lambda t: lf.sum(t))(x) == lf.sum(x)
    assert make_fx(lambda t: lf.sum(t))(x)(2 * x) == lf.sum(2 * x)


def test_a_tensors_out_may_overlap_it_and_is_not_half_written():
    tensors = load("torch-cpu")
    x = tensors.put(np.arange(6.0).reshape(2, 3).astype(BFLOAT16))
    assert lf.sum(x, 0, out=x[0]).tolist() == [3, 5, 7]
    out = tensors.put(np.full(2, 7))
    with pytest.raises(ValueError, match="All-NaN"):
        lf.nanargmax(tensors.put(np.array([[1.0], [np.nan]])), 1, out=out)
    assert out.tolist() == [7, 7]


def test_jax_without_64_bit_types_and_while_tracing():
    jax = load("jax-cpu").module
    with jax.enable_x64(False):
        assert lf.argmax(jax.numpy.arange(5.0)).dtype == "int32"
        assert jax.jit(lf.argmax)(jax.numpy.arange(5.0)).dtype == "int32"
        with pytest.raises(TypeError, match="outside jit"):
            jax.jit(lambda x: lf.Accumulator("sum").add(x))(jax.numpy.ones(3))
