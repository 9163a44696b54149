"""The loop over epochs: learning curves, schedules, stopping, and divergence."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import NoReturn

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import network as core
from hebbpca.network._engine import Stack
from hebbpca.network._options import NetworkOptions
from hebbpca.network._task import Task

_EXPLOSION = 100  # times the loss of knowing nothing
_LOWEST_RATE = 1e-6


class Training:
    """One call's training. It changes its own flat arrays in place, and never a model's."""

    def __init__(
        self, options: NetworkOptions, stack: Stack, task: Task, parameters: Array
    ) -> None:
        self.options, self.stack, self.task = options, stack, task
        self.parameters = parameters
        self.moments = [stack.zeros(parameters.dtype) for _ in range(2)]
        self.optimizer = options.optimizer()
        self.optimizer.alpha /= task.mean_weight(task.training)  # weights count rows
        self.earlier_epochs = self.rows_seen = 0
        self.misfits: list[core.Misfit] = []
        self.validation_misfits: list[core.Misfit] = []
        self.scores: list[float] = []
        self.examples = task.examples(task.training)

    def epoch(self) -> float:
        options, optimizer = self.options, self.optimizer
        # A fresh optimiser starts at the full rate, in a warm start too, as scikit-learn's does.
        if options.schedule == "invscaling" and optimizer.n_steps > 0:
            optimizer.learning_rate = (
                options.learning_rate / (self.rows_seen + 1) ** options.power_t
            )
        seed = options.seed << 32 | (self.earlier_epochs + len(self.misfits))
        velocity, square = self.moments
        misfit = core.train_epoch(
            self.stack.layers,
            self.parameters,
            velocity,
            square,
            self.examples,
            self.task.targets.loss,
            optimizer,
            options.batch_size,
            seed if options.shuffle else None,
            options.n_threads,
        )
        self.misfits.append(misfit)
        self.rows_seen += len(self.task.training)
        # An infinite mean square would stop Adam dead, with nothing else to show for it.
        if (
            not math.isfinite(misfit.loss + float(square.max()))
            or not np.isfinite(self.parameters).all()
        ):
            self._diverged("the loss, its gradient or the weights overflowed")
        return misfit.loss

    def until_stalled(self) -> None:
        """Train while the loss or the validation score improves; keep the best-scoring weights."""
        options, start = self.options, self.parameters.copy()
        best, best_parameters, stale = -math.inf, self.parameters, 0
        with closing(self._merits()) as merits:
            for merit in merits:
                stale = stale + 1 if merit < best + options.tol else 0
                if merit > best and options.early_stopping:
                    best_parameters = self.parameters.copy()
                best = max(best, merit)
                if stale <= options.patience:
                    continue
                if options.schedule != "adaptive" or self.optimizer.learning_rate <= _LOWEST_RATE:
                    break
                self.optimizer.learning_rate /= 5
                stale = 0
        self.parameters = best_parameters
        if self.misfits:
            self._refuse_explosion(start)
            self._warn_if_unfinished(has_stalled=stale > options.patience)

    def evaluate(self, parameters: Array, examples: core.Examples) -> core.Misfit:
        """The mean loss, without the penalty, and the mean error."""
        loss, n_threads = self.task.targets.loss, self.options.n_threads
        return core.evaluate(self.stack.layers, parameters, examples, loss, n_threads)

    def _merits(self) -> Generator[float, None, None]:
        """Run an epoch for each item, and yield the figure that should rise."""
        options, task = self.options, self.task
        if options.early_stopping:
            held_out = task.examples(task.validation)
            baseline = self._constant_loss(task.validation) or 1
        bar = tqdm(total=options.max_iter, unit="epoch") if options.verbose else None
        try:
            for _ in range(options.max_iter):
                loss = self.epoch()
                merit, shown = -loss, {"loss": loss}
                if options.early_stopping:
                    misfit = self.evaluate(self.parameters, held_out)
                    if not math.isfinite(misfit.loss):
                        self._diverged("the validation loss overflowed")
                    missed = misfit.error if task.targets.are_classes else misfit.loss / baseline
                    self.validation_misfits.append(misfit)
                    merit = shown["score"] = 1 - missed
                    self.scores.append(merit)
                if bar is not None:
                    bar.set_postfix(shown, refresh=False)
                    bar.update()
                yield merit
        finally:
            if bar is not None:
                bar.close()

    def _constant_loss(self, rows: Array) -> float:
        constant = self.stack.zeros(self.parameters.dtype)
        self.stack.blocks(constant)[-1][-1] = self.task.constant_output(rows)
        return self.evaluate(constant, self.task.examples(rows)).loss

    def _warn_if_unfinished(self, *, has_stalled: bool) -> None:
        """Inputs in huge units can stall training at a loss that is useless, but never rose."""
        faults = []
        if not has_stalled:
            faults.append(
                f"Training had not converged after max_iter={self.options.max_iter} epochs. "
                "Raise max_iter or tol."
            )
        rows, loss = self.task.training, self.misfits[-1].loss
        # A sample of the rows is enough to clear nearly every fit.
        if loss > _EXPLOSION * self._constant_loss(_sample_of(rows)):
            constant = self._constant_loss(rows)
            is_spread = constant > self._rounding_loss()
            if is_spread and loss > _EXPLOSION * constant:
                faults.append(
                    f"The loss ended at {loss:.3g}, and a constant output would have "
                    f"{constant:.3g}. Standardize the inputs and targets."
                )
        if faults:
            warn(" ".join(faults), ConvergenceWarning)

    def _rounding_loss(self) -> float:
        """The loss that the targets' rounding alone could cause."""
        of_zeros = self.evaluate(np.zeros_like(self.parameters), self.examples).loss
        return (100 * float(np.finfo(self.parameters.dtype).eps)) ** 2 * of_zeros

    def _refuse_explosion(self, start: Array) -> None:
        """A loss can explode and stay finite, as when one huge step has turned off every ReLU."""
        rows = self.task.training
        sample = self.task.examples(_sample_of(rows))
        suspect = max(self.misfits[-1].loss, self.evaluate(self.parameters, sample).loss)
        if suspect <= _EXPLOSION * self.evaluate(start, sample).loss:
            return
        first, last = (self.evaluate(each, self.examples).loss for each in (start, self.parameters))
        reference = max(first, self._constant_loss(rows))
        # From a perfect start on constant targets, any step at all would look like an explosion.
        if reference > self._rounding_loss() and not last <= _EXPLOSION * reference:
            self._diverged(f"the loss rose from {first:.3g} to {last:.3g}")

    def _diverged(self, symptom: str) -> NoReturn:
        raise ValueError(
            f"Training diverged by epoch {len(self.misfits)}: {symptom}. Lower learning_rate_init "
            f"from {self.options.learning_rate}, or standardise the inputs and targets."
        )


def _sample_of(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // 256].copy()
