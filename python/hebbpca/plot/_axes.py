"""What the plots share."""

from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from hebbpca._pca.compare import Outcome

# Users' names are shown as they are: a dollar sign starts no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    return pyplot.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def fitted_model(model: Any) -> Any:
    model = model.model if isinstance(model, Outcome) else model
    check_is_fitted(model)
    return model
