"""The number of threads."""

from __future__ import annotations

import operator
from contextlib import suppress

from . import _core

_MAX_THREADS = 1024


def set_num_threads(threads: int) -> None:
    """Limit the threads of each later call on the CPU. No result depends on it.

    Parameters
    ----------
    threads : int
        0 is the default: all that the process may use, or `OMP_NUM_THREADS` if that is fewer.

    Examples
    --------
    >>> lf.set_num_threads(1)
    >>> lf.get_num_threads()
    1
    >>> lf.set_num_threads(0)
    """
    if not 0 <= operator.index(threads) <= _MAX_THREADS:
        raise ValueError(f"threads is {threads}, and must be from 0 to {_MAX_THREADS}")
    _core.set_thread_limit(operator.index(threads))


def get_num_threads() -> int:
    """The most threads that a call on the CPU uses.

    Returns
    -------
    int
        The limit that was set, or else the default.

    Examples
    --------
    >>> lf.get_num_threads() >= 1
    True
    """
    return _core.thread_limit() or _core.default_threads()


# threadpoolctl has no entry points, so a library must register before the user's first limit.
with suppress(ImportError):
    from threadpoolctl import LibController, register

    class _Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "lanefold"
        filename_prefixes = ("_core.",)
        check_symbols = ("lanefold_module",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # A limit ends by setting the number that it found, which must restore the default.
            is_default = num_threads == _core.default_threads()
            set_num_threads(0 if is_default else min(max(num_threads, 0), _MAX_THREADS))

        def get_version(self) -> str:
            return _core.__version__

    register(_Controller)
