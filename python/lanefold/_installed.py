"""Where the package keeps the C++ library, for code that is compiled against it."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).parent


def get_include() -> str:
    """The folder that a compiler must search to find lanefold's headers.

    Those under `lanefold/kernel.hpp` need nothing linked, so this is enough for a CuPy kernel, or
    for a PyTorch extension that reduces inside its own kernels. For the executors, see
    `get_cmake_dir`.

    Returns
    -------
    str

    Examples
    --------
    >>> from pathlib import Path
    >>> Path(lf.get_include(), "lanefold", "kernel.hpp").is_file()
    True
    """
    return str(_PACKAGE / "_include")


def get_cmake_dir() -> str:
    """The value of `lanefold_DIR` with which CMake's `find_package(lanefold)` finds this package.

    Its target, `lanefold::lanefold`, has the headers and the compiled library. The package has no
    simulator.

    Returns
    -------
    str

    Examples
    --------
    >>> from pathlib import Path
    >>> Path(lf.get_cmake_dir(), "lanefold-config.cmake").is_file()
    True
    """
    return str(_PACKAGE / "_cmake")
