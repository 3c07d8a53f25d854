"""Tells whether two processes have the same Python function: its code, and all that it captures."""

from __future__ import annotations

import dis
import enum
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ._captures import FROZEN_BYTES, names_in

#: Text, or a large array. Numba reads such an array at each call, so each digest does too.
Token = str | np.ndarray[Any, Any]


def _globals_in(code: CodeType) -> Iterator[str]:
    """Unlike `co_names`, this leaves out attributes, which may share a name with a global."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def _hash_of(array: Any) -> str:
    digest = hashlib.sha256(repr((array.dtype, array.shape)).encode())
    for start in range(0, array.size, 1 << 14):
        digest.update(array.flat[start : start + (1 << 14)].tobytes())
    return digest.hexdigest()


def tokens_of(value: Any, names: tuple[str, ...] = (), path: tuple[int, ...] = ()) -> list[Token]:
    """A value, with no address, file or line. `names` are the attributes that code may read."""
    value = getattr(value, "py_func", value) if callable(value) else value
    if id(value) in path:
        return ["itself"]
    path = (*path, id(value))
    members: list[Any]
    if isinstance(value, FunctionType):
        code = value.__code__
        names = tuple(names_in(code))
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        members = [code, value.__defaults__, *cells, *map(value.__globals__.get, _globals_in(code))]
    elif isinstance(value, CodeType):
        members = [value.co_code, value.co_argcount, value.co_names, value.co_consts]
    elif isinstance(value, ModuleType):
        members = [value.__name__, *map(vars(value).get, names)]
    elif isinstance(value, tuple):
        members = [getattr(value, "_fields", None), *value]
    elif isinstance(value, frozenset):
        members = sorted(map(repr, value))
    elif isinstance(value, (np.ndarray, np.generic)):
        return [_hash_of(np.asarray(value)) if value.nbytes <= FROZEN_BYTES else np.asarray(value)]
    elif isinstance(value, (int, float, complex, str, bytes, enum.Enum)):
        return [repr(value)]
    else:
        return [str(getattr(value, "__name__", type(value).__name__))]
    return ["(", *(token for each in members for token in tokens_of(each, names, path)), ")"]


def digest_of(tokens: list[Token]) -> str:
    """Equal in all processes of one version of Python, for equal functions."""
    texts = [token if isinstance(token, str) else _hash_of(token) for token in tokens]
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
