"""The multilayer perceptron for classes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import column_or_1d

from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca._rows.tables import Table, as_labels, as_targets
from hebbpca._storage import Stored, stored_as
from hebbpca.network._base import Network
from hebbpca.network._task import Targets


@stored_as("network.MLPClassifier")
class MLPClassifier(ClassifierMixin, Network):  # type: ignore[misc]
    """A multilayer perceptron that minimises the cross-entropy of its classes.

    The parameters and attributes are `MLPRegressor`'s, without `loss`, `quantile` and the curves
    of the absolute error. The validation score is the accuracy.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted. For a 0/1 matrix with a column a label, the columns' numbers.
    out_activation_ : {"logistic", "softmax"}
        What turns the last layer's outputs into probabilities. Two classes share one logistic
        output, and a matrix of labels has one each.

    Examples
    --------
    >>> import numpy as np
    >>> from hebbpca.network import MLPClassifier
    >>> X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    >>> y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    >>> model = MLPClassifier((16,), learning_rate_init=0.02, early_stopping=True).fit(X, y)
    >>> model.predict([[0.5, 0.5], [0.5, -0.5]]).tolist()
    ['same', 'opposite']
    """

    classes_: Array
    _is_multilabel: bool

    _stored_fields = (Stored("is_multilabel", "_is_multilabel"),)

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        *,
        activation: str | Sequence[str] = "relu",
        units: str | Sequence[str] = "dot",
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
        """Train on X and y: a label a row, or a 0/1 matrix of labels. Weights count rows."""
        return self._fit(X, partial(self._targets, y, None), sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must list all the `classes`."""
        if classes is None and not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._fit(X, partial(self._targets, y, classes), sample_weight, partial=True)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest label, or a 0/1 matrix if the model was fitted on one."""
        logits = self._logits(X)
        return (logits > 0).astype(int) if self._is_multilabel else self.classes_[logits.argmax(1)]

    def predict_proba(self, X: Any) -> Array:
        """Return the probabilities, with a column for each of `classes_`."""
        logits = self._logits(X)
        return np.asarray(
            special.expit(logits) if self._is_multilabel else special.softmax(logits, 1)
        )

    def predict_log_proba(self, X: Any) -> Array:
        """Return the probabilities' logarithms, which stay finite where those round to 0."""
        logits = self._logits(X)
        return np.asarray(
            special.log_expit(logits) if self._is_multilabel else special.log_softmax(logits, 1)
        )

    def _logits(self, X: Any) -> Array:
        outputs = self._forward(self._table(X))
        if outputs.shape[1] < len(self.classes_):  # softmax(0, z) = (1 − σ(z), σ(z))
            return np.hstack([np.zeros_like(outputs), outputs])
        return outputs

    def _targets(self, y: Any, classes: Any, X: Table, resumes: bool) -> Targets:
        y = check_array(as_labels(y, X.shape[0]), dtype=None, ensure_2d=False, input_name="y")
        multilabel = bool(is_multilabel(y))
        if resumes and multilabel != self._is_multilabel:
            raise ValueError(f"y of shape {y.shape} is not the kind of labels that was fitted.")
        self._is_multilabel = multilabel
        if multilabel:
            values, self.classes_ = as_targets(y, X.shape[0], X.dtype), np.arange(y.shape[1])
            if not np.isin(values, (0, 1)).all():
                raise ValueError(f"A matrix of labels must hold 0 and 1; got {np.unique(y)}.")
        else:
            numbers = self._class_numbers(column_or_1d(y, warn=True), classes, resumes)
            values = numbers.astype(X.dtype)[:, None]
        n_classes = len(self.classes_)
        if not multilabel and n_classes != 2:
            self.out_activation_ = "softmax"
            return Targets(values, n_classes, core.Loss(core.LossKind.softmax))
        self.out_activation_ = "logistic"
        return Targets(values, values.shape[1], core.Loss(core.LossKind.logistic))

    def _class_numbers(self, y: Array, classes: Any, resumes: bool) -> Array:
        check_classification_targets(y)
        labels, numbers = np.unique(y, return_inverse=True)
        listed = labels if classes is None else np.unique(classes)
        if not resumes:
            self.classes_ = listed
        elif classes is not None and not np.array_equal(listed, self.classes_):
            raise ValueError(f"classes={listed} differs from the fitted {self.classes_}.")
        if len(self.classes_) > 2**24:  # float32 counts no further
            raise ValueError(f"There may be 2**24 classes at most; got {len(self.classes_)}.")
        number_of = {label: number for number, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in number_of]:
            raise ValueError(f"y has labels {unknown} outside the classes {self.classes_}.")
        return np.array([number_of[label] for label in labels.tolist()])[numbers]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
