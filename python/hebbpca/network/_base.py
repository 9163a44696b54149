"""What the three networks share: fitting, going on from a fit, and the forward pass."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.dataframes import column_labels
from hebbpca._common.features import check_features
from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._rows.tables import Table, as_table, as_weights
from hebbpca._storage import Stored
from hebbpca._storage.model import Model
from hebbpca.network._engine import Stack, forward
from hebbpca.network._options import NetworkOptions
from hebbpca.network._start import Weights, random_start
from hebbpca.network._task import Targets, Task
from hebbpca.network._training import Training

# Checks the targets and sets their attributes, given X and whether an earlier fit goes on.
ReadTargets = Callable[[Table, bool], Targets]


class Network(Model):
    n_threads: int | None
    coefs_: list[Array]
    intercepts_: list[Array]
    activations_: list[str]
    units_: list[str]
    loss_curve_: list[float]
    t_: int
    _optimizer_state: dict[str, Any]  # its keys are part of the stored format

    _stored_fields: ClassVar[tuple[Stored, ...]] = (Stored("optimizer", "_optimizer_state"),)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, read_targets: ReadTargets, sample_weight: Any, *, partial: bool) -> Self:
        with self._all_or_nothing():
            options = NetworkOptions(self)
            if partial and options.early_stopping:
                raise ValueError("partial_fit holds no rows out: set early_stopping=False.")
            if partial or options.max_iter > 0:
                options.require_slopes()
            resumes = hasattr(self, "coefs_") and (partial or options.warm_start)
            table = as_table(X, "X", self.coefs_[0].dtype.type if resumes else None)
            check_features(self, table.shape[1], column_labels(X), reset=not resumes)
            targets = read_targets(table, resumes)
            stack = options.stack(table.shape[1], targets.n_outputs)
            stack.require_memory(table.dtype)
            task = Task(
                table, targets, as_weights(sample_weight, table.shape[0]), options.n_threads
            )
            if options.early_stopping:
                # Its own stream, so that a warm start holds out the same rows.
                task.hold_out(options.validation_fraction, np.random.RandomState([options.seed, 1]))

            if resumes:
                self._require_same_layers(stack)
                start = self.coefs_, self.intercepts_
            else:
                start = self._start(options, stack, task)
                self.loss_curve_, self.t_ = [], 0
            training = Training(options, stack, task, stack.pack(*start, table.dtype))
            training.earlier_epochs, training.rows_seen = len(self.loss_curve_), self.t_
            if partial:
                if resumes:
                    self._resume_optimizer(training)
                training.epoch()
            else:
                training.until_stalled()
            self._keep(training)
        return self

    def _start(self, options: NetworkOptions, stack: Stack, task: Task) -> Weights:
        rng = np.random.RandomState(options.seed)
        return random_start(stack, options.last_activation, task, rng)

    def _require_same_layers(self, stack: Stack) -> None:
        fitted = [W.shape for W in self.coefs_], self.activations_, self.units_
        asked = stack.shapes, stack.activations, stack.units
        if fitted != asked:
            raise ValueError(
                f"Training can only go on with the fitted layers, {fitted}; these parameters and "
                f"targets need {asked}. Call fit with warm_start=False to start afresh."
            )

    def _resume_optimizer(self, training: Training) -> None:
        state = self._optimizer_state
        if state["solver"] == training.options.solver:
            training.optimizer.n_steps = state["n_steps"]
            for flat, moment in zip(training.moments, state["moments"], strict=False):
                flat[:] = training.stack.pack(moment[0], moment[1], flat.dtype)

    def _keep(self, training: Training) -> None:
        stack, solver, misfits = training.stack, training.options.solver, training.misfits
        self.coefs_, self.intercepts_ = stack.unpack(training.parameters)
        self.activations_, self.units_ = stack.activations, stack.units
        self.n_layers_, self.n_outputs_ = len(stack.shapes) + 1, stack.shapes[-1][1]
        self.n_iter_, self.t_ = len(misfits), training.rows_seen
        self._optimizer_state = {
            "solver": solver,
            "n_steps": training.optimizer.n_steps,
            "moments": [stack.unpack(m) for m in training.moments[: 2 if solver == "adam" else 1]],
        }

        last = misfits[-1] if misfits else training.evaluate(training.parameters, training.examples)
        self.loss_ = last.loss
        self.loss_curve_ = self.loss_curve_ + [misfit.loss for misfit in misfits]
        self.best_loss_ = min(self.loss_curve_, default=self.loss_)
        self.best_validation_score_ = max(training.scores, default=None)
        added = {
            "validation_loss_curve_": [misfit.loss for misfit in training.validation_misfits],
            "validation_scores_": training.scores,
        }
        if not training.task.targets.are_classes:
            added["mae_curve_"] = [misfit.error for misfit in misfits]
            added["validation_mae_curve_"] = [
                misfit.error for misfit in training.validation_misfits
            ]
        earlier = training.earlier_epochs
        for name, values in added.items():
            before = getattr(self, name) if earlier else None
            setattr(self, name, _joined(before, earlier, values, len(misfits)))

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        table = as_table(X)
        check_features(self, table.shape[1], column_labels(X), reset=False)
        return table

    def _forward(self, table: Table, layers: slice = slice(None)) -> Array:
        return forward(
            table,
            self.coefs_[layers],
            self.intercepts_[layers],
            self.activations_[layers],
            self.units_[layers],
            thread_count(self.n_threads),
        )


def _joined(
    before: list[float] | None, n_before: int, added: list[float], n_added: int
) -> list[float] | None:
    """A curve with a value for every epoch, NaN where none was measured; None if none ever was."""
    if not before and not added:
        return None
    return (before or [np.nan] * n_before) + (added or [np.nan] * n_added)
