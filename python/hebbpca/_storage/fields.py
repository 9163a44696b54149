"""Declarations that tie the format's keys, which are fixed, to names in the code, which are not."""

import inspect
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

_Record = TypeVar("_Record")


def _unchanged(value: Any) -> Any:
    return value


class Stored(NamedTuple):
    """A model's attribute that is private, or no plain value, and the key that it is stored at."""

    key: str
    attribute: str
    export: Callable[[Any], Any] = _unchanged  # to plain values
    restore: Callable[[Any], Any] = _unchanged

    def exported(self, value: Any) -> Any:
        """None is stored as it is, so `export` and `restore` are never given it."""
        return None if value is None else self.export(value)

    def restored(self, stored: Any) -> Any:
        return None if stored is None else self.restore(stored)


class Record(Generic[_Record]):
    """The keys of a dataclass or a named tuple: `Record(cls, "key", other_key="field")`.

    A key given alone is also its field's name. A field that an older file lacks takes its default.
    """

    def __init__(self, cls: type[_Record], /, *same: str, **renamed: str) -> None:
        self._cls = cls
        self._fields = {key: key for key in same} | renamed
        if unmatched := set(inspect.signature(cls).parameters) ^ set(self._fields.values()):
            raise TypeError(f"{cls.__name__}'s fields and its stored keys differ in {unmatched}.")

    def export(self, record: _Record) -> dict[str, Any]:
        return {key: getattr(record, field) for key, field in self._fields.items()}

    def restore(self, stored: dict[str, Any]) -> _Record:
        return self._cls(**{self._fields[key]: value for key, value in stored.items()})
