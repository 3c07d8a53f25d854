"""The public functions that are named after an operator."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from types import MethodType
from typing import Any

from ._docstrings import docstring_of
from ._operation import ALONE

#: Each of them, by its name.
FUNCTIONS: dict[str, Named] = {}


class Named:
    """One of them. Those that take the same parameters share a subclass, which has `__call__`."""

    __call__: Callable[..., Any]

    def __init__(self, name: str) -> None:
        update_wrapper(self, self.__call__)
        self._operation = ALONE[name]
        self.__name__ = self.__qualname__ = name
        self.__module__ = "lanefold"
        self.__doc__ = docstring_of(self._operation.operators[0], self.__call__)
        FUNCTIONS[name] = self

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        """In a class it is a method, as any function would be."""
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<function lanefold.{self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__
