"""One sequence over the ranks of an mpi4py communicator.

A rank with a bad argument may know neither the size of a state nor whether the operator is
order-free. So every call opens with the same all-reduce, of objects of any size, and a failure ends
it there. That one carries the states too if they are order-free.
"""

from __future__ import annotations

import functools
import math
import pickle
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._libraries import NUMPY
from ._slices import forest_of, results_of, seen_in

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
    # A communicator from an MPI session needs no MPI_Init. The two predefined ones do.
    is_predefined = comm in (mpi.COMM_WORLD, mpi.COMM_SELF)
    if mpi.Is_finalized() or (is_predefined and not mpi.Is_initialized()):
        raise RuntimeError("MPI is not initialised, or has been finalised")
    if comm == mpi.COMM_NULL:
        raise ValueError("comm is COMM_NULL")
    if comm.Is_inter():
        raise ValueError("comm is an intercommunicator, whose ranks have no one order")


def _in_session() -> bool:
    """Without MPI_Init, mpi4py's collectives of objects abort, since they use COMM_SELF."""
    return not sys.modules["mpi4py.MPI"].Is_initialized()


def _gathered(comm: Any, mine: Any) -> list[Any]:
    """Each rank's object, through the collectives of buffers."""
    sent, sizes = pickle.dumps(mine), np.empty(comm.Get_size(), np.int64)
    comm.Allgather(np.array([len(sent)], np.int64), sizes)
    received = np.empty(sizes.sum(), np.uint8)
    comm.Allgatherv(np.frombuffer(sent, np.uint8), (received, sizes.tolist()))
    return [pickle.loads(each.tobytes()) for each in np.split(received, sizes.cumsum()[:-1])]


def _allreduce(comm: Any, mine: Any, join: Callable[[Any, Any], Any]) -> Any:
    if _in_session():
        return functools.reduce(join, _gathered(comm, mine))
    return comm.allreduce(mine, op=join)


def _values_before(comm: Any, size: int) -> int:
    """The number of values on the earlier ranks."""
    if _in_session():
        return int(sum(_gathered(comm, size)[: comm.Get_rank()]))
    return comm.exscan(size) or 0


def shared(comm: Any, error: Exception) -> Exception:
    """`error`, once the other ranks of `comm`, if there is one, have been made to raise it too."""
    if comm is not None:
        _require_communicator(comm)
        kind = next((kind for kind in _KINDS if isinstance(error, kind)), RuntimeError)
        mine = _Failure(comm.Get_rank(), kind, str(error))
        _allreduce(comm, mine, lambda left, _: left if isinstance(left, _Failure) else mine)
    return error


class failing_together:
    """Around work that an exchange follows: `shared` for whatever it raises."""

    def __init__(self, comm: Any) -> None:
        self._comm = comm

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            shared(self._comm, error)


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

    whole: _Report | _Failure = _allreduce(comm, mine, join)
    if isinstance(whole, _Failure):
        raise whole.kind(f"rank {whole.rank}: {whole.text}")
    return whole


def _terms_of(call: _core.Call) -> dict[str, Any]:
    parts, function = call.prepared.parts, call.operation.function
    return {
        "lanefold's version": _core.__version__,
        "the operator": ", ".join(part.operator.description for part in parts),
        "the function": function and function.description,
        "the type of the values": call.prepared.cast.name,
        "the type of the result": ", ".join(part.result.name for part in parts),
        "the correction": repr(call.correction),
        "initial, in bytes,": [init and init.hex() for init in call.inits or [None] * len(parts)],
    }


def over_ranks(
    comm: Any, axis: object, keepdims: bool, check: Callable[[], _core.Call]
) -> list[Any]:
    """The results of the call that `check` gives, over all the ranks' arrays in rank order."""
    _require_communicator(comm)
    rank = comm.Get_rank()
    with failing_together(comm):
        call = check()
        if _core.result_shape(call.shape, axis, False):
            raise ValueError("with comm the whole array is reduced, so axis may keep no dimension")
        prepared, seen = call.prepared, seen_in(call)
        forests = prepared.forests
        is_out = call.make_results(_core.result_shape(call.shape, axis, keepdims))
        packet = forests.pack(rank, forest_of(call, 0)) if forests.is_one_state else None
    whole = _exchange(comm, forests, _Report(rank, _terms_of(call), seen, packet))
    if whole.packet is None:
        offset = _values_before(comm, math.prod(call.shape))
        with failing_together(comm):
            packet = forests.pack(rank, forest_of(call, offset))
        whole = _exchange(comm, forests, _Report(rank, {}, whole.seen, packet))

    assert whole.packet is not None
    forest = forests.unpack(whole.packet)
    found = results_of(
        prepared.cast, prepared.parts, forest, whole.seen, call.correction, call.inits
    )
    results = call.store_results([value for value, _ in found])
    for k, (_, masked) in enumerate(found):
        if masked and not is_out[k] and call.arrays[0].library is NUMPY:
            results[k] = np.ma.MaskedArray(results[k], True)[()]
    return results
