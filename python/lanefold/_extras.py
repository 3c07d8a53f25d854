"""The modules that only some calls need."""

from __future__ import annotations

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import a module that an extra of the package brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this call needs {module}, which did not load ({error}); "
            f"run: pip install 'lanefold[{extra}]'"
        ) from error
