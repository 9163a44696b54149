"""What an `IncrementalPCA` carries from one batch to the next."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._pca.attributes import fitted_attributes, with_signs_fixed
from hebbpca._rows import Rows, open_rows
from hebbpca._streaming.estimator import StreamingPCA
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.stored import export_stream, restore_stream
from hebbpca._streaming.stream import Stream
from hebbpca.decomposition._base import as_in_scikit_learn


@dataclass(frozen=True)
class Running:
    """A stream, and what it lacks if it was resumed from a model's attributes."""

    stream: Stream
    lost_rows: float = 0
    lost_scatter: Array | float = 0  # of each column

    @classmethod
    def empty(cls, count: int, n_features: int) -> Self:
        return cls(Stream.empty(Plan.of(StreamingPCA(count), n_features), thread_count(None)))

    @classmethod
    def resumed(cls, model: Any) -> Self:
        """The 2k rows mean ± √(k/N)·σv, each of weight N/2k, have the model's mean and scatter."""
        F = model.components_ * np.asarray(model.singular_values_, np.float64)[:, None]
        (k, n), N = F.shape, model.n_samples_seen_
        X = model._frame().centre + np.sqrt(k / N) * np.vstack([F, -F])
        rows = open_rows(X, N / (2 * k), n_threads=thread_count(None))
        stream = cls.empty(k, n).with_rows(rows).stream
        return cls(stream, N - 2 * k, N * np.asarray(model.var_) - (F * F).sum(axis=0))

    @property
    def count(self) -> int:
        return self.stream.plan.count

    @property
    def n_rows(self) -> float:
        return self.stream.n_rows + self.lost_rows

    def with_rows(self, rows: Rows) -> Self:
        return replace(self, stream=self.stream.with_rows(rows))

    def attributes(self) -> dict[str, Any]:
        """Those of scikit-learn's `IncrementalPCA`, with its signs."""
        answer = self.stream.answer(thread_count(None))
        seen, moments, found = answer.standardization, answer.moments, answer.findings
        if found.may_miss_components or found.limiting_column is not None:
            warnings.warn(
                "One pass over these rows cannot vouch for the components: it has discarded too "
                "much variance, or a huge column hides the rest. Use PCA, which also reads data "
                "in batches, or StreamingPCA, which names the cause.",
                ConvergenceWarning,
                stacklevel=4,
            )
        lost = self.lost_scatter * seen.gain * seen.gain
        seen = replace(seen, diagonal=seen.diagonal + lost)
        unexplained = max(found.unexplained + float(lost.sum()), 0)
        V = with_signs_fixed(found.vectors)
        attributes = fitted_attributes(found.values, V, seen, FLOAT64, unexplained)
        variances = np.maximum(moments.scatter + self.lost_scatter, 0) / (moments.weight or 1)
        return as_in_scikit_learn(attributes, self.n_rows) | {"var_": variances}

    def export(self) -> dict[str, Any]:
        lost = {"lost_rows": self.lost_rows, "lost_scatter": self.lost_scatter}
        return {"stream": export_stream(self.stream), **lost}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        return cls(restore_stream(stored["stream"]), stored["lost_rows"], stored["lost_scatter"])
