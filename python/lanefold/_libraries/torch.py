"""PyTorch tensors, on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import torch
from numpy.typing import NDArray
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from .. import _types
from .._needs_adapter import needs_adapter
from .._types import INT64, PLAIN, UINT64, Form, Type
from .base import CPU, Array, EagerLibrary

_USE_TORCH = "use PyTorch's own reduction"
#: A tensor's `type_rules`: its sums are signed.
_SIGNED_SUMS = 1

_native, _forward_ad = torch._C, torch.autograd.forward_ad
#: The allocators of PyTorch's own generated code take a third of the time of `torch.empty`.
_guards = _native._dynamo.guards
_is_transformed = _native._functorch.is_functorch_wrapped_tensor
_IS_CUDA = torch.version.hip is None

#: The faults that `_adapters/torch.py` serves. Their advice is for the calls that have no adapter.
_NEEDS_GRADIENT = (
    "needs a gradient",
    f"{_USE_TORCH}, or if none is wanted, call under torch.no_grad()",
)
_TRANSFORMED = "is inside a torch.func transform", "make the call outside it"
_TRACED = "is being traced", "make the call outside the trace"
#: The subclasses that stand for a tensor in a trace.
STAND_INS = FakeTensor, FunctionalTensor


def is_recording() -> bool:
    """Whether `make_fx` is making a graph of the operators that are called."""
    return _native._get_dispatch_mode(_native._TorchDispatchModeKey.PROXY) is not None


def are_eager(*tensors: Any) -> bool:
    """Whether operators on these tensors just run: no trace, transform or mode sees them."""
    if torch.compiler.is_compiling() or _native._len_torch_dispatch_stack():
        return False
    if _forward_ad._current_level >= 0:
        return False
    functorch = _native._functorch
    return functorch.peek_interpreter_stack() is None and not any(
        type(each) is not torch.Tensor or functorch.is_legacy_batchedtensor(each)
        for each in tensors
    )


def _fault_of(tensor: Any) -> tuple[str, str] | None:
    """What keeps a tensor from being read as it lies, and what to do instead.

    Each query of a tensor costs 1% of a small call, so the dearer ones follow a cheaper test.
    """
    if tensor.requires_grad and torch.is_grad_enabled():
        return _NEEDS_GRADIENT
    kind = type(tensor)
    if kind is not torch.Tensor and kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return _TRACED if kind in STAND_INS else (f"is a {kind.__name__}", _USE_TORCH)
    if _is_transformed(tensor):
        return _TRANSFORMED
    if _native._is_tracing():
        return "is in torch.jit.trace", "use torch.export, or make the call outside the trace"
    if _native._len_torch_dispatch_stack() and is_recording():
        return _TRACED
    if tensor._is_zerotensor():
        return "has no memory", "write x.clone()"
    if tensor.is_nested:
        return "is nested", "reduce each tensor of x.unbind()"
    if tensor.layout is not torch.strided:
        return "is sparse", "write x.to_dense()"
    if not ((tensor.is_cuda and _IS_CUDA) or tensor.is_cpu):
        return "is on neither the CPU nor an NVIDIA GPU", "write x.cpu()"
    if _forward_ad._current_level >= 0 and _forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent", _USE_TORCH
    return None


@lru_cache(maxsize=256)
def _row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The strides that `torch.empty` gives."""
    return tuple(math.prod(filter(None, shape[k + 1 :])) for k in range(len(shape)))


class Torch(EagerLibrary):
    def describe(self, array: Any, stream: int | None) -> Array:
        if fault := _fault_of(array):
            refusal = "lanefold does not reduce a tensor that {}; {}".format(*fault)
            is_served = fault in (_NEEDS_GRADIENT, _TRANSFORMED, _TRACED)
            raise needs_adapter("torch", refusal) if is_served else TypeError(refusal)
        element, device, shape = _types.of_dtype(array.dtype), array.get_device(), array.shape
        if stream is None:
            stream = 0 if device == CPU else _native._cuda_getCurrentRawStream(device)
        available = array.untyped_storage().nbytes() - array.storage_offset() * element.size
        memory = array.data_ptr(), shape, array.stride(), element.size, available
        negated, conjugated = array.is_neg(), element.kind == "c" and array.is_conj()
        form = Form(False, negated, conjugated) if negated or conjugated else PLAIN
        return Array(self, array, memory, shape, element, device, stream, form, _SIGNED_SUMS)

    def require_constant(self, scalar: Any, name: str) -> None:
        if fault := _fault_of(scalar):
            raise TypeError(f"{name} must be a number, not a tensor that {fault[0]}")

    def allocate(self, like: Array, shape: tuple[int, ...], element: Type) -> tuple[Any, int]:
        dtype, device = getattr(torch, element.name), like.device
        if device == CPU:
            tensor = _guards._empty_strided_cpu(shape, _row_major(shape), dtype)
        elif device == _native._cuda_getDevice():
            tensor = _guards._empty_strided_cuda(shape, _row_major(shape), dtype)
        else:
            tensor = torch.empty(shape, dtype=dtype, device=like.owner.device)
        return tensor, tensor.data_ptr()

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        pinned = torch.tensor(host, device="cpu").pin_memory()
        return self.describe(pinned.to(like.owner.device, non_blocking=True), like.stream)

    def on_stream(self, like: Array) -> AbstractContextManager[Any]:
        stream = torch.cuda.default_stream(like.device)
        if like.stream > 1:
            stream = torch.cuda.ExternalStream(like.stream, like.device)
        return torch.cuda.stream(stream)  # type: ignore[no-any-return, unused-ignore]

    def result_type(self, natural: Type, widened: bool) -> Type:
        return INT64 if widened and natural is UINT64 else natural

    def wrote(self, out: Array) -> None:
        torch.autograd.graph.increment_version(out.owner)


LIBRARY = Torch()
