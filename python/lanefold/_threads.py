"""The number of threads."""

from __future__ import annotations

import operator

from . import _core

_MAX_THREADS = 1024


def set_num_threads(threads: int) -> None:
    """Limit the threads of each later call on the CPU. 0 is all that the process may use.

    No result depends on it.
    """
    if not 0 <= operator.index(threads) <= _MAX_THREADS:
        raise ValueError(f"threads is {threads}, and must be from 0 to {_MAX_THREADS}")
    _core.set_thread_limit(operator.index(threads))


def get_num_threads() -> int:
    """The most threads that a call on the CPU uses."""
    return _core.thread_limit()
