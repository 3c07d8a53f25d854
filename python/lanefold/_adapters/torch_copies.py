"""How PyTorch's gradients copy a result's cotangent to its values, and the keys that they go by."""

from __future__ import annotations

import ctypes
import math
import mmap
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .._keys import KeyIndex
from .._libraries.torch import are_eager
from .._request import Request, perform
from .cuts import Copies, keys_of_index, sum_to_shape

#: A GPU's `index_select` gives a block to each row of whole 16-byte words, however short it is.
_WORD = torch.complex128
_MOST_INDEXED_WORDS = 32
#: As in NumPy, arrays of at least so many bytes ask Linux for huge pages.
_LEAST_FOR_HUGE_PAGES = 4 << 20
_madvise = ctypes.CDLL(None).madvise if hasattr(mmap, "MADV_HUGEPAGE") else None

#: By the tensor of a KeyIndex's places, and then by stream: the keys that it sorted.
_keys_by_places: Any = WeakIdKeyDictionary()  # type: ignore[no-untyped-call, unused-ignore]


def tensors_of(index: KeyIndex) -> tuple[Any, Any]:
    """Its offsets and places. Every eager call gets the same two, which `keys_behind` knows."""
    is_eager = are_eager() and not torch.is_inference_mode_enabled()
    if is_eager and index._tensors is not None:
        return index._tensors
    tensors = torch.as_tensor(index._offsets.owner), torch.as_tensor(index._places.owner)
    if is_eager:
        index._tensors = tensors
    return tensors


def keys_behind(offsets: Any, places: Any) -> Any:
    """The keys that an index sorted. They are found once, and kept as long as the index is."""
    # What a CUDA graph captures is not computed until the graph is replayed.
    is_eager = are_eager(offsets, places) and not torch.is_inference_mode_enabled()
    if not is_eager or (places.is_cuda and torch.cuda.is_current_stream_capturing()):
        return keys_of_index(torch, offsets, places)
    by_stream = _keys_by_places.setdefault(places, {})
    stream = torch.cuda.current_stream(places.device).cuda_stream if places.is_cuda else None
    if stream not in by_stream:
        by_stream[stream] = keys_of_index(torch, offsets, places)
    return by_stream[stream]


def _take_words(values: Any, indices: Any, words: int) -> Any:
    """Rows of so many words, with a thread for each word."""
    aligned = values.flatten(1).clone(memory_format=torch.contiguous_format).view(_WORD)
    taken = aligned[indices[:, None], torch.arange(words, device=values.device)]
    return taken.contiguous().view(values.dtype).view(len(indices), *values.shape[1:])


def _final_take(values: Any, indices: Any, axis: int) -> Any:
    """`index_select`, which on a CPU would spend most of its time in faults of small pages."""
    if values.is_cuda and axis == 0 and are_eager(values, indices):
        words, rest = divmod(math.prod(values.shape[1:]) * values.itemsize, _WORD.itemsize)
        if 0 < words <= _MOST_INDEXED_WORDS and rest == 0 and len(values) <= len(indices):
            return _take_words(values, indices, words)
    if _madvise is None or not (are_eager(values, indices) and values.is_cpu):
        return values.index_select(axis, indices)
    taken = values.new_empty((*values.shape[:axis], len(indices), *values.shape[axis + 1 :]))
    if taken.nbytes >= _LEAST_FOR_HUGE_PAGES:
        skipped = -taken.data_ptr() % mmap.PAGESIZE
        start, size = taken.data_ptr() + skipped, taken.nbytes - skipped
        _madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
    return torch.index_select(values, axis, indices, out=taken)


class _Take(torch.autograd.Function):  # type: ignore[misc]
    """`index_select`, whose own gradient would add with atomics."""

    generate_vmap_rule = True

    @staticmethod
    def forward(values: Any, indices: Any, axis: int) -> Any:
        return values.index_select(axis, indices)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        values, indices, ctx.axis = inputs
        ctx.size = values.shape[ctx.axis]
        ctx.save_for_backward(indices)

    @staticmethod
    def backward(ctx: Any, cotangent: Any) -> Any:
        (keys,) = ctx.saved_tensors
        request = Request("keys", "sum", (cotangent,), ctx.axis, integers=keys, size=ctx.size)
        return perform(request), None, None


class _Broadcast(torch.autograd.Function):  # type: ignore[misc]
    """`expand`, whose own gradient would add in PyTorch's order."""

    generate_vmap_rule = True

    @staticmethod
    def forward(values: Any, shape: Any) -> Any:
        return values.expand(list(shape))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.shape = inputs[0].shape

    @staticmethod
    def backward(ctx: Any, cotangent: Any) -> Any:
        return sum_to_shape(cotangent, ctx.shape), None


def _broadcast(values: Any, shape: Any) -> Any:
    return values if values.shape == shape else _Broadcast.apply(values, shape)


DIFFERENTIABLE_COPIES = Copies(_Take.apply, _broadcast)
FINAL_COPIES = Copies(_final_take, _Broadcast.forward)
