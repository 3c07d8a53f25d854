"""The collectives that ranks need, over mpi4py or torch.distributed. Neither is imported here."""

from __future__ import annotations

import functools
import itertools
import pickle
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]


class Gathering(NamedTuple):
    """An all-gather under way."""

    has_ended: Callable[[], bool]
    #: Waits, and gives a row of bytes for each rank.
    wait: Callable[[], _Bytes]


class Communicator(ABC):
    """The ranks' parts of a buffer lie in rank order, with no gaps."""

    rank: int
    size: int
    #: About so many bytes pay for a message's start.
    message_bytes: int

    @abstractmethod
    def all_gather(self, parts: memoryview, sizes: list[int]) -> None:
        """`parts` comes with this rank's, and leaves with every rank's."""

    @abstractmethod
    def all_to_all(
        self, sent: memoryview, sent_sizes: list[int], received: memoryview, sizes: list[int]
    ) -> None:
        """Send part r to rank r, whose bytes arrive as part r."""

    @abstractmethod
    def start_gather(self, mine: _Bytes) -> Gathering:
        """Every rank gives as many bytes."""

    def allreduce(self, mine: Any, join: Callable[[Any, Any], Any]) -> Any:
        """The ranks' objects, joined in rank order."""
        return functools.reduce(join, self._gathered(mine))

    def values_before(self, size: int) -> int:
        """The sum of the earlier ranks' numbers."""
        return int(sum(self._gathered(size)[: self.rank]))

    def _gathered(self, mine: Any) -> list[Any]:
        sent, sizes = pickle.dumps(mine), np.zeros(self.size, np.int64)
        sizes[self.rank] = len(sent)
        self.all_gather(sizes.data.cast("B"), [sizes.itemsize] * self.size)
        bounds = [0, *itertools.accumulate(sizes.tolist())]
        parts = memoryview(bytearray(bounds[-1]))
        parts[bounds[self.rank] : bounds[self.rank + 1]] = sent
        self.all_gather(parts, sizes.tolist())
        return [pickle.loads(parts[begin:end]) for begin, end in itertools.pairwise(bounds)]


class _Mpi(Communicator):
    message_bytes = 1 << 20

    def __init__(self, mpi: Any, comm: Any) -> None:
        # A communicator from an MPI session needs no MPI_Init. The two predefined ones do.
        is_predefined = comm in (mpi.COMM_WORLD, mpi.COMM_SELF)
        if mpi.Is_finalized() or (is_predefined and not mpi.Is_initialized()):
            raise RuntimeError("MPI is not initialised, or has been finalised")
        if comm == mpi.COMM_NULL:
            raise ValueError("comm is COMM_NULL")
        if comm.Is_inter():
            raise ValueError("comm is an intercommunicator, whose ranks have no one order")
        self._mpi, self._comm = mpi, comm
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        # Without MPI_Init, mpi4py's collectives of objects abort, since they use COMM_SELF.
        self._sends_objects = mpi.Is_initialized()

    def all_gather(self, parts: memoryview, sizes: list[int]) -> None:
        self._comm.Allgatherv(self._mpi.IN_PLACE, (parts, sizes, self._mpi.BYTE))

    def all_to_all(
        self, sent: memoryview, sent_sizes: list[int], received: memoryview, sizes: list[int]
    ) -> None:
        self._comm.Alltoallv((sent, sent_sizes, self._mpi.BYTE), (received, sizes, self._mpi.BYTE))

    def start_gather(self, mine: _Bytes) -> Gathering:
        rows = np.empty((self.size, len(mine)), np.uint8)
        rows[self.rank] = mine
        request = self._comm.Iallgather(self._mpi.IN_PLACE, rows)

        def wait() -> _Bytes:
            request.Wait()
            return rows

        return Gathering(request.Test, wait)

    def allreduce(self, mine: Any, join: Callable[[Any, Any], Any]) -> Any:
        if self._sends_objects:
            return self._comm.allreduce(mine, op=join)
        return super().allreduce(mine, join)

    def values_before(self, size: int) -> int:
        if self._sends_objects:
            return self._comm.exscan(size) or 0
        return super().values_before(size)


class _ProcessGroup(Communicator):
    message_bytes = 8 << 20

    def __init__(self, torch: Any, group: Any) -> None:
        self._torch, self._group = torch, group
        self.rank, self.size = group.rank(), group.size()
        # NCCL moves only a GPU's memory, and takes the current one's.
        has_cpu = "cpu:" in torch.distributed.get_backend_config(group)
        self._device = "cpu" if has_cpu else "cuda"

    def _tensor(self, data: memoryview | _Bytes) -> Any:
        return self._torch.from_numpy(np.asarray(data))

    def all_gather(self, parts: memoryview, sizes: list[int]) -> None:
        # Gloo gathers only parts of one size.
        each = np.split(np.asarray(parts), np.cumsum(sizes)[:-1])
        padded = np.pad(each[self.rank], (0, max(sizes) - sizes[self.rank]))
        for part, row in zip(each, self.start_gather(padded).wait(), strict=True):
            part[:] = row[: len(part)]

    def all_to_all(
        self, sent: memoryview, sent_sizes: list[int], received: memoryview, sizes: list[int]
    ) -> None:
        here = self._tensor(received)
        given, taken = self._tensor(sent).to(self._device), here.to(self._device)
        self._torch.distributed.all_to_all_single(taken, given, sizes, sent_sizes, self._group)
        here.copy_(taken)

    def start_gather(self, mine: _Bytes) -> Gathering:
        given = self._tensor(mine).to(self._device)
        rows = given.new_empty((self.size, len(mine)))
        work = self._torch.distributed.all_gather(list(rows), given, self._group, async_op=True)

        def wait() -> _Bytes:
            work.wait()
            return np.asarray(rows.cpu().numpy())

        return Gathering(work.is_completed, wait)


def communicator_of(comm: object) -> Communicator:
    """What a `comm` argument stands for."""
    mpi, distributed = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    if mpi is not None and isinstance(comm, mpi.Comm):
        return _Mpi(mpi, comm)
    if isinstance(comm, getattr(distributed, "ProcessGroup", ())):
        return _ProcessGroup(sys.modules["torch"], comm)
    raise TypeError(
        "comm must be a torch.distributed process group or an mpi4py communicator, "
        f"not {type(comm).__name__}"
    )
