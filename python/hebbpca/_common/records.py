"""Immutable records that are quick to make, for those which every call makes."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Class) -> Class:
    """A dataclass that mypy holds frozen.

    Freezing it at run time too would make `__init__` four times slower, and cost a small fit a
    tenth of its time.
    """
    dataclass(cls, unsafe_hash=True)
    return cls
