"""The array libraries, as tests move values in and out of them."""

from contextlib import contextmanager

import numpy as np
import pytest
from lanefold._core import has_gpu
from reference import BFLOAT16


class Numpy:
    put = get = staticmethod(np.asarray)


class Torch:
    def __init__(self, device):
        self.module, self.device = pytest.importorskip("torch"), device

    def put(self, x):
        torch = self.module
        if x.dtype == BFLOAT16:
            return self.put(x.view("int16")).view(torch.bfloat16)
        return torch.tensor(x, device=self.device)

    def get(self, x):
        assert x.device.type == self.device
        if x.dtype == self.module.bfloat16:
            return self.get(x.view(self.module.int16)).view(BFLOAT16)
        return x.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.Stream()

    def using(self, stream):
        return self.module.cuda.stream(stream)


class Jax:
    def __init__(self, platform):
        self.module = pytest.importorskip("jax")
        self.module.config.update("jax_enable_x64", True)
        self.device = self.module.devices(platform)[0]

    def put(self, x):
        return self.module.device_put(x, self.device)

    def get(self, x):
        assert x.devices() == {self.device}
        return np.asarray(x)

    def new_stream(self):
        return pytest.importorskip("cupy").cuda.Stream(non_blocking=True)


class Cupy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")

    def put(self, x):
        return self.module.asarray(x)

    def get(self, x):
        return x.get()

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    @contextmanager
    def using(self, stream):
        with stream:
            yield


class Numba:
    def __init__(self):
        self.module = pytest.importorskip("numba.cuda")

    def put(self, x):
        if x.dtype == BFLOAT16:  # Numba copies only types that have a buffer format.
            return self.put(x.view("int16")).view(BFLOAT16)
        return self.module.to_device(x)

    def get(self, x):
        if x.dtype == BFLOAT16:
            bits = self.module.from_cuda_array_interface(
                x.__cuda_array_interface__ | {"typestr": "<i2"}, x
            )
            return self.get(bits).view(BFLOAT16)
        host = x.copy_to_host()
        self.module.synchronize()
        return host

    def new_stream(self):
        return self.module.stream()


ON_CPU = {"torch-cpu": lambda: Torch("cpu"), "jax-cpu": lambda: Jax("cpu")}
ON_GPU = {"torch": lambda: Torch("cuda"), "cupy": Cupy, "jax": lambda: Jax("gpu"), "numba": Numba}


def load(name):
    if name in ON_GPU and not has_gpu():
        pytest.skip("there is no GPU")
    return ({"numpy": Numpy} | ON_CPU | ON_GPU)[name]()
