"""Bounds on the launches, the waits and the bytes that cross, which can cost more than a read."""

import dataclasses

import pytest
from torch.utils._python_dispatch import TorchDispatchMode

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._gpu import costs
from hebbpca._gpu.libraries import TorchDevice
from oracles import assert_matches, decaying, reference

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("as_if_large")]

N_FEATURES, K = 100, 4
X = decaying(110, N_FEATURES, 0.9).astype("f4")

# PyTorch's operations that wait for the device, and those that launch nothing.
WAITING = (
    "_local_scalar_dense",
    "nonzero",
    "_linalg_eigh",
    "_linalg_check_errors",
    "masked_select",
)
FREE = ("empty", "new_empty", "detach", "lift_fresh", "scalar_tensor", "_unsafe_view")


@dataclasses.dataclass
class Counts:
    launches: int = 0
    waits: int = 0
    bytes: int = 0
    is_paused: bool = False


class Counting(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # nothing is compiled here, and importing the compiler takes seconds

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        if not self.counts.is_paused:
            self.counts.waits += name in WAITING
            self.counts.launches += not (operation.is_view or name in FREE)
        return operation(*arguments, **options or {})


@pytest.fixture
def traffic(for_kernels, monkeypatch):
    """Runs a function, and returns its result and its counts."""
    from triton.runtime import KernelInterface

    counts = Counts()

    def counted(function, launches=0, waits=0, moves=False):
        def call(*arguments, **options):
            counts.is_paused = True  # the interpreter's own operations are not the kernel's
            result = function(*arguments, **options)
            counts.is_paused = False
            counts.launches += launches
            counts.waits += waits
            counts.bytes += result.nbytes if moves else 0
            return result

        return call

    at_grid = KernelInterface.__getitem__
    monkeypatch.setattr(
        KernelInterface, "__getitem__", lambda k, grid: counted(at_grid(k, grid), 1)
    )
    monkeypatch.setattr(TorchDevice, "upload", counted(TorchDevice.upload, 1, moves=True))
    monkeypatch.setattr(TorchDevice, "download", counted(TorchDevice.download, 1, 1, moves=True))

    def measure(function, *arguments):
        counts.launches = counts.waits = counts.bytes = 0
        with Counting(counts):
            result = function(*arguments)
        return result, dataclasses.replace(counts)

    return measure


def test_lanczos_waits_once_a_step(for_kernels, traffic, monkeypatch):
    monkeypatch.setattr(costs, "FLOAT16_FLOPS", costs.FLOAT64_FLOPS)  # narrow blocks, many steps
    model, counts = traffic(HebbianPCA(K, solver="lanczos").fit, for_kernels(X))
    steps = model.n_iter_
    assert steps >= 4
    assert counts.waits <= steps + 4  # the moments, the start, the answer, and its check
    assert counts.launches <= 24 * steps + 45
    # The frame, the answer and the projected matrix cross, and the basis does not.
    columns = 4 * (steps + 1)
    assert counts.bytes <= 8 * (N_FEATURES * (8 + 3 * K) + 3 * columns**2)


def test_the_exact_solver_leaves_the_scatter_there(for_kernels, traffic):
    _, counts = traffic(HebbianPCA(K, solver="exact").fit, for_kernels(X))
    assert counts.waits <= 8
    assert counts.launches <= 55
    assert counts.bytes <= 8 * N_FEATURES * (10 + 3 * K)


def test_transform_is_one_read_and_one_wait(for_kernels, traffic):
    _, counts = traffic(HebbianPCA(K).fit(X).transform, for_kernels(X))
    assert counts.waits == 1
    assert counts.launches <= 7
    assert counts.bytes <= 4 * N_FEATURES * (4 + K)


@pytest.mark.parametrize(
    ("solver", "lent", "waits", "launches"),
    [("exact", False, 1, 10), ("exact", True, 2, 12), ("block", False, 2, 40)],
)
def test_a_partial_fit_waits_no_more_than_it_must(
    for_kernels, traffic, monkeypatch, solver, lent, waits, launches
):
    if lent:  # as by CuPy or JAX, which may then reuse the memory
        monkeypatch.setattr("hebbpca._gpu.opening._delivery_to", lambda library: lambda a: a)
    n, rows = 60, decaying(3512, 60, 0.7).astype("f4")
    model = StreamingPCA(K, solver=solver).fit(rows[:3000])
    model.partial_fit(for_kernels(rows[3000:3256]))  # the summary moves to the device
    _, counts = traffic(model.partial_fit, for_kernels(rows[3256:]))
    assert counts.waits == waits
    assert counts.launches <= launches
    assert counts.bytes < 8 * n * n / 2
    assert_matches(model, reference(rows), 1e-4)
