"""The parameters that all networks share, checked."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from hebbpca._common.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_real,
    draw_seed,
)
from hebbpca._common.threads import thread_count
from hebbpca._core import network as core
from hebbpca.network._engine import ACTIVATIONS, UNITS, Stack

_AUTO_BATCH_SIZE = 200  # scikit-learn's


class NetworkOptions:
    def __init__(self, model: Any) -> None:
        sizes = model.hidden_layer_sizes
        self.hidden = [
            check_integer("Each of hidden_layer_sizes", size, 1)
            for size in (sizes if _is_list(sizes) else [sizes])
        ]
        self.activations = self._per_layer("activation", model.activation, (*ACTIVATIONS, "sign"))
        # As in scikit-learn, one name also sizes the output layer's first weights.
        named = self.activations if _is_list(model.activation) else [model.activation]
        self.last_activation = str(named[-1]) if named else "identity"
        self.units = self._per_layer("units", model.units, UNITS)

        self.solver = check_choice("solver", model.solver, ("adam", "sgd"))
        schedules = ("constant", "invscaling", "adaptive")
        schedule = check_choice("learning_rate", model.learning_rate, schedules)
        self.schedule = schedule if self.solver == "sgd" else "constant"
        self.learning_rate = check_real("learning_rate_init", model.learning_rate_init)
        self.power_t = check_real("power_t", model.power_t, include_low=True)
        self.alpha = check_real("alpha", model.alpha, include_low=True)
        self.momentum = check_real("momentum", model.momentum, 0, 1, include_low=True)
        self.nesterov = check_flag("nesterovs_momentum", model.nesterovs_momentum)
        self.beta_1 = check_real("beta_1", model.beta_1, 0, 1, include_low=True)
        self.beta_2 = check_real("beta_2", model.beta_2, 0, 1, include_low=True)
        self.epsilon = check_real("epsilon", model.epsilon)

        is_auto = isinstance(model.batch_size, str) and model.batch_size == "auto"
        batch_size = _AUTO_BATCH_SIZE if is_auto else model.batch_size
        self.batch_size = check_integer("batch_size, unless 'auto',", batch_size, 1)
        self.max_iter = check_integer("max_iter", model.max_iter, 0)
        self.shuffle = check_flag("shuffle", model.shuffle)
        self.tol = check_real("tol", model.tol, include_low=True)
        self.patience = model.n_iter_no_change
        if self.patience != np.inf:
            check_integer("n_iter_no_change", self.patience, 1)
        self.early_stopping = check_flag("early_stopping", model.early_stopping)
        self.validation_fraction = check_real(
            "validation_fraction",
            model.validation_fraction,
            high=1,
            include_low=not self.early_stopping,
        )
        self.warm_start = check_flag("warm_start", model.warm_start)
        verbose = model.verbose
        self.verbose = check_flag(
            "verbose", bool(verbose) if isinstance(verbose, Integral) else verbose
        )
        self.n_threads = thread_count(model.n_threads)
        self.seed = draw_seed(model.random_state)

    def _per_layer(self, name: str, value: Any, choices: Collection[str]) -> list[str]:
        if not _is_list(value):
            return [check_choice(name, value, choices)] * len(self.hidden)
        if len(value) != len(self.hidden):
            raise ValueError(
                f"{name} must be one name, or one for each of the {len(self.hidden)} hidden "
                f"layers; got {value!r}."
            )
        return [str(check_choice(name, each, choices)) for each in value]

    def stack(self, n_inputs: int, n_outputs: int) -> Stack:
        widths = [n_inputs, *self.hidden, n_outputs]
        return Stack(widths, [*self.activations, "identity"], [*self.units, "dot"])

    def require_slopes(self) -> None:
        if "sign" in self.activations:
            raise ValueError(
                "activation='sign' has no slope, so it cannot be trained. Train with 'tanh', or "
                "call fit with max_iter=0 and then set coefs_ and intercepts_."
            )

    def optimizer(self) -> core.Optimizer:
        if self.solver == "adam":
            method, momentum = core.Method.adam, self.beta_1
        else:
            method = core.Method.nesterov if self.nesterov else core.Method.momentum
            momentum = self.momentum
        return core.Optimizer(
            method, self.learning_rate, momentum, self.beta_2, self.epsilon, self.alpha
        )


def _is_list(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str)
