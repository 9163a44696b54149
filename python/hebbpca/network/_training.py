"""The loop over epochs: learning curves, schedules, stopping, and divergence."""

import math
import warnings
from collections.abc import Generator
from contextlib import closing
from typing import NoReturn

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca.network._engine import Stack
from hebbpca.network._settings import Settings
from hebbpca.network._task import Task

_EXPLOSION = 100  # times the loss of knowing nothing
_LOWEST_RATE = 1e-6


class Training:
    """One call's training. It changes its own flat arrays in place, and never a model's."""

    def __init__(self, settings: Settings, stack: Stack, task: Task, parameters: Array) -> None:
        self.settings, self.stack, self.task = settings, stack, task
        self.parameters = parameters
        self.moments = [stack.zeros(parameters.dtype) for _ in range(2)]
        self.optimizer = settings.optimizer()
        self.optimizer.alpha /= task.mean_weight(task.training)  # weights count rows
        self.earlier_epochs = self.rows_seen = 0
        self.tallies: list[core.Tally] = []
        self.validation_tallies: list[core.Tally] = []
        self.scores: list[float] = []
        self._examples = task.examples(task.training)

    def epoch(self) -> float:
        settings, optimizer = self.settings, self.optimizer
        if settings.schedule == "invscaling":
            optimizer.learning_rate = (
                settings.learning_rate / (self.rows_seen + 1) ** settings.power_t
            )
        seed = settings.seed << 32 | (self.earlier_epochs + len(self.tallies))
        velocity, square = self.moments
        tally = core.train_epoch(
            self.stack.layers,
            self.parameters,
            velocity,
            square,
            self._examples,
            self.task.targets.loss,
            optimizer,
            settings.batch_size,
            seed if settings.shuffle else None,
            settings.n_threads,
        )
        self.tallies.append(tally)
        self.rows_seen += len(self.task.training)
        # An infinite mean square would stop Adam dead, with nothing else to show for it.
        if (
            not math.isfinite(tally.loss + float(square.max()))
            or not np.isfinite(self.parameters).all()
        ):
            self._diverged("the loss, its gradient or the weights overflowed")
        return tally.loss

    def until_stalled(self) -> None:
        """Train while the loss or the validation score improves; keep the best-scoring weights."""
        settings, start = self.settings, self.parameters.copy()
        best, best_parameters, stale = -math.inf, self.parameters, 0
        with closing(self._merits()) as merits:
            for merit in merits:
                stale = stale + 1 if merit < best + settings.tol else 0
                if merit > best and settings.early_stopping:
                    best_parameters = self.parameters.copy()
                best = max(best, merit)
                if stale <= settings.patience:
                    continue
                if settings.schedule != "adaptive" or self.optimizer.learning_rate <= _LOWEST_RATE:
                    break
                self.optimizer.learning_rate /= 5
                stale = 0
        self.parameters = best_parameters
        if self.tallies:
            self._refuse_explosion(start)
            if stale <= settings.patience:
                warnings.warn(
                    f"Training had not converged after max_iter={settings.max_iter} epochs. "
                    "Raise max_iter or tol.",
                    ConvergenceWarning,
                    stacklevel=4,
                )

    def evaluate(self, parameters: Array, examples: core.Examples | None = None) -> core.Tally:
        """The mean loss, without the penalty, and error; by default on the training rows."""
        return core.evaluate(
            self.stack.layers,
            parameters,
            examples or self._examples,
            self.task.targets.loss,
            self.settings.n_threads,
        )

    def _merits(self) -> Generator[float, None, None]:
        """Run an epoch for each item, and yield the figure that should rise."""
        settings, task = self.settings, self.task
        if settings.early_stopping:
            held_out = task.examples(task.validation)
            baseline = self._constant_loss(task.validation) or 1
        bar = tqdm(total=settings.max_iter, unit="epoch") if settings.verbose else None
        try:
            for _ in range(settings.max_iter):
                shown = {"loss": self.epoch()}
                if settings.early_stopping:
                    tally = self.evaluate(self.parameters, held_out)
                    if not math.isfinite(tally.loss):
                        self._diverged("the validation loss overflowed")
                    missed = tally.error if task.targets.are_classes else tally.loss / baseline
                    self.validation_tallies.append(tally)
                    self.scores.append(shown.setdefault("score", 1 - missed))
                if bar is not None:
                    bar.set_postfix(shown, refresh=False)
                    bar.update()
                yield shown.get("score", -shown["loss"])
        finally:
            if bar is not None:
                bar.close()

    def _constant_loss(self, rows: Array) -> float:
        constant = self.stack.zeros(self.parameters.dtype)
        self.stack.blocks(constant)[-1][-1] = self.task.constant_output(rows)
        return self.evaluate(constant, self.task.examples(rows)).loss

    def _refuse_explosion(self, start: Array) -> None:
        """A loss can explode and stay finite, as when the blast has killed every ReLU."""
        rows = self.task.training
        sample = self.task.examples(rows[:: 1 + len(rows) // 256].copy())
        suspect = max(self.tallies[-1].loss, self.evaluate(self.parameters, sample).loss)
        if suspect <= _EXPLOSION * self.evaluate(start, sample).loss:
            return
        first, last = self.evaluate(start).loss, self.evaluate(self.parameters).loss
        reference = max(first, self._constant_loss(rows))
        # From a perfect start on constant targets, any step at all would look like an explosion.
        rounding = (100 * float(np.finfo(start.dtype).eps)) ** 2 * self.evaluate(0 * start).loss
        if reference > rounding and not last <= _EXPLOSION * reference:
            self._diverged(f"the loss rose from {first:.3g} to {last:.3g}")

    def _diverged(self, symptom: str) -> NoReturn:
        raise ValueError(
            f"Training diverged by epoch {len(self.tallies)}: {symptom}. Lower learning_rate_init "
            f"from {self.settings.learning_rate}, or standardise the inputs and targets."
        )
