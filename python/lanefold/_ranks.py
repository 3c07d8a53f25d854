"""One sequence over the ranks of an mpi4py communicator.

A rank with a bad argument may know neither the size of a state nor whether the operator is
order-free. So every call opens with the same all-reduce, of objects of any size, and a failure ends
it there. That one carries the states too if they are order-free.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._slices import Slice, results_of

if TYPE_CHECKING:
    from ._call import Reduction

#: The other ranks raise the first of these that fits, or else RuntimeError.
_KINDS = (TypeError, ValueError, OverflowError, MemoryError, ImportError)


class _Failure(NamedTuple):
    rank: int
    kind: type[Exception]
    text: str


class _Report(NamedTuple):
    """Of neighbouring ranks, from `rank` on."""

    rank: int
    #: What they must agree on.
    terms: dict[str, Any]
    seen: int
    packet: bytes | None


def _require_communicator(comm: Any) -> None:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise RuntimeError("MPI is not initialised, or has been finalised")
    if comm == mpi.COMM_NULL:
        raise ValueError("comm is COMM_NULL")
    if comm.Is_inter():
        raise ValueError("comm is an intercommunicator, whose ranks have no one order")


def shared(comm: Any, error: Exception) -> Exception:
    """`error`, once the other ranks of `comm`, if there is one, have been made to raise it too."""
    if comm is not None:
        _require_communicator(comm)
        kind = next((kind for kind in _KINDS if isinstance(error, kind)), RuntimeError)
        mine = _Failure(comm.Get_rank(), kind, str(error))
        comm.allreduce(mine, op=lambda left, _: left if isinstance(left, _Failure) else mine)
    return error


@contextmanager
def _failing_together(comm: Any) -> Iterator[None]:
    """Work that an exchange follows."""
    try:
        yield
    except Exception as error:
        shared(comm, error)
        raise


def _exchange(comm: Any, forests: _core.Forests, mine: _Report) -> _Report:
    def join(left: _Report | _Failure, right: _Report | _Failure) -> _Report | _Failure:
        if isinstance(left, _Failure):
            return left
        if isinstance(right, _Failure):
            return right
        for name, value in right.terms.items():
            if value != left.terms[name]:
                text = f"{name} is {value}, and on rank {left.rank} it is {left.terms[name]}"
                return _Failure(right.rank, TypeError if "type" in name else ValueError, text)
        packet = left.packet and right.packet and forests.join(left.packet, right.packet)
        return left._replace(seen=left.seen | right.seen, packet=packet)

    whole: _Report | _Failure = comm.allreduce(mine, op=join)
    if isinstance(whole, _Failure):
        raise whole.kind(f"rank {whole.rank}: {whole.text}")
    return whole


def _terms_of(call: Reduction) -> dict[str, Any]:
    return {
        "the operator": ", ".join(operator.name for operator in call.operators),
        "the type of the values": call.cast.name,
        "the type of the result": ", ".join(part.result.name for part in call.parts),
        "the correction": repr(call.correction),
        "initial, in bytes,": call.init and call.init.hex(),
    }


def over_ranks(comm: Any, axis: Any, keepdims: Any, check: Callable[[], Reduction]) -> list[Any]:
    """The results of the call that `check` gives, over all the ranks' arrays in rank order."""
    _require_communicator(comm)
    rank = comm.Get_rank()
    with _failing_together(comm):
        call = check()
        if _core.result_shape(call.x.shape, axis, False):
            raise ValueError("with comm the whole array is reduced, so axis may keep no dimension")
        parts = tuple(call.parts)
        piece = Slice(call, parts)
        forests = piece.forests
        used = [array for array in (call.x, piece.mask) if array]
        shape = _core.result_shape(call.x.shape, axis, bool(keepdims))
        with call.scope:
            targets = call.outputs.targets(parts, shape, used)
        packet = forests.pack(rank, piece.forest(0)) if forests.is_one_state else None
    whole = _exchange(comm, forests, _Report(rank, _terms_of(call), piece.seen, packet))
    if whole.packet is None:
        offset = comm.exscan(piece.size) or 0
        with _failing_together(comm):
            packet = forests.pack(rank, piece.forest(offset))
        whole = _exchange(comm, forests, _Report(rank, {}, whole.seen, packet))

    assert whole.packet is not None
    forest = forests.unpack(whole.packet)
    results = results_of(call.cast, parts, forest, whole.seen, call.correction, call.init)
    for target, (value, masked) in zip(targets, results, strict=True):
        _core.store(target.memory, value, target.device, call.x.stream)
        if masked:
            target.hidden = np.ones(target.shape, bool)
    return call.outputs.deliver(targets, used)
