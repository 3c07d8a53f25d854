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

_USE_TORCH = "use PyTorch's own reduction"


def _fault_of(tensor: Any) -> tuple[str, str] | None:
    """What keeps a tensor from being read as it lies, and what to do instead."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return "needs a gradient", f"{_USE_TORCH}, or if none is wanted, call under torch.no_grad()"
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"is a {type(tensor).__name__}", _USE_TORCH
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "is inside a torch.func transform", "make the call outside it"
    native = torch._C
    if native._is_tracing() or native._get_dispatch_mode(native._TorchDispatchModeKey.PROXY):
        return "is being traced", "make the call outside the trace"
    if tensor._is_zerotensor():
        return "has no memory", "write x.clone()"
    if tensor.is_nested:
        return "is nested", "reduce each tensor of x.unbind()"
    if tensor.layout is not torch.strided:
        return "is sparse", "write x.to_dense()"
    if not (tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)):
        return "is on neither the CPU nor an NVIDIA GPU", "write x.cpu()"
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent", _USE_TORCH
    return None


class Torch(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        if fault := _fault_of(array):
            raise TypeError("lanefold does not reduce a tensor that {}; {}".format(*fault))
        element, device = _types.of_dtype(array.dtype), array.get_device()
        if stream is None:
            stream = 0 if device == CPU else torch._C._cuda_getCurrentRawStream(device)
        memory = array.data_ptr(), array.shape, array.stride(), element.size
        available = array.untyped_storage().nbytes() - array.storage_offset() * element.size
        _core.check_memory((*memory, available))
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
        # Each query of a tensor costs 1% of a small call, so these ask no more than they must.
        device, size, may_conjugate = like.device, like.type.size, like.type.kind == "c"
        run: Any = program.run
        dual, native = torch.autograd.forward_ad, torch._C
        is_tracing, count_modes = native._is_tracing, native._len_torch_dispatch_stack
        dtype, new_empty = result.owner.dtype, result.owner.new_empty(()).new_empty
        # The allocator of PyTorch's own generated code takes a third of the time of `torch.empty`.
        allocate = getattr(native._dynamo.guards, f"_empty_strided_{like.owner.device.type}")

        def call(x: Any, axis: Any, keepdims: bool, correction: float) -> Any:
            if x.requires_grad or dual._current_level >= 0 or is_tracing() or count_modes():
                return None
            if x.is_neg() or (may_conjugate and x.is_conj()):
                return None
            if not (x.is_cpu if device == CPU else x.is_cuda and x.get_device() == device):
                return None
            try:
                available = x.untyped_storage().nbytes() - x.storage_offset() * size
                memory = x.data_ptr(), (shape := x.shape), x.stride(), size, available
            except RuntimeError:  # It is sparse, nested or inside a transform.
                return None
            if not shape or 0 in shape or not memory[0]:
                return None
            if (
                axis is None
                and not keepdims
                and (device == CPU or device == native._cuda_getDevice())
            ):
                out = allocate((), (), dtype)
            else:
                out = new_empty(_core.result_shape(shape, axis, keepdims))
            if device == CPU:
                run(memory, None, axis, None, correction, None, (out.data_ptr(),))
            else:
                stream = native._cuda_getCurrentRawStream(device)
                run(memory, None, axis, None, correction, None, (out.data_ptr(),), stream)
            return out

        return call


LIBRARY = Torch()
