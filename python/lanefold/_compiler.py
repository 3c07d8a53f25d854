"""NVRTC and nvJitLink, behind the disk cache."""

from __future__ import annotations

import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ._cache import cached
from ._installed import get_include
from ._toolkit import nvjitlink_for, nvrtc_for, upgrade_command

HEADERS = Path(get_include())


def _toolkit_stamp() -> list[str]:
    """The compilers that pip installed. Unlike the libraries, their folders name a patch level."""
    folders = [(Path(root), name) for root in sys.path for name in ("cuda_nvrtc", "nvjitlink")]
    return sorted(path.name for root, name in folders for path in root.glob(f"nvidia_{name}*"))


@cache
def _installation_digest() -> bytes:
    """Of the headers and the compiler: environments with unlike CUDAs may share the cache."""
    digest = hashlib.sha256(repr(_toolkit_stamp()).encode())
    for path in sorted(HEADERS.rglob("*.hpp")):
        digest.update(path.read_bytes())
    return digest.digest()


def _run_nvrtc(nvrtc: Any, source: str, options: list[str], output: str) -> bytes:
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"lanefold.cu", 0, [], [])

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
    nvrtc, version = nvrtc_for(architecture)
    inputs = _installation_digest() + repr((version, source, options)).encode()
    return cached(inputs, lambda: _run_nvrtc(nvrtc, source, options, output))


def _run_nvjitlink(modules: tuple[bytes, ...], options: list[str], architecture: int) -> bytes:
    linker, (major, minor) = nvjitlink_for(architecture)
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
        nvrtc = nvrtc_for(architecture)[1]
        raise RuntimeError(
            f"nvJitLink {major}.{minor} could not link the function into a kernel. It must be no "
            f"older than NVRTC, which is {nvrtc[0]}.{nvrtc[1]}, or than Numba's NVVM; run: "
            f"{upgrade_command(nvrtc[0])}. It says: {log.decode(errors='replace')}"
        ) from error
    finally:
        linker.destroy(handle)


def linked(modules: tuple[bytes, ...], architecture: int) -> bytes:
    """Link LTO-IR into a cubin. No product is fused into a sum, as none is on the CPU."""
    options = [f"-arch=sm_{architecture}", "-lto", "-fma=0"]
    _, version = nvjitlink_for(architecture)
    inputs = _installation_digest() + repr((version, modules, options)).encode()
    return cached(inputs, lambda: _run_nvjitlink(modules, options, architecture))
