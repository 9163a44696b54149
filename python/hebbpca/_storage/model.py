"""What every estimator shares: all-or-nothing fitting, and a state of plain values."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from sklearn import config_context
from sklearn.base import BaseEstimator

from hebbpca._storage.storable import Storable

# What `set_fit_request` and its kin record is an object of scikit-learn's, so it is translated.
_ROUTING = "_metadata_request"
_ROUTED_METHODS = ("fit", "partial_fit", "score")


class Model(Storable, BaseEstimator):  # type: ignore[misc]
    """An estimator. Its stored form has a third part, "routing": what each method requests."""

    def __getstate__(self) -> dict[str, Any]:
        stored, routing = super().__getstate__(), {}
        if stored["state"].pop(_ROUTING, None) is not None:
            requests = self.get_metadata_routing()
            methods = [name for name in _ROUTED_METHODS if hasattr(self, f"set_{name}_request")]
            routing = {name: dict(getattr(requests, name).requests) for name in methods}
        return stored | {"routing": routing}

    def _restore_latest(self, stored: dict[str, Any]) -> None:
        # A parameter that is newer than the file takes its default, which is the old behaviour.
        for name, parameter in inspect.signature(self._own_class()).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(type(self), name):
                self.__dict__[name] = parameter.default
        super()._restore_latest(stored)
        with config_context(enable_metadata_routing=True):
            for name, requests in stored["routing"].items():
                getattr(self, f"set_{name}_request")(**requests)

    def _with(self, **attributes: Any) -> Self:
        """A copy that shares all its other attributes. `copy.copy` would store and restore them."""
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | attributes
        return twin

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the attributes back on any failure. The body rebinds them, and mutates none."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


def restored(cls: type, stored: dict[str, Any]) -> Any:
    """The model of this class whose `__getstate__` gave `stored`."""
    model: Model = object.__new__(cls)
    model.__setstate__(stored)
    return model
