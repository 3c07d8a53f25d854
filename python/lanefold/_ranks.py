"""One array over the ranks of a communicator.

A rank with a bad argument may know neither the size of a state nor whether the operator is
order-free. So every call opens with the same all-reduce, of objects of any size, and a failure ends
it there. That one carries the states too if they are order-free, and of one output.
"""

from __future__ import annotations

import functools
import itertools
import math
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._axes_slices import AxesSlices, Keys, Masking, masking_of
from ._communicators import Communicator, Gathering, communicator_of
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
    masking: Masking = Masking()
    #: For one output.
    packet: bytes | None = None
    #: For many: each rank's number of rows, and the greatest count of keys.
    rows: tuple[int, ...] = ()
    key_count: int = 0


def _failure_of(ranks: Communicator, error: Exception) -> _Failure:
    kind = next((kind for kind in _KINDS if isinstance(error, kind)), RuntimeError)
    return _Failure(ranks.rank, kind, str(error))


def shared(comm: Any, error: Exception) -> Exception:
    """`error`, once the other ranks of `comm`, if there is one, have been made to raise it too."""
    if comm is not None:
        ranks = communicator_of(comm)
        mine = _failure_of(ranks, error)
        ranks.allreduce(mine, lambda left, _: left if isinstance(left, _Failure) else mine)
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


def _joined(
    forests: _core.Forests, left: _Report | _Failure, right: _Report | _Failure
) -> _Report | _Failure:
    if isinstance(left, _Failure):
        return left
    if isinstance(right, _Failure):
        return right
    for name, value in right.terms.items():
        if value != left.terms[name]:
            text = f"{name} is {value}, and on rank {left.rank} it is {left.terms[name]}"
            return _Failure(right.rank, TypeError if "type" in name else ValueError, text)
    return left._replace(
        masking=left.masking | right.masking,
        packet=left.packet and right.packet and forests.join(left.packet, right.packet),
        rows=left.rows + right.rows,
        key_count=max(left.key_count, right.key_count),
    )


def _unless_failed(whole: _Report | _Failure) -> _Report:
    if isinstance(whole, _Failure):
        raise whole.kind(f"rank {whole.rank}: {whole.text}")
    return whole


def _exchange(ranks: Communicator, call: _core.Call, mine: _Report) -> _Report:
    return _unless_failed(ranks.allreduce(mine, functools.partial(_joined, call.prepared.forests)))


def _terms_of(call: _core.Call, cut: str) -> dict[str, Any]:
    parts, function = call.prepared.parts, call.operation.function
    return {
        "lanefold's version": _core.__version__,
        "the operator": ", ".join(part.operator.description for part in parts),
        "the function": function and function.description,
        "the type of the values": call.prepared.cast.name,
        "the type of the result": ", ".join(part.result.name for part in parts),
        "the reduction": cut,
        "the correction": repr(call.correction),
        "initial, in bytes,": [init and init.hex() for init in call.inits or [None] * len(parts)],
    }


def over_ranks(
    comm: Any, axis: object, keepdims: bool, check: Callable[[], _core.Call]
) -> list[Any]:
    """The results of the call that `check` gives, over all the ranks' arrays in rank order."""
    ranks = communicator_of(comm)
    with failing_together(comm):
        call = check()
        is_out = call.make_results(_core.result_shape(call.shape, axis, keepdims))
        has_many = bool(_core.result_shape(call.shape, axis, False))
        if has_many:
            axes = tuple(sorted(_core.axes_of(axis, len(call.shape))))
            mine = _report_of_many(ranks, call, axes, Keys(), "")
        else:
            mine = _report_of_one(ranks, call)
    whole = _exchange(ranks, call, mine)
    if has_many:
        slices = _joined_slices(comm, call, axes, Keys(), whole)
        return slices.results_of(call, not any(is_out) and call.arrays[0].library is NUMPY)
    if whole.packet is None:
        offset = ranks.values_before(math.prod(call.shape))
        with failing_together(comm):
            mine = _placed_report(ranks, call, whole, offset)
        whole = _exchange(ranks, call, mine)
    return _results_of_one(call, whole, is_out)


def _report_of_one(ranks: Communicator, call: _core.Call, manner: str = "") -> _Report:
    forests, terms = call.prepared.forests, _terms_of(call, f"of the whole array{manner}")
    packet = forests.pack(ranks.rank, forest_of(call, 0)) if forests.is_one_state else None
    return _Report(ranks.rank, terms, Masking(seen_in(call)), packet)


def _placed_report(ranks: Communicator, call: _core.Call, whole: _Report, offset: int) -> _Report:
    """The second report, for an operator whose forest depends on where the values lie."""
    packet = call.prepared.forests.pack(ranks.rank, forest_of(call, offset))
    return _Report(ranks.rank, {}, whole.masking, packet)


