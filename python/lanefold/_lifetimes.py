"""Keeps arrays alive while a stream that their library knows nothing of has yet to use them."""

from __future__ import annotations

import threading
import time

from . import _core

_lock = threading.Lock()
_held: list[tuple[_core.Marker, object]] = []
_is_sweeping = False


def _sweep() -> bool:
    """Drop what the GPU is done with, and tell whether to sweep again."""
    global _is_sweeping
    with _lock:
        # `before` outlasts the lock, since freeing an array may wait or run any code.
        before = _held[:]
        _held[:] = [entry for entry in before if not entry[0].has_passed()]
        _is_sweeping = bool(_held) and threading.main_thread().is_alive()
        return _is_sweeping


def _keep_sweeping() -> None:
    _core.ignore_captures()
    while True:
        time.sleep(0.001)
        if not _sweep():
            return


def hold(device: int, stream: int, owners: object) -> None:
    """Keep a reference to `owners` until the work now on a stream has ended."""
    global _is_sweeping
    if _core.is_capturing(device, stream):
        return  # Whoever replays a graph keeps its arrays.
    entry = _core.Marker(device, stream), owners
    with _lock:
        _held.append(entry)
        was_sweeping, _is_sweeping = _is_sweeping, True
    if not threading.main_thread().is_alive():
        _sweep()  # The interpreter is ending, and may start no thread.
    elif not was_sweeping:
        # Not a daemon: PyTorch aborts if one frees a tensor while the interpreter ends.
        threading.Thread(target=_keep_sweeping, name="lanefold", daemon=False).start()
