"""What a model remembers of X's columns: `n_features_in_` and `feature_names_in_`.

The messages begin as scikit-learn's do, since its estimator checks and users' filters match them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hebbpca._common.warn import warn

_SHOWN = 5  # names in a message


def check_features(model: Any, width: int, labels: Sequence[Any] | None, *, reset: bool) -> None:
    """Record X's width and column names, or compare them with those recorded."""
    names = None if labels is None else _names(labels)
    if reset:
        model.n_features_in_ = width
        vars(model).pop("feature_names_in_", None)
        if names is not None:
            model.feature_names_in_ = np.array(names, object)
        return
    fitted = vars(model).get("feature_names_in_")
    if names is not None or fitted is not None:
        _compare(type(model).__name__, None if fitted is None else list(fitted), names)
    if width != model.n_features_in_:
        raise ValueError(
            f"X has {width} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )


def _names(labels: Sequence[Any]) -> list[str] | None:
    kinds = set(map(type, labels))
    are_text = [issubclass(kind, str) for kind in kinds]
    if not any(are_text):
        return None
    if not all(are_text):
        raise TypeError(
            "Feature names are only supported if all input features have string names; X's are of "
            f"the types {sorted(kind.__name__ for kind in kinds)}. Make them all text, with "
            "X.columns = X.columns.astype(str)."
        )
    return list(labels if kinds == {str} else map(str, labels))


def _compare(model: str, fitted: list[str] | None, given: list[str] | None) -> None:
    if fitted is None:
        message = f"X has feature names, but {model} was fitted without feature names"
        warn(message)
    elif given is None:
        message = f"X does not have valid feature names, but {model} was fitted with feature names"
        warn(message)
    elif given != fitted:
        faults = _listed("Feature names unseen at fit time:", set(given) - set(fitted))
        faults += _listed(
            "Feature names seen at fit time, yet now missing:", set(fitted) - set(given)
        )
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (faults or "Feature names must be in the same order as they were in fit.\n")
        )


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:_SHOWN] + ["..."] * (len(names) > _SHOWN)
    return f"{title}\n" + "".join(f"- {name}\n" for name in shown) if names else ""
