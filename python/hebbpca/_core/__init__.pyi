from collections.abc import Callable
from enum import Enum
from typing import Any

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
def active_isa_multiplies_pairs() -> bool: ...
def workers(n_threads: int, /) -> object: ...
def time_loops(work: Callable[[], object], /) -> tuple[float, float]: ...

# Rules

class Perceptron64:
    def __init__(self, weights: _Array, /) -> None: ...
    def weights(self) -> _Array: ...
    def forward(self, X: _Array, /) -> _Array: ...

class Rule64(Perceptron64):
    def gradient(self, X: _Array, /) -> _Array: ...
    def rayleigh_quotients(self, X: _Array, /) -> _Doubles: ...
    def update(self, X: _Array, rate: float, step: Step, /) -> None: ...
    def train(
        self, X: _Array, n_steps: int, rate: float, step: Step, batch_size: int, kept: _Array, /
    ) -> tuple[_History, _Array]: ...

class Hebb64(Rule64): ...
class Oja64(Rule64): ...
class Sanger64(Rule64): ...

Perceptron32 = Perceptron64
Hebb32 = Hebb64
Oja32 = Oja64
Sanger32 = Sanger64

# Analysis

def column_mcds(A: _Array, h: int, reach: float, /) -> tuple[_Doubles, _Doubles]: ...
def concentrate(
    T: _Array, h: int, centre: _Array, covariance: _Array, /
) -> tuple[float, _Doubles, _Doubles, _Doubles]: ...
def observed_residuals(Z: _Array, V: _Array, /) -> tuple[_Doubles, _Doubles]: ...

# Statistics

class Precision(Enum):
    float32 = 32
    float64 = 64

class Moments:
    rows: int
    weight: float
    mean: _Doubles
    scatter: _Doubles
    magnitude: _Doubles
    observed: _Doubles
    def __init__(
        self,
        rows: int,
        weight: float,
        mean: ArrayLike,
        scatter: ArrayLike,
        magnitude: ArrayLike,
        observed: ArrayLike | None = None,
    ) -> None: ...
    @staticmethod
    def none(n: int, /) -> Moments: ...
    def are_within(self, largest: float, /) -> bool: ...
    def __add__(self, other: Moments, /) -> Moments: ...

class Decoding:
    columns: NDArray[np.int32]
    has_gaps: bool
    fill: _Doubles
    lowest: _Doubles
    highest: _Doubles
    def __init__(
        self,
        columns: ArrayLike = (),
        has_gaps: bool = False,
        fill: ArrayLike = (),
        lowest: ArrayLike = (),
        highest: ArrayLike = (),
    ) -> None: ...
    def width(self, stored_columns: int, /) -> int: ...

class Frame:
    centre: _Doubles
    gain: _Doubles
    spread: float
    decoding: Decoding
    def __init__(
        self, centre: ArrayLike, gain: ArrayLike, spread: float = 0, decoding: Decoding = ...
    ) -> None: ...

def standardize(
    moments: Moments,
    degrees_of_freedom: float,
    center: bool,
    divisors: _Array | None,
    by_deviations: bool,
    rounding: float,
    is_constant: _Array | None,
    /,
) -> tuple[Any, ...]: ...
def frame_of(
    centre: _Array,
    scale: _Array,
    diagonal: _Array,
    exponent: int,
    weight: float,
    decoding: Decoding,
    /,
) -> Frame: ...

# Capabilities

class Cost:
    latency: float
    read: float
    column: float
    scatter: float
    def __init__(self, latency: float, read: float, column: float, scatter: float) -> None: ...

class Arithmetic:
    roundoff: float
    column_speedup: float
    scatter_speedup: float
    read_speedup: float
    def __init__(
        self,
        roundoff: float = ...,
        column_speedup: float = ...,
        scatter_speedup: float = ...,
        read_speedup: float = ...,
    ) -> None: ...

class Gram:
    side: int
    cost: float
    def __init__(self, side: int, cost: float) -> None: ...

class DeviceCost:
    def __init__(
        self,
        step: float,
        flops: float,
        bytes_per_second: float,
        eigen_per_row: float,
        eigen_per_cube: float,
        memory: float,
    ) -> None: ...

class Capabilities:
    cost: Cost
    float32: Arithmetic | None
    gram: Gram | None
    def __init__(
        self,
        cost: Cost,
        float32: Arithmetic | None = None,
        gram: Gram | None = None,
        device: DeviceCost | None = None,
        is_factored: bool = True,
    ) -> None: ...

DISK_BYTES_PER_SECOND: float
SECONDS_PER_BATCH: float
SECONDS_PER_SUMMED_VALUE: float
CLUSTER_SECONDS_PER_PASS: float
CLUSTER_SECONDS_PER_CHUNK: float
CLUSTER_BYTES_PER_SECOND: float

