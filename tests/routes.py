"""The ways in which rows can reach a solver, for tests that must hold on all of them."""

from typing import NamedTuple

import array_api_strict
import dask.array as da
import numpy as np
import scipy.sparse

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._pca import solving
from packed_rows import PackedRows


class Sliceable:
    """The least that data on disk offer: a shape and row slices."""

    def __init__(self, X, chunks=None):
        self._X, self.shape, self.chunks = X, X.shape, chunks
        self.reads = []

    def __getitem__(self, rows):
        self.reads.append(rows)
        return self._X[rows]


def in_batches(X, size):
    return lambda: (X[first : first + size] for first in range(0, X.shape[0], size))


def on_device(X):
    # NumPy cannot read this device, so any conversion behind our back fails.
    return array_api_strict.asarray(X, device=array_api_strict.Device("device1"))


def to_numpy(result):
    if hasattr(result, "to_device") and not isinstance(result, np.ndarray):
        return np.from_dlpack(result.to_device(array_api_strict.Device("CPU_DEVICE")))
    return np.asarray(result)


CONTAINERS = {
    "dense": lambda X: X,
    "csr": scipy.sparse.csr_array,
    "slices": Sliceable,
    "batches": lambda X: in_batches(X, len(X) // 3 + 1),
    "dask": lambda X: da.from_array(X, (len(X) // 3 + 1, -1), name=False),
    "device": on_device,
    "packed": PackedRows,
}


# The planner takes these plans only on large inputs, so the tests impose them.
PLANS = {"": None, "int16": (16, False), "float32": (32, False), "drift": (64, True)}


class Route(NamedTuple):
    solver: str
    container: str
    plan: str = ""

    @property
    def is_stream(self):
        return self.solver.startswith("stream")

    def model(self, n_components, **options):
        """The plan holds until the next model is made, or the test ends."""
        solving.forced_plan = PLANS[self.plan]
        if self.is_stream:
            return StreamingPCA(n_components, solver=self.solver.split("_")[1], **options)
        return HebbianPCA(n_components, solver=self.solver, **options)

    def hold(self, X):
        return CONTAINERS[self.container](X)

    def fit(self, X, n_components, sample_weight=None, **options):
        return self.model(n_components, **options).fit(self.hold(X), sample_weight=sample_weight)

    def transform(self, model, X):
        return to_numpy(model.transform(self.hold(X)))

    def __str__(self):
        return "-".join(filter(None, self))


# Dense rows meet every solver and plan. A container decides only how products are taken, and a
# solver only which ones, so each other container meets each kind of product once or twice.
# A rule makes hundreds of passes, so it takes the hard inputs from memory alone.
_SOLVERS_AND_PLANS = {
    "dense": (
        *("auto", "lanczos", "exact", "sanger", "stream_exact", "stream_block"),
        *("lanczos float32", "lanczos drift", "exact float32", "exact int16"),
    ),
    "csr": ("exact", "lanczos drift", "sanger", "stream_exact", "stream_block"),
    "slices": ("lanczos float32", "stream_exact"),
    "batches": ("exact float32", "stream_block"),
    "dask": ("auto", "lanczos", "stream_exact"),
    "device": ("lanczos float32", "exact", "stream_exact", "stream_block"),
    "packed": ("auto",),
}
ROUTES = [
    Route(solver, container, plan)
    for container, names in _SOLVERS_AND_PLANS.items()
    for solver, _, plan in (name.partition(" ") for name in names)
]
SOLVED_ROUTES = [route for route in ROUTES if not route.is_stream]
