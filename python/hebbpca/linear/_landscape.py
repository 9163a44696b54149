"""The loss of a linear network with one hidden layer (Baldi and Hornik 1989)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hebbpca._common.parameters import check_integer, check_real
from hebbpca._common.types import Array
from hebbpca._rows.tables import as_rows, as_targets
from hebbpca._storage import Record, Stored, stored_as
from hebbpca._storage.storable import Storable
from hebbpca.linear._compression import compress
from hebbpca.linear._graded import completed, graded_svd
from hebbpca.linear._loss import CompressedLoss
from hebbpca.linear._weights import as_matrix, as_pair

_LOSS = Record(
    CompressedLoss,
    "A",
    "B",
    "floor",
    "total_weight",
    "x_mean",
    "y_mean",
    "noise",
    "gain",
    "right_inverse",
    "n_axes",
)


@stored_as("linear.LossLandscape")
class LossLandscape(Storable):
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

    _stored_fields = (Stored("loss", "_compressed", _LOSS.export, _LOSS.restore),)

    def __init__(self, X: Any, Y: Any = None) -> None:
        X = as_rows(X)
        self._compressed = compress(X, None if Y is None else as_targets(Y, X.shape[0], np.float64))

    @property
    def eigenvalues(self) -> Array:
        return self._compressed.spectrum[0] ** 2

    def loss(self, encoder: Any, decoder: Any) -> float:
        """Return the sum of the squared errors."""
        return self._compressed.loss(*self._pair(encoder, decoder))

    def gradients(self, encoder: Any, decoder: Any) -> tuple[Array, Array]:
        """Return ∂L/∂E and ∂L/∂D."""
        return self._compressed.gradients(*self._pair(encoder, decoder))

    def best_encoder(self, decoder: Any) -> Array:
        """Return the encoder of least loss for this decoder; of several, the shortest."""
        return self._compressed.best_encoder(
            as_matrix(decoder, "The decoder", None, self._n_outputs)
        )

    def best_decoder(self, encoder: Any) -> Array:
        """Return the decoder of least loss for this encoder; of several, the shortest."""
        return self._compressed.best_decoder(as_matrix(encoder, "The encoder", self._n_inputs))

    def critical_point(self, indices: Iterable[int]) -> tuple[Array, Array]:
        """Return the (E, D) that keeps these eigenvectors, counted from zero, as D's rows.

        `range(k)` gives the minimum. For any invertible T, (ET, T⁻¹D) is critical too.
        """
        last = len(self.eigenvalues) - 1
        listed = indices if isinstance(indices, Iterable) else []
        chosen = [check_integer("Each of indices", index, 0, last) for index in listed]
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(f"indices must list one or more different integers; got {indices!r}.")
        return self._compressed.critical_point(np.array(chosen))

    def classify(self, encoder: Any, decoder: Any, *, tol: float = 1e-6) -> str:
        """Return "minimum", "saddle", or "neither" if the gradients do not vanish.

        They count as vanishing if neither best response would move the outputs by more than
        `tol` times the norm of the least-squares outputs. An output in units so small that its own
        norm is under a hundredth of that is measured against a hundred times its own.
        """
        E, D = self._pair(encoder, decoder)
        if self._compressed.slack(E, D) > check_real("tol", tol):
            return "neither"
        return "saddle" if self._compressed.is_saddle(E, D, tol) else "minimum"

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
        compressed, (E, D) = self._compressed, self._pair(encoder, decoder)
        rows, residual = compressed.decoder_rows(D), compressed.residual(E, D)
        left_out = residual - residual @ rows.T @ rows
        strongest = graded_svd(left_out, compressed.noise)[2][0]
        if len(rows) < len(D):
            idle = np.linalg.svd(D @ rows.T)[0][:, -1]  # idle·D = 0
            reading = compressed.solve(compressed.B @ strongest) * (1 - cosine)
            size = np.sqrt(np.hypot.reduce(reading)) or 1
            return E + np.outer(reading / size - E @ idle, idle), D + size * np.outer(
                idle, strongest
            )
        kept = graded_svd(compressed.A @ E @ D, compressed.noise)[2]
        # If fewer directions carry any output than D has rows, the weakest is one of the others.
        weakest = kept[-1] if len(kept) == len(D) else completed(kept @ rows.T, len(D))[-1] @ rows
        turned = D + np.outer(D @ weakest, cosine * (weakest + step * strongest) - weakest)
        return E + compressed.best_encoder(turned) - compressed.best_encoder(D), turned

    @property
    def _n_inputs(self) -> int:
        return len(self._compressed.x_mean)

    @property
    def _n_outputs(self) -> int:
        return len(self._compressed.y_mean)

    def _pair(self, encoder: Any, decoder: Any) -> tuple[Array, Array]:
        return as_pair(encoder, decoder, self._n_inputs, self._n_outputs)
