"""An object's attributes as plain values under a format version, and back."""

from typing import Any, ClassVar

from hebbpca._common.stored_names import STORED_NAMES
from hebbpca._storage.fields import Stored
from hebbpca._storage.migrations import FORMAT_VERSION, migrated


class Storable:
    """Plain values are None, numbers, strings, NumPy arrays, and lists, tuples and dicts of them.

    They are stored in two parts:

    - "fields": the attributes that the class and its bases declare in `_stored_fields`, by key;
    - "state": the others, by name. They are public, or the user's own.
    """

    _stored_fields: ClassVar[tuple[Stored, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        fields = {
            key: field.exported(state.pop(field.attribute))
            for key, field in self._declared_fields().items()
            if field.attribute in state
        }
        return {"format_version": FORMAT_VERSION, "state": state, "fields": fields}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self._restore_latest(migrated(stored, STORED_NAMES.get(self._own_class(), "")))

    def _restore_latest(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(stored["state"])
        declared = self._declared_fields()
        for key, value in stored["fields"].items():
            self.__dict__[declared[key].attribute] = declared[key].restored(value)

    @classmethod
    def _own_class(cls) -> type:
        """This class, or the one of ours that a user derived it from."""
        return next((base for base in cls.__mro__ if base in STORED_NAMES), Storable)

    @classmethod
    def _declared_fields(cls) -> dict[str, Stored]:
        return {
            field.key: field
            for base in reversed(cls.__mro__)
            for field in vars(base).get("_stored_fields", ())
        }
