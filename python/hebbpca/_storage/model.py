"""What every estimator shares: all-or-nothing fitting, and a state of plain values."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator

FORMAT_VERSION = 1

# What `set_fit_request` and its kin record is an object of scikit-learn's, so it is translated.
_ROUTING = "_metadata_request"
_ROUTED_METHODS = ("fit", "partial_fit", "score")


class Model(BaseEstimator):  # type: ignore[misc]
    """An estimator whose state is versioned plain values, for pickle and `save` alike.

    Plain values are None, numbers, strings, NumPy arrays, and lists, tuples and dicts of them.
    The state is the instance's attributes, so their names are part of the stored format. A
    model that holds anything else overrides `_export` and `_restore`.
    """

    def _export(self) -> dict[str, Any]:
        return dict(vars(self))

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __getstate__(self) -> dict[str, Any]:
        state = self._export()
        if state.pop(_ROUTING, None) is not None:
            routing = self.get_metadata_routing()
            methods = [name for name in _ROUTED_METHODS if hasattr(self, f"set_{name}_request")]
            state[_ROUTING] = {name: dict(getattr(routing, name).requests) for name in methods}
        return {"format_version": FORMAT_VERSION, "state": state}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_format_version(stored["format_version"])
        state = dict(stored["state"])
        routing = state.pop(_ROUTING, {})
        self._restore(state)
        with config_context(enable_metadata_routing=True):
            for name, requests in routing.items():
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


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model is stored in format version {version}, and this hebbpca reads versions "
            f"up to {FORMAT_VERSION}. Upgrade hebbpca to open it."
        )
