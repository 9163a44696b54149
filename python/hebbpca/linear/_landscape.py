"""The loss of a linear network with one hidden layer (Baldi and Hornik 1989)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hebbpca._common.parameters import check_integer, check_real
from hebbpca._common.tables import as_rows, as_targets
from hebbpca._common.types import Array
from hebbpca.linear._problem import Problem
from hebbpca.linear._weights import as_matrix, as_pair


class LossLandscape:
    """The loss L(E, D) = ‖Y − XED‖² of an encoder E (n × k) and a decoder D (k × m).

    X and Y are centred first, which is what the best biases do. The loss is a sum over the rows.

    Parameters
    ----------
    X : array or sparse matrix of shape (N, n)
    Y : array of shape (N, m) or (N,), optional
        By default X, which makes the network an autoencoder.

    Attributes
    ----------
    eigenvalues : ndarray of shape (min(N, m),)
        Those of Σ = Syx·Sxx⁺·Sxy, largest first: the loss that each eigenvector can remove.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca.linear import LossLandscape
    >>> landscape = LossLandscape(load_iris().data)
    >>> landscape.classify(*landscape.critical_point([0, 1]))
    'minimum'
    >>> saddle = landscape.critical_point([0, 2])
    >>> landscape.classify(*saddle), round(landscape.loss(*saddle), 1)
    ('saddle', 39.7)
    >>> round(landscape.loss(*landscape.escape(*saddle, step=1)), 1)
    27.5
    """

    def __init__(self, X: Any, Y: Any = None) -> None:
        X = as_rows(X)
        self._problem = Problem(X, None if Y is None else as_targets(Y, X.shape[0], np.float64))
        self._n_inputs, self._n_outputs = X.shape[1], self._problem.B.shape[1]

    @property
    def eigenvalues(self) -> Array:
        return self._problem.spectrum[0] ** 2

    def loss(self, encoder: Any, decoder: Any) -> float:
        """Return the sum of the squared errors."""
        return self._problem.loss(*self._pair(encoder, decoder))

    def gradients(self, encoder: Any, decoder: Any) -> tuple[Array, Array]:
        """Return ∂L/∂E and ∂L/∂D."""
        return self._problem.gradients(*self._pair(encoder, decoder))

    def best_encoder(self, decoder: Any) -> Array:
        """Return the encoder of least loss for this decoder; of several, the shortest."""
        return self._problem.best_encoder(as_matrix(decoder, "The decoder", None, self._n_outputs))

    def best_decoder(self, encoder: Any) -> Array:
        """Return the decoder of least loss for this encoder; of several, the shortest."""
        return self._problem.best_decoder(as_matrix(encoder, "The encoder", self._n_inputs))

    def critical_point(self, indices: Iterable[int]) -> tuple[Array, Array]:
        """Return the (E, D) that keeps these eigenvectors, counted from zero, as D's rows.

        `range(k)` gives the minimum. For any invertible T, (ET, T⁻¹D) is critical too.
        """
        last = len(self.eigenvalues) - 1
        listed = indices if isinstance(indices, Iterable) else []
        chosen = [check_integer("Each of indices", index, 0, last) for index in listed]
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(f"indices must list one or more different integers; got {indices!r}.")
        return self._problem.critical_point(np.array(chosen))

    def classify(self, encoder: Any, decoder: Any, *, tol: float = 1e-6) -> str:
        """Return "minimum", "saddle", or "neither" if the gradients do not vanish.

        They count as vanishing if neither best response would move the outputs by more than
        `tol` times the norm of the least-squares outputs.
        """
        E, D = self._pair(encoder, decoder)
        if self._problem.slack(E, D) > check_real("tol", tol):
            return "neither"
        return "saddle" if self._problem.is_saddle(E, D, tol) else "minimum"

    def escape(
        self, encoder: Any, decoder: Any, *, step: float = 0.1, tol: float = 1e-6
    ) -> tuple[Array, Array]:
        """Return an (E, D) below this saddle. `tol` is that of `classify`.

        The weakest eigenvector kept turns by arctan(`step`) towards the strongest left out. The
        loss drops by step²/(1 + step²) times the difference of their eigenvalues. If a hidden
        unit is idle, it takes up the new eigenvector instead, with the drop of a weakest of 0.
        """
        cosine = 1 / np.hypot(1, check_real("step", step))
        if (kind := self.classify(encoder, decoder, tol=tol)) != "saddle":
            raise ValueError(f"Only a saddle can be escaped; these weights classify as {kind!r}.")
        problem, (E, D) = self._problem, self._pair(encoder, decoder)
        strongest = np.linalg.svd(problem.residual(E, D), full_matrices=False)[2][0]
        _, _, rows = problem.decoder_svd(D)
        if len(rows) < len(D):
            idle = np.linalg.svd(D @ rows.T)[0][:, -1]  # idle·D = 0
            reading = problem.solve(problem.B @ strongest) * (1 - cosine)
            size = np.sqrt(np.hypot.reduce(reading)) or 1
            return E + np.outer(reading / size - E @ idle, idle), D + size * np.outer(
                idle, strongest
            )
        weakest = np.linalg.svd(problem.B @ rows.T)[2][-1] @ rows
        turned = D + np.outer(D @ weakest, cosine * (weakest + step * strongest) - weakest)
        return E + problem.best_encoder(turned) - problem.best_encoder(D), turned

    def _pair(self, encoder: Any, decoder: Any) -> tuple[Array, Array]:
        return as_pair(encoder, decoder, self._n_inputs, self._n_outputs)
