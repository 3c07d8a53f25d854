"""Compiled kernels on disk. Any of it may be deleted at any time."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def _folder() -> Path:
    if chosen := os.environ.get("LANEFOLD_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "lanefold")


def _store(path: Path, contents: bytes) -> None:
    """Replace a file in one step, so that another process reads the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(contents)
        draft.replace(path)


def cached(inputs: bytes, build: Callable[[], bytes]) -> bytes:
    """What `build` gave for these inputs. An entry opens with a digest of inputs and contents."""
    name = hashlib.sha256(inputs)
    path = _folder() / name.hexdigest()

    def seal(contents: bytes) -> bytes:
        return hashlib.sha256(name.digest() + contents).digest()

    with suppress(OSError):
        entry = path.read_bytes()
        contents = entry[name.digest_size :]
        if entry[: name.digest_size] == seal(contents):
            return contents
    contents = build()
    with suppress(OSError):  # Where nothing can be written, each process compiles for itself.
        _store(path, seal(contents) + contents)
    return contents