# Rows

class DenseRows:
    def moments(
        self, weights: _Doubles | None, decoding: Decoding, n_threads: int, /
    ) -> Moments: ...

class ArrayRows(DenseRows):
    def __init__(self, X: _Array, /) -> None: ...

def column_rows(groups: list[list[_Array]], /) -> DenseRows: ...
def affine_map(
    X: _Array,
    is_inverse: bool,
    components: _Array,
    centre: _Array | None,
    scale: _Array | None,
    deviations: _Array | None,
    in_float32: bool,
    n_threads: int,
    /,
) -> _Array | None: ...
def sparse_scores(
    n_rows: int,
    n_cols: int,
    indptr: _Array,
    indices: _Array,
    data: _Array,
    components: _Array,
    centre: _Array | None,
    scale: _Array | None,
    deviations: _Array | None,
    in_float32: bool,
    n_threads: int,
    /,
) -> _Array | None: ...
def squared_distances(
    data: LocalOperator, V: _Array, outside: _Array, inside: _Array, n_threads: int, /
) -> _Array: ...
def row_range(rows: DenseRows, start: int, stop: int, /) -> DenseRows: ...
def fingerprint(array: _Array, n_threads: int, /) -> int: ...

class SparseRows:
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
    def moments(self, decoding: Decoding, n_threads: int, /) -> Moments: ...

def check_compressed(
    rows: int, cols: int, indptr: _Array, indices: _Array, data: _Array, /
) -> None: ...

_Lines = tuple[_Array, _Array, _Array]  # their lengths, indices and values
_GeneSums = tuple[_Doubles, bool, _Doubles]  # the cells' totals, any negative, the sums

class CountLines:
    def __init__(
        self,
        lines: int,
        length: int,
        indptr: _Array,
        indices: _Array,
        data: _Array,
        by_gene: bool,
        /,
    ) -> None: ...
    def choose(
        self, places: _Array, as_float32: bool, n_threads: int, /
    ) -> tuple[_Doubles, bool, _Doubles, _Lines]: ...
    def sum_values(
        self, batches: _Array, n_batches: int, log_of_base: float, n_threads: int, /
    ) -> _GeneSums: ...
    def sum_shares(
        self, batches: _Array, n_batches: int, totals: _Array, n_threads: int, /
    ) -> _GeneSums: ...
    def sum_capped(
        self, batches: _Array, n_batches: int, ceilings: _Array, n_threads: int, /
    ) -> _GeneSums: ...
    def sum_residuals(
        self,
        batches: _Array,
        n_batches: int,
        totals: _Array,
        shares: _Array,
        theta: float,
        bound: float,
        n_threads: int,
        /,
    ) -> _GeneSums: ...
    def normalize(self, data: _Array, divisors: _Array, log1p: bool, n_threads: int, /) -> None: ...
    def divide_by_deviations(
        self, data: _Array, totals: _Array, shares: _Array, theta: float, n_threads: int, /
    ) -> None: ...
    def cross_products(self, L: CountLines, n_threads: int, /) -> _Doubles: ...
    def clip_sum(
        self,
        data: _Array,
        L: CountLines,
        R: _Array,
        lowest: _Array,
        highest: _Array,
        n_threads: int,
        /,
    ) -> _Lines: ...

# Operators

class Operator:
    n_features: int
    def capabilities(self) -> Capabilities: ...
    def hebbian(self, W: _Array, precision: Precision, /) -> _Doubles: ...

class LessLowRank(Operator):
    def __init__(self, whole: object, L: _Array, M: _Array, n_threads: int, /) -> None: ...

class LocalOperator(Operator):
    def scatter(self, precision: Precision, /) -> _Doubles: ...
    def expect_disk(self, n_bytes: float, /) -> None: ...
    def gram(self, precision: Precision, /) -> _Doubles: ...
    def combine(self, outputs: _Array, /) -> _Doubles: ...
    def project(self, W: _Array, out: _Array, /) -> None: ...
    def read(self) -> _Doubles: ...

class DenseOperator(LocalOperator):
    def __init__(
        self, rows: DenseRows, weights: _Doubles | None, frame: Frame, n_threads: int, /
    ) -> None: ...

class SparseOperator(LocalOperator):
    def __init__(self, rows: SparseRows, frame: Frame, n_threads: int, /) -> None: ...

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
    is_trace_known: bool
    is_definite: bool
    roundoff: float
    diagonal: _Doubles
    spreads: _Doubles
    resolution: _Doubles
    rank: int
    harmful_share: float
    tol: float
    max_iter: int
    fixed_iterations: bool
    step: Step
    learning_rate: float
    memory: float
    seed: int
    progress: Callable[[int, float], None] | None
    def force_plan(self, bits: int, may_drift: bool, /) -> None: ...

