"""What an `IncrementalPCA` carries from one batch to the next."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.records import record
from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._pca.attributes import fitted_attributes, with_signs_fixed
from hebbpca._rows import Batch, Rows, open_rows
from hebbpca._streaming.estimator import StreamingPCA
from hebbpca._streaming.plan import ALWAYS_EXACT, Plan
from hebbpca._streaming.stored import export_stream, restore_stream
from hebbpca._streaming.stream import Stream
from hebbpca.decomposition._base import as_in_scikit_learn


@record
class Running:
    """A stream, and what it lacks if it was resumed from a model's attributes.

    Reading the exact solver's stream costs n³, which beside small batches is far more than
    scikit-learn's update. So a small first batch also goes to the block solver, which gives the
    same answer for it. A model that is read then, as one that is read after each batch is, goes on
    with that stream.
    """

    stream: Stream
    lost_rows: float = 0
    lost_scatter: Array | float = 0  # of each column
    if_read: Stream | None = None

    @classmethod
    def empty(cls, count: int, n_features: int, n_threads: int) -> Self:
        return cls(Stream.empty(Plan.of(StreamingPCA(count), n_features), n_threads))

    @classmethod
    def resumed(cls, model: Any, n_threads: int) -> Self:
        """The 2k rows mean ± √(k/N)·σv, each of weight N/2k, have the model's mean and scatter."""
        F = model.components_ * np.asarray(model.singular_values_, np.float64)[:, None]
        (k, n), N = F.shape, model.n_samples_seen_
        X = model._frame().centre + np.sqrt(k / N) * np.vstack([F, -F])
        rows = open_rows(X, N / (2 * k), n_threads=n_threads)
        stream = cls.empty(k, n, n_threads).stream.with_rows(rows)
        return cls(stream, N - 2 * k, N * np.asarray(model.var_) - (F * F).sum(axis=0))

    @property
    def count(self) -> int:
        return self.stream.plan.count

    @property
    def n_rows(self) -> float:
        return self.stream.n_rows + self.lost_rows

    def with_rows(self, rows: Rows, n_threads: int) -> Self:
        stream, if_read = self.stream.with_rows(rows), None
        if self._is_often_read:  # each reading would empty the buffer anew
            stream = stream.with_buffer_emptied(n_threads)
        elif not self.stream.n_rows and _is_dear_to_read(stream.plan, rows):
            plan = Plan.of(StreamingPCA(self.count, solver="block"), rows.n_features)
            if_read = Stream.empty(plan, n_threads).with_rows(rows)
        return replace(self, stream=stream, if_read=if_read)

    def with_plain_rows(self, X: Array) -> Self | None:
        """As `Stream.with_plain_rows`."""
        stream = None if self._is_often_read else self.stream.with_plain_rows(X)
        return None if stream is None else type(self)(stream, self.lost_rows, self.lost_scatter)

    @property
    def _is_often_read(self) -> bool:
        return bool(self.stream.plan.parameters["solver"] == "block")

    def for_reading(self) -> Self:
        return type(self)(self.if_read) if self.if_read else self

    def attributes(self) -> dict[str, Any]:
        """Those of scikit-learn's `IncrementalPCA`, with its signs."""
        answer = self.stream.answer(thread_count(None))
        seen, moments, found = answer.standardization, answer.moments, answer.findings
        if found.may_miss_components or found.limiting_column is not None:
            warn(
                "One pass over these rows cannot vouch for the components: it has discarded too "
                "much variance, or a huge column hides the rest. Use PCA, which also reads data "
                "in batches, or StreamingPCA, which names the cause.",
                ConvergenceWarning,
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


def _is_dear_to_read(plan: Plan, rows: Rows) -> bool:
    """Whether the scatter's eigenpairs cost more than scikit-learn's SVD of k + N rows."""
    if plan.solver != "exact" or plan.n_features <= ALWAYS_EXACT:
        return False
    is_host_batch = isinstance(rows, Batch) and rows.is_on_host
    k, N = plan.count, rows.known_length or 0
    # The block solver takes a first batch of up to 8k rows in exactly: see factor.cpp.
    return is_host_batch and 8 * k >= N and 2 * (k + N) <= plan.n_features
