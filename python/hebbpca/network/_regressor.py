"""The multilayer perceptron for real targets."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

from sklearn.base import RegressorMixin

from hebbpca._common.parameters import check_choice, check_real
from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca._rows.tables import Table, as_targets
from hebbpca._storage import stored_as
from hebbpca.network._base import Network
from hebbpca.network._task import Targets

_LOSSES = {"squared_error": core.LossKind.squared, "quantile": core.LossKind.quantile}


@stored_as("network.MLPRegressor")
class MLPRegressor(RegressorMixin, Network):  # type: ignore[misc]
    """A multilayer perceptron with linear outputs, for the mean or a quantile of the targets.

    Inputs are dense or sparse, and should be standardised. Training is in float32 for float32,
    float16, bool and 8-bit inputs, and otherwise in float64.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100,)
    activation : {"relu", "tanh", "logistic", "identity", "sign"}, or one for each hidden layer
        "sign" gives −1 below 0, and otherwise +1. It cannot be trained: fit with `max_iter=0`,
        and then set the weights.
    units : {"dot", "distance"}, or one for each hidden layer
        A dot unit computes g(⟨w, s⟩ + b) of its inputs s, and a distance unit g(‖w − s‖).
    loss : {"squared_error", "quantile"}, default="squared_error"
        Half the squared error, or the pinball loss. Either is summed over the outputs.
    quantile : float, default=0.5
        For the quantile loss, the share of targets that should lie below their predictions.
    solver : {"adam", "sgd"}, default="adam"
    alpha : float, default=0.0001
        Each batch's summed loss gains ½·alpha·‖W‖², over the dot units' weights.
    batch_size : int or "auto", default="auto"
        Rows a step; "auto" is 200.
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        SGD's schedule: the rate is kept, divided by (rows seen + 1) ** `power_t` after each
        epoch, or divided by 5 whenever training stalls, down to 1e-6.
    learning_rate_init : float, default=0.001
    power_t : float, default=0.5
    max_iter : int, default=200
        The most epochs. Reaching it gives a warning, except that 0 just sets the first weights.
    shuffle : bool, default=True
    tol, n_iter_no_change : float and int, default=0.0001 and 10
        Training stalls once more than `n_iter_no_change` epochs in a row have each failed to
        better the best loss (with early stopping, validation score) by `tol`.
    warm_start : bool, default=False
        Whether `fit` goes on from the fitted weights, with a fresh optimiser.
    momentum, nesterovs_momentum : float and bool, default=0.9 and True
        For SGD.
    early_stopping, validation_fraction : bool and float, default=False and 0.1
        Whether to hold out this share of the rows and keep the weights that score best on them.
    beta_1, beta_2, epsilon : float, default=0.9, 0.999 and 1e-8
        For Adam.
    n_threads : int, optional
        None is the usable cores, or a lower limit, as in `HebbianPCA`.
    random_state : int, RandomState, Generator or None, default=0
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, inputs × units, and biases.
    activations_, units_ : list of str
        Each layer's activation and kind of unit, the output layer's last.
    loss_curve_, mae_curve_ : list of float
        The loss, with the penalty, and the mean absolute error, over each epoch's batches.
    validation_loss_curve_, validation_mae_curve_, validation_scores_ : list of float or None
        With early stopping, the same on the held-out rows after each epoch, and the score:
        1 − loss / (the loss of a constant prediction), which is R² for the squared error.
    loss_, best_loss_, best_validation_score_ : float
        The last and the least training loss, and the kept weights' score (or None).
    n_iter_, t_ : int
        The epochs that the last call ran, and the rows seen in all.
    n_layers_, n_outputs_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> from hebbpca.network import MLPRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    >>> y = np.abs(X[:, 0]) + X[:, 1]
    >>> model = MLPRegressor((16,), learning_rate_init=0.01).fit(X, y)
    >>> round(model.score(X, y), 2)
    1.0
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        *,
        activation: str | Sequence[str] = "relu",
        units: str | Sequence[str] = "dot",
        loss: str = "squared_error",
        quantile: float = 0.5,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        tol: float = 0.0001,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.units = units
        self.loss = loss
        self.quantile = quantile
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X and y, which has one column or several. Weights count rows."""
        return self._fit(X, partial(self._targets, y), sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        return self._fit(X, partial(self._targets, y), sample_weight, partial=True)

    def predict(self, X: Any) -> Array:
        """Return a value a row if there is one output, and otherwise a column an output."""
        outputs = self._forward(self._table(X))
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs

    def _targets(self, y: Any, X: Table, resumes: bool) -> Targets:
        kind = _LOSSES[check_choice("loss", self.loss, _LOSSES)]
        loss = core.Loss(kind, check_real("quantile", self.quantile, 0, 1))
        values = as_targets(y, X.shape[0], X.dtype)
        return Targets(values, values.shape[1], loss)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
