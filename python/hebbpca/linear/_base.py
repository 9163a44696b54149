"""What the two linear networks share: their parameters, and the loop that trains them."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.parameters import check_choice, check_integer, check_real, draw_seed
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._storage.model import Model
from hebbpca.linear._descent import Path, alternate, conjugate_steps, fixed_steps
from hebbpca.linear._loss import SAME_UNITS, CompressedLoss
from hebbpca.linear._weights import as_pair

_EXPLOSION = 1e6  # times the loss at the start, or of zero weights
_SADDLE_MARGIN = 100  # times tol: a point this close to the minimum is not called a saddle


@dataclass(frozen=True)
class TrainingParameters:
    width: int
    solver: str
    init: tuple[Array, Array] | None
    learning_rate: float | None
    tol: float
    max_iter: int
    seed: int


class LinearNetwork(Model):
    solver: str
    init: Any
    learning_rate: float | None
    tol: float
    max_iter: int
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _training_parameters(self, n_inputs: int, width: int, n_outputs: int) -> TrainingParameters:
        init, rate = self.init, self.learning_rate
        if init is not None and (not isinstance(init, tuple | list) or len(init) != 2):
            raise ValueError(f"init must be a pair (E, D) or None; got {init!r}.")
        return TrainingParameters(
            width,
            check_choice("solver", self.solver, ("exact", "alternating", "gradient")),
            None if init is None else as_pair(init[0], init[1], n_inputs, n_outputs, width),
            None if rate is None else check_real("learning_rate", rate),
            check_real("tol", self.tol, high=1, include_low=True),
            check_integer("max_iter", self.max_iter, 1),
            draw_seed(self.random_state),
        )

    def _keep(self, E: Array, D: Array, losses: list[float]) -> None:
        self.encoder_, self.decoder_ = E, D
        self.loss_curve_, self.loss_, self.n_iter_ = losses, losses[-1], len(losses)

    def _descend(self, compressed: CompressedLoss, parameters: TrainingParameters) -> None:
        E, D = parameters.init or _random_start(compressed, parameters)
        path, tol, losses = _path(compressed, parameters, E, D), parameters.tol, []
        with np.errstate(over="ignore", invalid="ignore"):  # reported below, as divergence
            ceiling = _EXPLOSION * max(compressed.loss(E, D), compressed.loss(0 * E, D))
            if not np.isfinite(ceiling):
                raise ValueError("The loss overflows at init. Start from smaller weights.")
            for E, D in islice(path, parameters.max_iter):
                losses.append(compressed.loss(E, D))
                if not losses[-1] <= (ceiling or np.inf):
                    raise ValueError(
                        f"Training diverged by iteration {len(losses)}. Lower learning_rate from "
                        f"{parameters.learning_rate}, or leave it None."
                    )
                if tol > 0 and compressed.slack(E, D) <= tol:
                    break
        if tol > 0 and (fault := _fault(compressed, parameters, E, D)):
            warn(fault, ConvergenceWarning)
        self._keep(E, D, losses)


def _random_start(
    compressed: CompressedLoss, parameters: TrainingParameters
) -> tuple[Array, Array]:
    rng = np.random.default_rng(parameters.seed)
    shapes = (compressed.A.shape[1], parameters.width), (parameters.width, compressed.B.shape[1])
    E, D = (rng.standard_normal(shape) / np.sqrt(max(shape)) for shape in shapes)
    # E and D share the work of taking X's units to Y's.
    scale = 0.1 * np.sqrt((np.linalg.norm(compressed.B) or 1) / (np.linalg.norm(compressed.A) or 1))
    # Inputs in small units need larger weights, and outputs in small units need smaller ones.
    E *= np.maximum(compressed.gain * np.linalg.norm(compressed.A) / SAME_UNITS, 1)[:, None]
    D *= compressed.output_sizes / (np.linalg.norm(compressed.B) or 1)
    E, D = compressed.seen_part(E) * scale, D * scale
    # On the wrong side of the saddle at zero, the way down can lead straight into it.
    return E, D if compressed.loss(E, D) <= compressed.loss(E, -D) else -D


def _path(compressed: CompressedLoss, parameters: TrainingParameters, E: Array, D: Array) -> Path:
    if parameters.solver == "alternating":
        return alternate(compressed, D)
    if parameters.learning_rate is None:
        return conjugate_steps(compressed, E, D)
    return fixed_steps(compressed, E, D, parameters.learning_rate)


def _fault(
    compressed: CompressedLoss, parameters: TrainingParameters, E: Array, D: Array
) -> str | None:
    if compressed.slack(E, D) > parameters.tol:
        return (
            f"Training had not converged after max_iter={parameters.max_iter} iterations. Raise "
            "max_iter or tol, standardise the columns, or use solver='exact'."
        )
    if compressed.is_saddle(E, D, _SADDLE_MARGIN * parameters.tol):
        return "Training stopped at a saddle. Start elsewhere, or from LossLandscape.escape."
    return None
