"""The bias-variance decomposition (Geman, Bienenstock and Doursat 1992)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, resample

from hebbpca._common.parameters import check_integer, draw_seed
from hebbpca._rows.tables import as_targets


def bias_variance(
    estimator: Any,
    train: tuple[Any, Any] | Callable[[np.random.Generator], tuple[Any, Any]],
    test: tuple[Any, Any],
    *,
    n_rounds: int = 50,
    random_state: Any = 0,
) -> Bunch:
    """Split a regressor's mean squared error into squared bias and variance, by refitting it.

    Parameters
    ----------
    estimator : regressor
        Any scikit-learn regressor or pipeline. Each round fits a clone, with a fresh seed for
        every `random_state` in it, so the luck of the start counts as variance.
    train : (X, y) or callable
        Training data, of which each round takes a bootstrap sample; or a function that draws a
        new (X, y) with the NumPy generator that it is given.
    test : (X, y)
        Where to measure. If these targets are noisy, the noise is part of `bias_squared`.
    n_rounds : int, default=50
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    Bunch
        `error`, which is `bias_squared` + `variance`; all are means over the test rows and outputs.

    Examples
    --------
    Least squares with p parameters on N fixed rows has no bias, and a variance of noise·p/N.

    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from hebbpca.network import bias_variance
    >>> X = np.random.default_rng(0).standard_normal((40, 3))
    >>> truth = X.sum(axis=1)
    >>> draw = lambda rng: (X, truth + rng.standard_normal(40))
    >>> parts = bias_variance(LinearRegression(), draw, (X, truth), n_rounds=200)
    >>> round(parts.bias_squared, 1), round(parts.variance, 1)
    (0.0, 0.1)
    """
    check_integer("n_rounds", n_rounds, 2)
    if is_classifier(estimator):
        raise ValueError(f"bias_variance decomposes a regressor's error; got {estimator!r}.")
    X_test, y_test = _pair("test", test)
    truth = as_targets(y_test, np.shape(X_test)[0], np.float64)
    seeded = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    rng = np.random.default_rng(draw_seed(random_state))

    error, mean, scatter = 0.0, np.zeros_like(truth), np.zeros_like(truth)
    for count in range(1, n_rounds + 1):
        if callable(train):
            X, y = _pair("What train returns", train(rng))
        else:
            X, y = resample(*_pair("train", train), random_state=draw_seed(rng))
        model = clone(estimator).set_params(**{name: draw_seed(rng) for name in seeded})
        predicted = as_targets(model.fit(X, y).predict(X_test), len(truth), np.float64)
        if predicted.shape != truth.shape:
            raise ValueError(f"The predictions have shape {predicted.shape}, not {truth.shape}.")
        residual = predicted - truth
        error += float(np.mean(residual**2)) / n_rounds
        step = residual - mean  # Welford's update
        mean += step / count
        scatter += step * (residual - mean)
    return Bunch(
        error=error, bias_squared=float(np.mean(mean**2)), variance=float(scatter.mean()) / n_rounds
    )


def _pair(name: str, data: Any) -> tuple[Any, Any]:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise ValueError(f"{name} must be a pair (X, y); got a {type(data).__name__}.")
    return data[0], data[1]
