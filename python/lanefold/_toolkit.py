"""Which NVRTC and nvJitLink are loaded, and whether they suit the driver and the GPU."""

from __future__ import annotations

from functools import cache
from typing import Any

from . import _core
from ._extras import import_extra

#: CUDA 13 compiles for no earlier architecture.
_OLDEST_IN_CUDA_13 = 75


def _major_for(architecture: int) -> int | None:
    """The newest CUDA that this driver and GPU can use. With no driver it is not known."""
    if architecture < _OLDEST_IN_CUDA_13:
        return 12
    driver = _core.driver_version() // 1000
    return None if driver == 0 else 12 if driver < 13 else 13


def _load(module: str, version: str, architecture: int) -> tuple[Any, tuple[int, int]]:
    major = _major_for(architecture)
    extra = f"cu{major}" if major else "cuda"
    bindings = import_extra(f"cuda.bindings.{module}", extra)
    try:
        *_, first, second = getattr(bindings, version)()
    except Exception as error:  # The bindings raise several kinds for a missing library.
        raise ImportError(
            f"{module} did not load ({error}); run: pip install 'lanefold[{extra}]'"
        ) from error
    return bindings, (first, second)


def upgrade_command(major: int) -> str:
    """What brings the newest compilers of a CUDA."""
    return f"pip install -U 'cuda-toolkit[nvrtc,nvjitlink]=={major}.*'"


@cache
def nvrtc_for(architecture: int) -> tuple[Any, tuple[int, int]]:
    """The bindings of NVRTC, and its version. Refuse one whose kernels could not run here."""
    nvrtc, (major, minor) = _load("nvrtc", "nvrtcVersion", architecture)
    driver, wanted = _core.driver_version(), _major_for(architecture) or major
    if 0 < driver // 1000 < major:
        fault = "makes kernels that the driver cannot load"
    elif architecture not in nvrtc.nvrtcGetSupportedArchs()[1]:
        fault = "does not compile for the GPU"
    else:
        return nvrtc, (major, minor)
    command = upgrade_command(major) if wanted == major else f"pip install 'lanefold[cu{wanted}]'"
    supports = f"is for CUDA {driver // 1000}.{driver % 1000 // 10}" if driver else "is missing"
    raise RuntimeError(
        f"NVRTC {major}.{minor} {fault}: the driver {supports}, and the GPU is "
        f"sm_{architecture}; run: {command}"
    )


@cache
def nvjitlink_for(architecture: int) -> tuple[Any, tuple[int, int]]:
    """The bindings of nvJitLink, and its version."""
    return _load("nvjitlink", "version", architecture)
