"""PyTorch tensors, on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import torch
from numpy.typing import NDArray

from .. import _core, _types
from .._operators import Shortcut
from .._programs import Form
from .._types import INT64, UINT64, Type
from .base import CPU, PLAIN, Array, Library


def _fault_of(tensor: Any) -> tuple[str, str] | None:
    """What keeps a tensor from being read as it lies, and what to write instead."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return "needs a gradient", "x.detach()"
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"is a {type(tensor).__name__}", "a plain tensor"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "is inside a torch.func transform", "the call outside it"
    if tensor.is_nested:
        return "is nested", "lf.reduce_segments(x.values(), x.offsets(), op)"
    if tensor.layout is not torch.strided:
        return "is sparse", "x.to_dense()"
    if not (tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)):
        return "is on neither the CPU nor an NVIDIA GPU", "x.cpu()"
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent", "x.detach()"
    return None


class Torch(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        if fault := _fault_of(array):
            raise TypeError("lanefold does not reduce a tensor that {}; write {}".format(*fault))
        element, device = _types.of_dtype(array.dtype), array.get_device()
        if stream is None:
            stream = 0 if device == CPU else torch._C._cuda_getCurrentRawStream(device)
        memory = array.data_ptr(), array.shape, array.stride(), element.size
        form = Form(negated=array.is_neg(), conjugated=array.is_conj())
        return Array(self, array, memory, tuple(array.shape), element, device, stream, form)

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        tensor = torch.empty(shape, dtype=getattr(torch, element.name), device=like.owner.device)
        memory = tensor.data_ptr(), shape, None, element.size
        return Array(self, tensor, memory, shape, element, like.device, like.stream)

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

    def shortcut(
        self, like: Array, program: _core.CpuProgram | _core.GpuProgram, result: Array
    ) -> Shortcut | None:
        if like.form != PLAIN or type(like.owner) is not torch.Tensor:
            return None
        device, size, strided = like.device, like.type.size, torch.strided
        run: Any = program.run
        result_shape, dual = _core.result_shape, torch.autograd.forward_ad
        current_stream = None if device == CPU else torch._C._cuda_getCurrentRawStream
        is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor
        # Copying the options of a tensor is quicker than parsing them.
        scalar = result.owner.new_empty(())
        empty_like, new_empty = torch.empty_like, scalar.new_empty

        def call(x: Any, axis: Any, keepdims: bool, correction: float) -> Any:
            if x.requires_grad or x.is_conj() or x.is_neg() or dual._current_level >= 0:
                return None
            if x.layout is not strided or x.is_nested or is_wrapped(x):
                return None
            if not (x.is_cpu if device == CPU else x.is_cuda and x.get_device() == device):
                return None
            shape = x.shape
            if not shape or 0 in shape:
                return None
            if axis is None and not keepdims:
                out = empty_like(scalar)
            else:
                out = new_empty(result_shape(shape, axis, keepdims))
            memory, outputs = (x.data_ptr(), shape, x.stride(), size), (out.data_ptr(),)
            if current_stream is None:
                run(memory, None, axis, None, correction, None, outputs)
            else:
                run(memory, None, axis, None, correction, None, outputs, current_stream(device))
            return out

        return call


LIBRARY = Torch()
