"""`lanefold.numba` has the behaviour of `numba.cuda.Reduce`."""

import lanefold as lf
import numpy as np
import pytest
from lanefold._core import has_gpu
from lanefold.numba import Reduce, reduce
from reference import assert_same_bits
from samples import values

pytest.importorskip("numba")
needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


@reduce
def total(a, b):
    return a + b


@pytest.fixture
def cuda():
    return pytest.importorskip("numba.cuda")


@pytest.fixture(params=["host", pytest.param("device", marks=needs_gpu)])
def place(request):
    return np.asarray if request.param == "host" else request.getfixturevalue("cuda").to_device


@pytest.mark.parametrize(
    "size", [1, 2, 15, 16, 17, 127, 129, 1025, 1536, 34_567, 2**20, 1_049_600, 1_049_728]
)
def test_sums(place, size):
    assert_same_bits(total(place(np.arange(1.0, size + 1))), size * (size + 1) / 2)
    x = values(size)
    assert_same_bits(total(place(x)), lf.sum(x))


def test_empty_input_gives_init(place):
    assert_same_bits(total(place(np.zeros(0))), 0.0)
    assert_same_bits(total(place(np.zeros(0, "float32")), init=5), np.float32(5))


def test_a_product(place):
    product = Reduce(lambda a, b: a * b)
    assert product(place(np.arange(1.0, 11)), init=1) == 3_628_800
    assert product(place(np.arange(1.0, 11))) == 0


def test_max(place):
    assert Reduce(lambda a, b: max(a, b))(place(np.arange(3717.0) + 1)) == 3717
    assert Reduce(max)(place(-np.ones(5))) == 0


def test_init_counts_once_over_many_blocks(place):
    assert total(place(np.arange(1.0, 10**6 + 1)), init=100) == 500_000_500_100


def test_nothing_is_promoted(place):
    assert_same_bits(total(place(np.full(4, 100, "int8")), init=1.9), np.int8(-111))


def test_size_is_a_slice(place):
    x = place(np.arange(1.0, 11))
    assert [total(x, size=size) for size in (3, 0, 99, -1)] == [6, 0, 55, 45]


def test_only_one_dimension(place):
    with pytest.raises(TypeError, match="1D"):
        total(place(np.ones((2, 2))))


def test_host_input_in_other_forms():
    assert total(np.arange(10.0).astype(">f8")[::-2]) == 25
    assert total([1.0, 2.0]) == 3


def test_res_is_a_device_array():
    with pytest.raises(TypeError, match="device array"):
        total(np.ones(3), res=np.zeros(1))


@needs_gpu
def test_res_and_stream(place, cuda):
    stream, res = cuda.stream(), cuda.to_device(np.full(2, 7.0))
    x = place(np.arange(1.0, 100_001))
    assert total(x, res=res, stream=stream, init=1) is None
    stream.synchronize()
    assert res.copy_to_host().tolist() == [5_000_050_001, 7]
    assert total(x, size=0, res=res, init=3) is None
    assert res.copy_to_host().tolist() == [3, 7]
    assert total(x, size=4, stream=stream) == 10


def test_device_functions(place, cuda):
    @cuda.jit(device=True)
    def larger(a, b):
        return a if abs(a) > abs(b) else b

    x = place(np.array([1.0, -5, 3]))
    assert Reduce(larger)(x) == Reduce(lambda a, b: larger(a, b))(x, stream=None) == -5


@needs_gpu
def test_foreign_arrays(cuda):
    class Foreign:
        def __init__(self, array):
            self.array = array
            self.__cuda_array_interface__ = array.__cuda_array_interface__

    assert total(Foreign(cuda.to_device(np.array([1.0, -5, 3]))), size=2) == -4
