"""The names that classes have in files and pickles, whichever private module defines them."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)

_CLASSES: dict[str, type] = {}
STORED_NAMES: dict[type, str] = {}


def stored_as(name: str) -> Callable[[_Class], _Class]:
    """Give a class its name for good: its public path, less "hebbpca.".

    Its `__module__` stays the true one, which is where `inspect` looks for the source.
    """

    def register(cls: _Class) -> _Class:
        _CLASSES[name], STORED_NAMES[cls] = cls, name
        cls.__reduce_ex__ = _reduce_by_name  # type: ignore[assignment, method-assign]
        return cls

    return register


def class_named(name: str) -> type:
    """The class that is stored under this name. A file can name no other."""
    module = name.rpartition(".")[0]
    if module.isalpha():  # a public module, which registers its classes when it is imported
        importlib.import_module(f"hebbpca.{module}")
    return _CLASSES[name]


def _new(name: str, *arguments: Any) -> Any:
    """An instance that awaits its state. Pickles call this as `hebbpca._new`."""
    cls: Any = class_named(name)
    return cls.__new__(cls, *arguments)


_new.__module__ = "hebbpca"


def _reduce_by_name(self: Any, protocol: int) -> Any:
    if type(self) not in STORED_NAMES:  # a user's subclass goes by its own name
        return object.__reduce_ex__(self, protocol)
    _, (_, *arguments), *state = object.__reduce_ex__(self, 2)  # type: ignore[str-unpack]
    return _new, (STORED_NAMES[type(self)], *arguments), *state
