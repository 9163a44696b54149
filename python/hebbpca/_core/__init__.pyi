from collections.abc import Callable
from enum import Enum
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Array = NDArray[Any]
_Doubles = NDArray[np.float64]
_History = tuple[NDArray[np.int64], NDArray[np.int64], _Doubles, _Doubles]

class Isa(Enum):
    portable = 0
    avx2 = 1
    avx512 = 2

def best_isa() -> Isa: ...
def limit_isa(limit: Isa, /) -> None: ...

# Rules

class Perceptron64:
    def __init__(self, weights: _Array, /) -> None: ...
    def weights(self) -> _Array: ...
    def forward(self, X: _Array, /) -> _Array: ...

class Rule64(Perceptron64):
    def gradient(self, X: _Array, /) -> _Array: ...
    def rayleigh_quotients(self, X: _Array, /) -> _Doubles: ...
    def update(self, X: _Array, rate: float, /) -> None: ...
    def train(self, X: _Array, n_steps: int, rate: float, /) -> _History: ...

class Hebb64(Rule64): ...
class Oja64(Rule64): ...
class Sanger64(Rule64): ...

Perceptron32 = Perceptron64
Hebb32 = Hebb64
Oja32 = Oja64
Sanger32 = Sanger64

# Statistics

class Precision(Enum):
    float32 = 0
    float64 = 1

class Moments:
    rows: int
    weight: float
    mean: _Doubles
    scatter: _Doubles
    magnitude: _Doubles
    def __init__(
        self, rows: int, weight: float, mean: ArrayLike, scatter: ArrayLike, magnitude: ArrayLike, /
    ) -> None: ...
    def __add__(self, other: Moments, /) -> Moments: ...

class Frame:
    centre: _Doubles
    gain: _Doubles
    spread: float
    def __init__(self, centre: ArrayLike, gain: ArrayLike, spread: float, /) -> None: ...

class Cost:
    latency: float
    read: float
    column: float
    scatter: float
    float32_is_faster: bool
    def __init__(
        self, latency: float, read: float, column: float, scatter: float, float32_is_faster: bool
    ) -> None: ...

# Sources

class LocalSource:
    n_features: int
    def cost(self) -> Cost: ...
    def moments(self) -> Moments: ...
    def hebbian(self, frame: Frame, W: _Array, precision: Precision, /) -> _Doubles: ...
    def scatter(self, frame: Frame, precision: Precision, /) -> _Doubles: ...
    def project(self, frame: Frame, W: _Array, out: _Array, /) -> None: ...

class DenseSource(LocalSource):
    def __init__(self, X: _Array, weights: _Doubles | None, n_threads: int, /) -> None: ...

class SparseSource(LocalSource):
    def __init__(
        self,
        rows: int,
        cols: int,
        indptr: _Array,
        indices: _Array,
        data: _Array,
        weights: _Doubles | None,
        n_threads: int,
        /,
    ) -> None: ...

def check_compressed(
    rows: int, cols: int, indptr: _Array, indices: _Array, data: _Array, /
) -> None: ...

# Solvers

class Solver(Enum):
    auto = 0
    hebb = 1
    oja = 2
    sanger = 3
    lanczos = 4
    exact = 5

class Step(Enum):
    adaptive = 0
    normalized = 1
    plain = 2

class Request:
    count: int
    share: float
    trace: float
    tol: float
    max_iter: int
    fixed_iterations: bool
    step: Step
    learning_rate: float
    memory: float
    seed: int
    progress: Callable[[int, float], None] | None

class _Report(TypedDict):
    solver: Solver
    vectors: _Doubles
    values: _Doubles
    residuals: _Doubles
    converged: bool
    iterations: int
    passes: int
    history: _History

def solve(
    source: object,
    frame: Frame,
    solver: Solver,
    request: Request,
    init: _Array | None,
    n_threads: int,
    /,
) -> _Report: ...
def solve_matrix(S: _Array, request: Request, n_threads: int, /) -> tuple[_Doubles, _Doubles]: ...
def zero_level(trace: float, /) -> float: ...

# Streams

def block_update(
    batch: object,
    frame: Frame,
    batch_trace: float,
    factor: _Doubles,
    k: int,
    width: int,
    precision: Precision,
    seed: int,
    n_threads: int,
    /,
) -> _Doubles: ...
def sanger_update(
    batch: object,
    frame: Frame,
    W: _Doubles,
    energies: _Doubles,
    scatters: _Doubles,
    retention: _Array,
    seed: int,
    n_threads: int,
    /,
) -> tuple[_Doubles, _Doubles, _Doubles]: ...
def compress_factor(factor: _Array, width: int, n_threads: int, /) -> _Doubles: ...
def orthonormalized(vectors: _Array, seed: int, n_threads: int, /) -> _Doubles: ...
def inner_products(V: _Array, W: _Array, n_threads: int, /) -> _Doubles: ...
