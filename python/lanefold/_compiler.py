"""NVRTC and nvJitLink, behind the disk cache. Neither is loaded until an entry is missing."""

from __future__ import annotations

import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ._cache import cached
from ._extras import import_extra

HEADERS = Path(__file__).parent / "_include"


def _toolkit_stamp() -> list[str]:
    """The installed NVRTC packages, whose folders' names hold their versions. It loads none."""
    return sorted(path.name for root in sys.path for path in Path(root).glob("nvidia_cuda_nvrtc*"))


@cache
def _installation_digest() -> bytes:
    """Of the headers and the compiler: environments with unlike CUDAs may share the cache."""
    digest = hashlib.sha256(repr(_toolkit_stamp()).encode())
    for path in sorted(HEADERS.rglob("*.hpp")):
        digest.update(path.read_bytes())
    return digest.digest()


def _run_nvrtc(source: str, options: list[str], output: str) -> bytes:
    nvrtc = import_extra("cuda.bindings.nvrtc", "cuda")
    try:
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"lanefold.cu", 0, [], [])
    except Exception as error:  # The bindings raise several kinds for a missing library.
        raise ImportError(
            f"NVRTC did not load ({error}); run: pip install 'lanefold[cuda]'"
        ) from error

    def fetch(what: str) -> bytes:
        _, size = getattr(nvrtc, f"nvrtcGet{what}Size")(program)
        contents = bytearray(size)
        getattr(nvrtc, f"nvrtcGet{what}")(program, contents)
        return bytes(contents)

    try:
        arguments = [option.encode() for option in (*options, f"-I{HEADERS}")]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = fetch("ProgramLog").decode(errors="replace").rstrip("\0")
            raise RuntimeError(f"NVRTC could not compile a kernel ({status.name}): {log}")
        return fetch(output)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def compiled(source: str, architecture: int, output: Literal["PTX", "CUBIN", "LTOIR"]) -> bytes:
    """Compile CUDA source that may include the package's headers."""
    target = "compute" if output == "PTX" else "sm"
    options = ["-std=c++20", "-default-device", f"-arch={target}_{architecture}"]
    if output == "LTOIR":
        options += ["-dlto", "-rdc=true", "-fmad=false"]
    key = _installation_digest() + repr((source, options)).encode()
    return cached(key, lambda: _run_nvrtc(source, options, output))


def _run_nvjitlink(modules: tuple[bytes, ...], options: list[str]) -> bytes:
    linker: Any = import_extra("cuda.bindings.nvjitlink", "cuda")
    handle = linker.create(len(options), options)
    try:
        for module in modules:
            linker.add_data(handle, linker.InputType.LTOIR, module, len(module), "lanefold")
        linker.complete(handle)
        cubin = bytearray(linker.get_linked_cubin_size(handle))
        linker.get_linked_cubin(handle, cubin)
        return bytes(cubin)
    except linker.nvJitLinkError as error:
        log = bytearray(linker.get_error_log_size(handle))
        linker.get_error_log(handle, log)
        raise RuntimeError(
            "nvJitLink could not link the function into a kernel; it must be no older than NVRTC "
            f"and NVVM, as with pip install -U 'lanefold[numba]': {log.decode(errors='replace')}"
        ) from error
    finally:
        linker.destroy(handle)


def linked(modules: tuple[bytes, ...], architecture: int) -> bytes:
    """Link LTO-IR into a cubin. No product is fused into a sum, as none is on the CPU."""
    options = [f"-arch=sm_{architecture}", "-lto", "-fma=0"]
    return cached(repr((modules, options)).encode(), lambda: _run_nvjitlink(modules, options))