def _results_of_one(call: _core.Call, whole: _Report, is_out: list[bool]) -> list[Any]:
    assert whole.packet is not None
    prepared, forest = call.prepared, call.prepared.forests.unpack(whole.packet)
    found = results_of(
        prepared.cast, prepared.parts, forest, whole.masking.seen, call.correction, call.inits
    )
    results = call.store_results([value for value, _ in found])
    for k, (_, masked) in enumerate(found):
        if masked and not is_out[k] and call.arrays[0].library is NUMPY:
            results[k] = np.ma.MaskedArray(results[k], True)[()]
    return results


def _report_of_many(
    ranks: Communicator, call: _core.Call, axes: tuple[int, ...], keys: Keys, of_keys: str
) -> _Report:
    if not axes:
        raise ValueError("axis is empty, and the ranks' arrays are joined along a reduced axis")
    shape = ", ".join("any" if k == axes[0] else str(n) for k, n in enumerate(call.shape))
    terms = _terms_of(call, f"{of_keys}along axes {axes} of shape ({shape})")
    masking = masking_of(call, axes, keys)
    return _Report(ranks.rank, terms, masking, None, (call.shape[axes[0]],), keys.results)


def _joined_slices(
    comm: Any, call: _core.Call, axes: tuple[int, ...], keys: Keys, whole: _Report
) -> AxesSlices:
    """The roots of all the ranks' outputs."""
    ranks, bounds = communicator_of(comm), [0, *itertools.accumulate(whole.rows)]
    with failing_together(comm):
        slices = AxesSlices(call.prepared.cast, call.prepared.parts, axes, bounds[ranks.rank])
        slices.add(call, keys)
    _exchange(ranks, call, _Report(ranks.rank, {}))
    slices.forests.join_ranks(slices.host, ranks, bounds)
    slices.masking = whole.masking
    return slices


def by_key_over_ranks(
    comm: Any, check: Callable[[], tuple[_core.Call, int, Keys]], has_size: bool
) -> Any:
    """What the caller gets for the call, the axis and the keys that `check` gives."""
    ranks = communicator_of(comm)
    with failing_together(comm):
        call, axis, keys = check()
        of_keys = f"by {keys.results} keys " if has_size else "by keys "
        mine = _report_of_many(ranks, call, (axis,), keys, of_keys)
    whole = _exchange(ranks, call, mine)
    # An index has its own count, which is then that of every rank.
    keys = keys._replace(results=whole.key_count)
    with failing_together(comm):
        call.make_results((*call.shape[:axis], keys.results, *call.shape[axis + 1 :]))
    results = _joined_slices(comm, call, (axis,), keys, whole).results_of(call, False)
    return tuple(results) if call.operation.several else results[0]


class Pending:
    """The result of `reduce_async`, while the ranks' states travel.

    Examples
    --------
    >>> def result_if_ready(pending):
    ...     return pending.get() if pending.ready() else None
    """

    def __init__(self, call: _core.Call, reports: _Report | Gathering) -> None:
        self._call = call
        self._gathering = reports if isinstance(reports, Gathering) else None
        self._whole: _Report | _Failure | None = None if isinstance(reports, Gathering) else reports
        self._results: list[Any] | None = None

    def ready(self) -> bool:
        """Whether `get` would return at once. Each call also lets MPI move the states on."""
        if self._gathering is not None and self._gathering.has_ended():
            self._wait()
        return self._gathering is None

    def get(self) -> Any:
        """Wait, and give what `reduce` would have given, or raise what it would have raised."""
        self._wait()
        assert self._whole is not None
        count = len(self._call.operation.operators)
        if self._results is None:
            self._results = _results_of_one(
                self._call, _unless_failed(self._whole), [False] * count
            )
        return tuple(self._results) if self._call.operation.several else self._results[0]

    def _wait(self) -> None:
        if self._gathering is not None:
            rows, self._gathering = self._gathering.wait(), None
            join = functools.partial(_joined, self._call.prepared.forests)
            self._whole = functools.reduce(join, (pickle.loads(row.data) for row in rows))

    def __del__(self) -> None:
        if self._gathering is not None:
            self._gathering.wait()  # The collective writes to memory that goes with this.


Pending.__module__ = "lanefold"

#: The room for a pickled report beside its packet, and so for a failure's text.
_REPORT_BYTES = 1024


def start_over_ranks(comm: Any, check: Callable[[], _core.Call]) -> Pending:
    """`over_ranks` of the whole array, whose last collective goes on in the background."""
    ranks = communicator_of(comm)
    with failing_together(comm):
        call = check()
        call.make_results(())
        opening = _report_of_one(ranks, call, ", in the background")
    whole = _exchange(ranks, call, opening)
    if whole.packet is not None:
        return Pending(call, whole)
    offset = ranks.values_before(math.prod(call.shape))
    mine: _Report | _Failure
    try:
        mine = _placed_report(ranks, call, whole, offset)
    except Exception as error:
        mine = _failure_of(ranks, error)._replace(text=str(error)[: _REPORT_BYTES // 5])
    sent = pickle.dumps(mine).ljust(call.prepared.forests.packet_capacity + _REPORT_BYTES, b"\0")
    return Pending(call, ranks.start_gather(np.frombuffer(bytearray(sent), np.uint8)))
