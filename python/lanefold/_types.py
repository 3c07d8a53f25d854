"""Element types, and NumPy's rules for them."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _core


@dataclass(frozen=True, eq=False)
class Type:
    """An element type. There is one object for each."""

    name: str
    #: NumPy's letter: b, i, u, f or c.
    kind: str
    size: int
    #: Its spelling in a kernel.
    cxx: str
    code: _core.Element

    @property
    def is_inexact(self) -> bool:
        return self.kind in "fc"

    @property
    def is_half(self) -> bool:
        return self.kind == "f" and self.size == 2

    @property
    def real(self) -> Type:
        return TYPES[f"float{4 * self.size}"] if self.kind == "c" else self

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's. It has a bfloat16 only once ml_dtypes is imported."""
        try:
            return np.dtype(self.name)
        except TypeError:
            raise TypeError("NumPy has no bfloat16 until you import ml_dtypes") from None

    def encode(self, value: object) -> bytes:
        """Cast a scalar as NumPy casts `initial`, and give its bytes."""
        cell = np.empty((), FLOAT64.dtype if self is BFLOAT16 else self.dtype)
        cell[()] = value
        return _core.from_double(float(cell), self.code) if self is BFLOAT16 else cell.tobytes()


class Form(NamedTuple):
    """How an array's bytes differ from its values."""

    byte_swapped: bool = False
    negated: bool = False
    conjugated: bool = False


PLAIN = Form()
TYPES = {
    name: Type(name, kind, size, cxx, _core.Element[name])
    for name, kind, size, cxx in [
        ("bool", "b", 1, "bool"),
        *((f"int{8 * size}", "i", size, f"int{8 * size}_t") for size in (1, 2, 4, 8)),
        *((f"uint{8 * size}", "u", size, f"uint{8 * size}_t") for size in (1, 2, 4, 8)),
        ("float16", "f", 2, "float16"),
        ("bfloat16", "f", 2, "bfloat16"),
        ("float32", "f", 4, "float"),
        ("float64", "f", 8, "double"),
        ("complex64", "c", 8, "complex<float>"),
        ("complex128", "c", 16, "complex<double>"),
    ]
}
BOOL, INT64, UINT64 = TYPES["bool"], TYPES["int64"], TYPES["uint64"]
BFLOAT16, FLOAT32, FLOAT64 = TYPES["bfloat16"], TYPES["float32"], TYPES["float64"]


@cache
def of_dtype(dtype: Any) -> Type:
    """The type of a NumPy or PyTorch dtype."""
    name = dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    if name in TYPES:
        return TYPES[name]
    raise TypeError(f"lanefold does not reduce values of type {name}{_advice(dtype, name)}")


def _advice(dtype: Any, name: str) -> str:
    """A conversion that keeps every value, if there is one."""
    if name.startswith(("datetime", "timedelta")):
        return (
            "; to reduce counts of its unit, less the NaTs, write "
            "numpy.ma.array(x.astype('int64'), mask=numpy.isnat(x))"
        )
    if isinstance(dtype, np.dtype):
        return "; write x.astype('float32') first" if np.can_cast(dtype, "float32") else ""
    if name.startswith("float8"):
        return "; write x.float() first"
    return "; write x.to(torch.complex64) first" if name == "complex32" else ""


def without_advice(name: str, error: TypeError) -> TypeError:
    """The refusal of an array, for the argument `name`.

    A refusal's advice follows its first semicolon, and suits only the values to reduce: a
    converted `out` would leave the caller's unwritten.
    """
    return TypeError(f"{name} is refused: {str(error).partition(';')[0]}")


def type_of_argument(dtype: Any) -> Type:
    """The type that a `dtype=` argument names."""
    if isinstance(dtype, str) and dtype in TYPES:
        return TYPES[dtype]
    torch = sys.modules.get("torch")
    dtype = dtype if torch and type(dtype) is torch.dtype else np.dtype(dtype)
    try:
        return of_dtype(dtype)
    except TypeError as error:
        raise without_advice("dtype", error) from None


def promote(a: Type, b: Type) -> Type:
    """NumPy's common type, in which bfloat16 counts as float32."""
    if a is b:
        return a
    return of_dtype(np.result_type(*(FLOAT32.name if t is BFLOAT16 else t.name for t in (a, b))))
