"""Sparse tensors on a device. On the CPU, PyTorch's own products stand in for cuSPARSE's."""

import numpy as np
import pytest
import scipy.sparse
import torch
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._core import Decoding, Frame, Precision
from hebbpca._gpu import sparse_rows
from hebbpca._gpu.opening import open_on_device
from hebbpca._rows.opening import open_batch, to_host
from oracles import B, assert_matches, gaussian, reference

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.filterwarnings("ignore:Sparse .*(beta state|invariant checks)"),
]

X = gaussian(400, 60) * (gaussian(400, 60, 1) > 1) * 0.9 ** np.arange(60)
X[7] = X[:, 9] = 0


@pytest.fixture(params=["whole", "in blocks"])
def csr(request, place, monkeypatch):
    """Makes a CSR tensor from a matrix or from its parts, and keeps it from the host's route."""
    monkeypatch.setattr("hebbpca._gpu.opening.is_read_by_host", lambda *_: False)
    if request.param == "in blocks":
        monkeypatch.setattr(sparse_rows, "_LEAST_ENTRIES", 1)
        monkeypatch.setattr(sparse_rows, "_BLOCKS", 3)

    def make(rows, shape=None):
        if shape is None:
            rows = scipy.sparse.csr_array(rows)
            rows, shape = (rows.indptr, rows.indices, rows.data), rows.shape
        parts = (torch.tensor(part, device=place) for part in rows)
        return torch.sparse_csr_tensor(*parts, shape, check_invariants=False)

    return make


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize("options", [{}, {"center": False}, {"scale": True}], ids=str)
def test_results_are_right_and_stay_on_the_device(csr, place, solver, options):
    weights = np.arange(400.0) % 3
    model = HebbianPCA(3, solver=solver, **options).fit(csr(X), sample_weight=weights)
    truth = reference(X, weights, **options)
    assert_matches(model, truth, 1e-6)
    scores, errors = model.transform(csr(X)), model.reconstruction_error(csr(X))
    assert (scores.device.type, scores.layout) == (place, torch.strided)
    assert_allclose(to_host(scores), model.transform(X), atol=1e-10)
    assert_allclose(to_host(errors), model.reconstruction_error(X), atol=1e-10)


@pytest.mark.parametrize("rows", [B + 1e8, (B + 1e4).astype("f4"), B * 1e100, (B > 1).astype("u1")])
def test_offsets_scales_and_dtypes(csr, rows):
    model = HebbianPCA(2, solver="lanczos").fit(csr(rows))
    assert_matches(model, reference(rows), 1e-4)
    assert to_host(model.transform(csr(rows))).dtype == model.transform(rows).dtype


@pytest.mark.parametrize("fill", [(), (1, 2, 3)])
def test_a_decoding(csr, fill):
    rows, weights = X[:50, :4].copy(), np.arange(50.0) % 5
    rows[::3, 1] = np.nan
    decoding = Decoding([0, 1, 3], True, fill, [-1, 0.5, -9], [1, 9, 9])
    batches = [open_batch(held, weights, 1) for held in (csr(rows), rows)]
    assert not batches[0].is_on_host
    found, truth = (batch.moments(decoding) for batch in batches)
    for name in ("observed", "mean", "scatter"):
        assert_allclose(getattr(found, name), getattr(truth, name), rtol=1e-12)
    frame = Frame(truth.mean, [1, 2, 3], 0, decoding)
    assert_allclose(*(to_host(batch.framed(frame)) for batch in batches), atol=1e-12)
    if fill:
        assert_allclose(*(batch.operator(frame).scatter(Precision.float64) for batch in batches))


def test_repeated_and_unsorted_entries_add_up(csr):
    rows = csr(([0, 3, 3, 5], [2, 0, 2, 1, 1], np.int8([100, 1, 100, 3, 4])), (3, 3))
    truth = reference([[1, 0, 200], [0, 0, 0], [0, 7, 0]])
    assert_matches(HebbianPCA(2).fit(rows), truth, 1e-4)


def test_other_layouts_and_no_entries(csr):
    assert_matches(HebbianPCA(2).fit(csr(X).to_sparse_coo()), reference(X))
    model = HebbianPCA(1).fit(csr(np.zeros((4, 3))))
    assert model.explained_variance_ == 0
    assert not model.transform(csr(np.zeros((4, 3)))).any()


@pytest.mark.parametrize("csr", ["whole"], indirect=True)
def test_a_fit_takes_at_most_32_bytes_an_entry(csr, monkeypatch):
    monkeypatch.setattr(sparse_rows, "_LEAST_ENTRIES", 1)
    rows = scipy.sparse.csr_array(np.abs(gaussian(1000, 200)).astype("f4") * 0.5 ** np.arange(200))
    held = csr((rows.indptr.astype("i8"), rows.indices.astype("i8"), rows.data), rows.shape)
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        HebbianPCA(1, solver="lanczos", tol=1e-2).fit(held)
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    assert 24 < np.cumsum(changes).max() / rows.nnz <= 32


def test_a_block_past_the_limit(csr, monkeypatch):
    monkeypatch.setattr(sparse_rows, "_LONGEST", 20)
    with pytest.raises(ValueError, match="past the limit of a sparse block"):
        HebbianPCA(1).fit(csr(X))


def test_a_stream(csr):
    model = StreamingPCA(3, solver="exact")
    for rows in (X[:5], X[5:]):
        model.partial_fit(csr(rows))
    assert_allclose(model.explained_variance_, reference(X).values[:3], rtol=1e-9)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([0, 1, 2], [0, 3], [1.0, 2]), "out of range"),
        (([0, 1, 2], [-1, 0], [1.0, 2]), "out of range"),
        (([0, 1, 2], [2**32, 0], [1.0, 2]), "out of range"),
        (([0, 3, 2], [0, 1], [1.0, 2]), "row pointers"),
        (([0, 1, 9], [0, 1], [1.0, 2]), "row pointers"),
        (([0, 1, 2], [0, 2], [1.0, np.nan]), "NaN, first at row 1, column 2"),
    ],
)
def test_refusals(csr, parts, message):
    with pytest.raises(ValueError, match=message):
        open_on_device(csr(parts, (2, 3))).moments()
