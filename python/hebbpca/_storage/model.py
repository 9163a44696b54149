"""What every estimator shares: all-or-nothing fitting, and a state of plain values."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from sklearn import config_context
from sklearn.base import BaseEstimator

from hebbpca._common.stored_names import STORED_NAMES
from hebbpca._storage.fields import Stored
from hebbpca._storage.migrations import FORMAT_VERSION, migrated

# What `set_fit_request` and its kin record is an object of scikit-learn's, so it is translated.
_ROUTING = "_metadata_request"
_ROUTED_METHODS = ("fit", "partial_fit", "score")


class Model(BaseEstimator):  # type: ignore[misc]
    """An estimator that is stored as versioned plain values, by pickle and `save` alike.

    Plain values are None, numbers, strings, NumPy arrays, and lists, tuples and dicts of them.
    They are stored in three parts:

    - "fields": the attributes that the class and its bases declare in `_stored_fields`, by key;
    - "state": the others, by name. They are public, or the user's own;
    - "routing": the metadata that each method requests.
    """

    _stored_fields: ClassVar[tuple[Stored, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        fields = {
            field.key: field.export(state.pop(field.attribute))
            for field in _declared_fields(type(self)).values()
            if field.attribute in state
        }
        routing = {}
        if state.pop(_ROUTING, None) is not None:
            requests = self.get_metadata_routing()
            methods = [name for name in _ROUTED_METHODS if hasattr(self, f"set_{name}_request")]
            routing = {name: dict(getattr(requests, name).requests) for name in methods}
        return {
            "format_version": FORMAT_VERSION,
            "state": state,
            "fields": fields,
            "routing": routing,
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        ours = next((cls for cls in type(self).__mro__ if cls in STORED_NAMES), Model)
        stored = migrated(stored, STORED_NAMES.get(ours, ""))
        self.__dict__.update(stored["state"])
        # A parameter that is newer than the file takes its default, which is the old behaviour.
        for name, parameter in inspect.signature(ours).parameters.items():
            if name not in vars(self) and parameter.default is not parameter.empty:
                self.__dict__[name] = parameter.default
        declared = _declared_fields(type(self))
        for key, value in stored["fields"].items():
            self.__dict__[declared[key].attribute] = declared[key].restore(value)
        with config_context(enable_metadata_routing=True):
            for name, requests in stored["routing"].items():
                getattr(self, f"set_{name}_request")(**requests)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the attributes back on any failure. The body rebinds them, and mutates none."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


def _declared_fields(cls: type) -> dict[str, Stored]:
    return {
        field.key: field
        for base in reversed(cls.__mro__)
        if issubclass(base, Model)
        for field in vars(base).get("_stored_fields", ())
    }
