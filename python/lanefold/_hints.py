"""The types of the public functions' arguments and results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike as _NumpyArrayLike
from numpy.typing import DTypeLike as _NumpyDTypeLike


class Shaped(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or Numba."""

    @property
    def shape(self) -> Sequence[int]: ...


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class _CudaStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


class _CupyStream(Protocol):
    @property
    def ptr(self) -> int: ...


class _MpiCommunicator(Protocol):
    def Get_rank(self) -> int: ...


class _ProcessGroup(Protocol):
    def rank(self) -> int: ...


ArrayLike: TypeAlias = Shaped | _NumpyArrayLike
#: A name is that of one of xarray's dimensions.
OneAxis: TypeAlias = SupportsIndex | str
Axis: TypeAlias = OneAxis | tuple[OneAxis, ...] | None
Communicator: TypeAlias = _MpiCommunicator | _ProcessGroup
DType: TypeAlias = _NumpyDTypeLike | _TorchDType | None
Scalar: TypeAlias = complex | np.generic | Shaped
Stream: TypeAlias = _CudaStream | _TorchStream | _CupyStream | int | None
Order: TypeAlias = Literal["K", "C"]
#: With several operators, `out`, `initial` and `fill_value` have an entry for each.
Outs: TypeAlias = Shaped | tuple[Shaped | None, ...] | None
Initials: TypeAlias = Scalar | tuple[Scalar | None, ...] | None
#: A function of scalars, which Numba compiles.
ScalarFunction: TypeAlias = Callable[..., Any]
#: One of lanefold's functions or its name, several of those, or an associative function of two
#: values.
Op: TypeAlias = str | Sequence[str | ScalarFunction] | ScalarFunction
#: An array or scalar of the input's library, or a tuple of them. Which one depends on the values
#: of the arguments, so no narrower type holds.
Result: TypeAlias = Any
