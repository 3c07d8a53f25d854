"""Damaged input is refused, and a refusal's advice is safe to follow."""

import lanefold as lf
import libraries
import numpy as np
import pytest


@pytest.mark.parametrize("name", ["torch-cpu", "torch"])
@pytest.mark.parametrize("size", [0, 4 * 4095])
def test_a_tensor_whose_storage_has_shrunk(name, size):
    library = libraries.load(name)
    good = library.put(np.ones((1, 4000), "float32"))
    lf.sum(good)  # Later calls find their program ready.
    whole = library.put(np.ones(4096, "float32"))
    bad = whole[96:]
    whole.untyped_storage().resize_(size)
    for call in (
        lambda: lf.sum(bad),
        lambda: lf.sum(whole),
        lambda: lf.sum(bad, initial=1),
        lambda: lf.sum(good, 0, out=bad),
        lambda: lf.Accumulator("sum").add(bad),
    ):
        with pytest.raises(ValueError, match="storage"):
            call()


def state_of(op=("sum", "var")):
    total = lf.Accumulator(op)
    total.add([1.0, 2.0, 3.0])
    return total.__getstate__()


def damaged_states():
    state = state_of()
    yield None
    for field, value in state.items():
        yield {name: each for name, each in state.items() if name != field}
        for wrong in ("?", -1, 0.5):
            yield state | {field: wrong}
        if isinstance(value, tuple):
            yield state | {field: value[:-1]}
            yield state | {field: (*value, value[-1])}
    states = state["forest"][2]
    for forest in [(0, 3, states[:-1]), (0, 4, states), (3, 0, states), (0, 2**70, states)]:
        yield state | {"forest": forest}
    yield state | {"types": None}
    yield state | {"types": ("float64", "int8", "float64")}


def test_a_damaged_pickle():
    for state in damaged_states():
        with pytest.raises(ValueError, match="damaged"):
            object.__new__(lf.Accumulator).__setstate__(state)
    with pytest.raises(ValueError, match="later lanefold"):
        object.__new__(lf.Accumulator).__setstate__(state_of() | {"format": 1000})


def refusal_of(call):
    with pytest.raises((TypeError, ValueError)) as raised:
        call()
    return str(raised.value)


@pytest.mark.parametrize("dtype", ["datetime64[D]", ">m8[s]"])
def test_the_advice_for_times_leaves_out_nat(dtype):
    x = np.array([5, "NaT", 3], dtype[dtype.startswith(">") :]).astype(dtype)
    advice = refusal_of(lambda: lf.Accumulator("min").add(x)).partition("write ")[2]
    assert lf.min(eval(advice, {"numpy": np, "x": x})) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: lf.sum([2**70 + 1]),
        lambda: lf.sum(np.array([1, None])),
        lambda: lf.sum(np.ones(2, [("a", "f4")])),
        lambda: lf.sum([1], dtype=object),
        lambda: lf.logsumexp([1j]),
        lambda: lf.reduce_segments([1, 2], np.array([0, 2], object), "sum"),
        lambda: lf.reduce_segments([1, 2], np.ma.array([0, 1, 2], mask=[0, 1, 0]), "sum"),
        lambda: lf.sum([1], out=np.ma.zeros(())),
        lambda: lf.sum([1], out=np.zeros((), "m8[s]")),
        lambda: lf.sum(np.eye(2), 0, out=np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (0,))),
    ],
)
def test_no_conversion_is_advised_where_none_keeps_the_answer(call):
    assert ";" not in refusal_of(call)


def test_the_advice_for_a_masked_where_keeps_its_mask():
    where = np.ma.array([True, True], mask=[0, 1])
    advice = refusal_of(lambda: lf.sum([1, 2], where=where)).partition("write ")[2]
    assert lf.sum([1, 2], where=eval(advice)) == 1


@pytest.mark.parametrize(
    ("package", "advice"),
    [("pyarrow.lib", "drop_null()"), ("polars.series", "drop_nulls()"), ("other", "only if")],
)
def test_the_advice_for_a_column_minds_its_nulls(package, advice):
    assert advice in refusal_of(lambda: lf.sum(type("Column", (), {"__module__": package})()))


@pytest.mark.filterwarnings("ignore")
def test_the_advice_for_tensors_drops_nothing():
    torch = libraries.load("torch-cpu").module
    learned = torch.ones(2, requires_grad=True)
    assert "detach" not in refusal_of(lambda: lf.Accumulator("sum").add(learned))
    assert "complex64" in refusal_of(lambda: lf.sum(torch.zeros(2, dtype=torch.complex32)))
    lazy = torch.zeros((), dtype=torch.complex64).conj()
    assert "resolve" not in refusal_of(lambda: lf.sum(torch.ones(2), out=lazy))