# The results have the fields of `Report`, in _pca/report.py.
def solve(
    operator: object,
    solver: Solver,
    request: Request,
    init: _Array | None,
    n_threads: int,
    /,
) -> dict[str, Any]: ...
def solve_matrix(S: _Array, request: Request, n_threads: int, /) -> dict[str, Any]: ...
def zero_level(trace: float, /) -> float: ...

# Gaps

def gap_expectations(
    Z: LocalOperator,
    weights: _Array | None,
    U: _Array,
    noise_shares: _Array,
    mean: _Array,
    noise: float,
    precision: Precision,
    n_threads: int,
    /,
) -> tuple[Any, ...]: ...
def expected_product(
    Z: LocalOperator,
    weights: _Array | None,
    U: _Array,
    noise_shares: _Array,
    mean: _Array,
    noise: float,
    W: _Array,
    n_threads: int,
    /,
) -> _Doubles: ...
def infer_gaps(
    Z: LocalOperator, U: _Array, noise_shares: _Array, W: _Array, n_threads: int, /
) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...

# Streams

_Findings = tuple[_Doubles, _Doubles, float, float, bool, int | None]

class RunningMoments:
    moments: Moments
    mean_remainder: _Doubles
    doubly_faded: float
    is_constant: NDArray[np.bool_]
    degrees_of_freedom: float
    def __init__(
        self, moments: Moments, mean_remainder: _Array, doubly_faded: float, is_constant: _Array, /
    ) -> None: ...
    @staticmethod
    def of(moments: Moments, doubly_faded: float, /) -> RunningMoments: ...
    def faded(self, kept: float, /) -> RunningMoments: ...
    def merged(self, later: RunningMoments, rounding: float, /) -> RunningMoments: ...
    def diagonal(self, gain: _Array, is_centred: bool, /) -> _Doubles: ...
    def frame_for_batch(
        self, batch: Moments, gain: _Array, is_centred: bool, has_gaps: bool, /
    ) -> tuple[Frame, float]: ...
    def row_between(self, other: RunningMoments, gain: _Array, /) -> _Doubles: ...

class StreamContext:
    seed: int
    has_large_columns: bool
    def __init__(
        self, count: int, width: int, diagonal: _Array, seed: int, n_threads: int, /
    ) -> None: ...

class Arrival:
    def __init__(self, trace: float, is_float32: bool, rows_before: int, /) -> None: ...

class Summary:
    state: tuple[Any, ...]
    @staticmethod
    def empty(context: StreamContext, /) -> Summary: ...
    def rescaled(self, factors: _Array, growth: float, context: StreamContext, /) -> Summary: ...
    def updated(self, batch: object, arrival: Arrival, context: StreamContext, /) -> Summary: ...
    def joined(self, other: Summary, row: _Array, context: StreamContext, /) -> Summary: ...
    def follow(self, earlier: _Array, count: int, context: StreamContext, /) -> _Doubles: ...
    def findings(self, request: Request, context: StreamContext, /) -> _Findings: ...
    def on_host(self) -> Summary: ...

class Covariance(Summary):
    def __init__(self, scatter: _Array, /) -> None: ...

class Factor(Summary):
    values: _Doubles
    def __init__(self, factor: _Array, discarded: float, /) -> None: ...

class Neurons(Summary):
    def __init__(self, weights: _Array, energies: _Array, scatters: _Array, /) -> None: ...

def fade_weights(weights: _Array, half_life: float, /) -> tuple[_Doubles, float]: ...
def rescaling(
    diagonal: _Array, gain: _Array, new_gain: _Array, kept: float, /
) -> tuple[_Doubles, float]: ...
def are_within(values: _Array, smallest: float, largest: float, takes_gaps: bool, /) -> bool: ...
def follow_eigenvectors(
    times_scatter: Callable[[_Array], _Array],
    earlier: _Array,
    count: int,
    context: StreamContext,
    /,
) -> _Doubles: ...
def update_sketch(
    sketch: object, values: _Array, arrival: Arrival, context: StreamContext, /
) -> tuple[_Doubles, float]: ...
def leading_rotation(gram: _Array, context: StreamContext, /) -> tuple[_Doubles, _Doubles]: ...
def with_aligned_signs(vectors: _Array, earlier: _Array, n_threads: int, /) -> _Doubles: ...
def orthonormalized(vectors: _Array, seed: int, n_threads: int, /) -> _Doubles: ...
