"""The multilayer perceptron that reproduces its input through a bottleneck."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.parameters import check_choice, check_real
from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._rows.base import BATCH_ELEMENTS
from hebbpca._rows.tables import Table, as_table, as_weights
from hebbpca._storage import stored_as
from hebbpca.network._base import Network
from hebbpca.network._engine import Stack
from hebbpca.network._options import NetworkOptions
from hebbpca.network._start import Weights, small_signal_start
from hebbpca.network._task import Targets, Task


@stored_as("network.Autoencoder")
class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Network):  # type: ignore[misc]
    """A network trained to reproduce its input, whose narrowest hidden layer is the code.

    It minimises half the squared error, summed over the features. It can beat PCA only if a
    nonlinear hidden layer follows the code. The other parameters and the attributes are
    `MLPRegressor`'s, without `loss` and `quantile`.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(32, 2, 32)
        The encoder's layers, the code and the decoder's layers. Of equally narrow layers, the
        first is the code.
    activation : {"tanh", "relu", "logistic", "identity", "sign"}, or one for each hidden layer
    init : {"random", "pca"}, default="random"
        "pca" starts from weights that reproduce PCA, by passing the principal scores through
        each hidden layer so small that its activation is nearly linear. It needs dot units.
    init_scale : float, default=0.5
        For that start, the size of the largest such signal. The loss exceeds PCA's by
        O(init_scale⁴), but a very small signal needs a very small learning rate.

    Attributes
    ----------
    n_components_ : int
        The width of the code.

    Examples
    --------
    One number describes a point on a bent line, which PCA cannot follow.

    >>> import numpy as np
    >>> from hebbpca.network import Autoencoder
    >>> t = np.linspace(-1, 1, 1000)
    >>> X = np.column_stack([t, np.abs(t)])
    >>> model = Autoencoder((1, 16), init="pca", learning_rate_init=0.02).fit(X)
    >>> model.transform(X).shape
    (1000, 1)
    >>> bool(model.reconstruction_error(X).mean() < np.abs(t).var() / 10)
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (32, 2, 32),
        *,
        activation: str | Sequence[str] = "tanh",
        units: str | Sequence[str] = "dot",
        init: str = "random",
        init_scale: float = 0.5,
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
        self.init = init
        self.init_scale = init_scale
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train to reproduce X. Weights count rows, and y is ignored."""
        return self._fit(X, self._targets, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        return self._fit(X, self._targets, sample_weight, partial=True)

    def transform(self, X: Any) -> Array:
        """Return each row's code."""
        return self._forward(self._table(X), slice(self._encoder_depth))

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows that these codes stand for."""
        check_is_fitted(self)
        codes = as_table(X)
        if codes.shape[1] != self.n_components_:
            raise ValueError(f"A code has {self.n_components_} columns; got {codes.shape[1]}.")
        return self._forward(codes, slice(self._encoder_depth, None))

    def reconstruction_error(self, X: Any) -> Array:
        """Return each row's squared distance from its reconstruction."""
        table = self._table(X)
        errors = []
        for rows in gen_batches(table.shape[0], max(BATCH_ELEMENTS // table.shape[1], 256)):
            batch = table[rows].toarray() if sparse.issparse(table) else table[rows]
            errors.append(np.square(self._forward(table[rows]) - batch).sum(axis=1))
        return np.concatenate(errors)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the mean reconstruction error, so that higher is better."""
        errors = self.reconstruction_error(X)
        return -float(np.average(errors, weights=as_weights(sample_weight, len(errors))))

    @property
    def n_components_(self) -> int:
        return min(map(len, self.intercepts_[:-1]))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    @property
    def _encoder_depth(self) -> int:
        return [len(b) for b in self.intercepts_].index(self.n_components_) + 1

    def _targets(self, X: Table, resumes: bool) -> Targets:
        return Targets(X, X.shape[1], core.Loss(core.LossKind.squared))

    def _start(self, options: NetworkOptions, stack: Stack, task: Task) -> Weights:
        init = check_choice("init", self.init, ("random", "pca"))
        amplitude = check_real("init_scale", self.init_scale)
        if not options.hidden:
            raise ValueError(f"An autoencoder needs a hidden layer; got {self.hidden_layer_sizes}.")
        coefs, intercepts = super()._start(options, stack, task)
        if init == "random":
            return coefs, [*intercepts[:-1], task.constant_output(task.training)]
        if "distance" in options.units:
            raise ValueError(f"init='pca' needs dot units; got units={self.units!r}.")
        options.require_slopes()
        k = min(*options.hidden, task.X.shape[1], len(task.training))
        pca = HebbianPCA(k, n_threads=options.n_threads).set_output(transform="default")
        pca.fit(task.X, sample_weight=task.shares(task.training))
        reach = float(np.abs(pca.transform(task.X)[task.training]).max()) or 1
        mean, axes = pca.mean_.astype(np.float64), pca.components_.T.astype(np.float64)
        rng = np.random.RandomState([options.seed, 2])
        return small_signal_start(stack, (coefs, intercepts), mean, axes, reach, amplitude, rng)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
