from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

class Activation:
    identity: Activation
    logistic: Activation
    tanh: Activation
    relu: Activation
    sign: Activation

class Unit:
    dot: Unit
    distance: Unit

class LossKind:
    squared: LossKind
    quantile: LossKind
    logistic: LossKind
    softmax: LossKind

class Method:
    momentum: Method
    nesterov: Method
    adam: Method

class Layer:
    def __init__(
        self, n_inputs: int, n_units: int, activation: Activation, unit: Unit, learns_bias: bool
    ) -> None: ...

class Loss:
    kind: LossKind
    quantile: float
    def __init__(self, kind: LossKind, quantile: float = ...) -> None: ...

class Optimizer:
    learning_rate: float
    alpha: float
    n_steps: int
    def __init__(
        self,
        method: Method,
        learning_rate: float,
        momentum: float,
        beta_2: float = ...,
        epsilon: float = ...,
        alpha: float = ...,
    ) -> None: ...

class Misfit:
    loss: float
    error: float

class Rows:
    @overload
    def __init__(self, dense: NDArray[Any]) -> None: ...
    @overload
    def __init__(
        self,
        values: NDArray[Any],
        columns: NDArray[np.int32],
        starts: NDArray[Any],
        n_cols: int,
        background: NDArray[Any] | None = ...,
    ) -> None: ...

class Examples:
    def __init__(
        self, inputs: Rows, targets: Rows, weights: NDArray[Any] | None, rows: NDArray[np.intp]
    ) -> None: ...

def departures(
    dense: NDArray[Any], background: NDArray[Any], n_threads: int
) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.intp]]: ...
def zeros(layers: Sequence[Layer], dtype: np.dtype[Any]) -> NDArray[Any]: ...
def blocks(layers: Sequence[Layer], flat: NDArray[Any]) -> list[NDArray[Any]]: ...
def predict(
    layers: Sequence[Layer], parameters: NDArray[Any], inputs: Rows, n_threads: int
) -> NDArray[Any]: ...
def evaluate(
    layers: Sequence[Layer],
    parameters: NDArray[Any],
    examples: Examples,
    loss: Loss,
    n_threads: int,
) -> Misfit: ...
def train_epoch(
    layers: Sequence[Layer],
    parameters: NDArray[Any],
    velocity: NDArray[Any],
    square: NDArray[Any],
    examples: Examples,
    loss: Loss,
    optimizer: Optimizer,
    batch_size: int,
    seed: int | None,
    n_threads: int,
) -> Misfit: ...
