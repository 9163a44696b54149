"""What only a GPU can show: its tensor cores' rounding, its streams, and its memory."""

import pytest
import torch

from hebbpca import HebbianPCA, StreamingPCA

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def decaying_rows(n_rows, n, device="cuda"):
    generator = torch.Generator(device).manual_seed(0)
    X = torch.randn(n_rows, n, generator=generator, device=device)
    return X.mul_(torch.arange(1, n + 1, device=device) ** -0.5).add_(0.1)


def true_residuals(X, model):
    V = torch.as_tensor(model.components_.T, device=X.device).double()
    values = torch.as_tensor(model.explained_variance_, device=X.device).double()
    tiles = X.split(8192)
    mean = sum(tile.double().sum(0) for tile in tiles) / len(X)
    H = sum(Z.T @ (Z @ V) for Z in (tile.double() - mean for tile in tiles)) / (len(X) - 1)
    return ((H - V * values).norm(dim=0) / values).cpu().numpy()


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize("kind", ["float32", "bfloat16", "few values", "by columns"])
def test_residuals_are_true_and_the_workspace_is_small(solver, kind):
    X = decaying_rows(2**21 + 5, 1030)  # over 2³¹ elements
    X = {
        "float32": lambda: X,
        "bfloat16": X.bfloat16,
        "few values": lambda: X.mul_(20).round_().div_(3),
        "by columns": lambda: X.T.contiguous().T,
    }[kind]()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    model = HebbianPCA(20, solver=solver).fit(X)
    assert torch.cuda.max_memory_allocated() - before < 1e9
    assert model.converged_
    # Rounding the components to float32 adds about 2⁻²⁴·λ1.
    assert (true_residuals(X, model) <= model.residuals_ + 2e-6).all()


def test_work_queued_on_the_current_stream_is_waited_for():
    source, slow = decaying_rows(20_000, 2000), torch.ones(8192, 8192, device="cuda")
    expected, X = HebbianPCA(4).fit(source), torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            slow @ slow
        model = HebbianPCA(4).fit(X.copy_(source))
    assert (model.components_ == expected.components_).all()


@pytest.mark.parametrize("solver", ["exact", "block"])
def test_partial_fits_under_different_cuda_streams(solver):
    batches = decaying_rows(40_000, 2000).split(8000)
    expected, model = StreamingPCA(4, solver=solver), StreamingPCA(4, solver=solver)
    for batch in batches:
        expected.partial_fit(batch)
    torch.cuda.synchronize()
    for batch in batches:
        with torch.cuda.stream(torch.cuda.Stream()):
            model.partial_fit(batch)
    assert model.explained_variance_ == pytest.approx(expected.explained_variance_, rel=1e-5)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_rows_on_another_gpu():
    X = decaying_rows(20_000, 2000, "cuda:1")
    model = HebbianPCA(4).fit(X)
    assert true_residuals(X, model).max() < 1e-4
    assert model.transform(X).device == X.device
    assert torch.cuda.current_device() == 0
