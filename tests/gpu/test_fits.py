"""Whole fits through the kernels, on the hard inputs. The interpreter is slow, so they are tiny."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA
from hebbpca._pca import solving
from hebbpca._rows.opening import to_host
from oracles import assert_matches, assert_orthonormal, decaying, gaussian, reference

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("as_if_large")]

X = decaying(60, 24, 0.6)


@pytest.fixture(params=["lanczos", "exact"])
def fit(request, for_kernels, monkeypatch):
    from hebbpca._gpu.kernels import products, scatter

    monkeypatch.setattr(solving, "forced_plan", (32, False))

    def checked_fit(rows, k, sample_weight=None, **options):
        """Fits float32 rows by the fast products, and checks the residuals that it reports."""
        rows, calls = rows.astype(np.float32), []
        module, name = (
            (scatter, "rough_scatter") if request.param == "exact" else (products, "hebbian")
        )
        kernel = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: calls.append(1) or kernel(*a))
        model = HebbianPCA(k, solver=request.param, **options)
        model.fit(for_kernels(rows), sample_weight=sample_weight)
        truth = reference(rows, sample_weight, scale=options.get("scale", False))
        assert calls
        assert model.converged_
        return model, truth

    return checked_fit


@pytest.mark.parametrize("rows", [X + 1e4, X * 1e-30, X * 1e15], ids=["far", "tiny", "huge"])
def test_offsets_and_scales(fit, for_kernels, rows):
    model, truth = fit(rows, 3, whiten=True)
    assert_matches(model, truth, 1e-4)
    # Rounding the components to float32 adds about 2⁻²⁴·λ1.
    assert (truth.residuals(model, 1e-4) <= model.residuals_ + 2e-6).all()
    scores = to_host(model.transform(for_kernels(rows).float()))
    assert_allclose(scores, truth.scores(3) / np.sqrt(truth.values[:3]), atol=1e-3)


def test_mixed_units(fit):
    model, truth = fit(X[:, :20] * np.logspace(4, -4, 20), 6)
    assert_allclose(model.explained_variance_, truth.values[:6], rtol=1e-4)


def test_weights_and_scale(fit):
    model, truth = fit(X * np.logspace(8, -8, 24), 3, np.arange(60.0) % 4, scale=True)
    assert_matches(model, truth, 1e-4)


def test_ties(fit):
    rows = np.hstack([np.eye(6)[np.arange(60) % 6] / 3, 1e-3 * gaussian(60, 18)])
    model, truth = fit(rows, 6)
    assert_allclose(model.explained_variance_, truth.values[:6], rtol=1e-4)


def test_more_components_than_the_rank(fit):
    model, truth = fit(np.tile(gaussian(60, 2), 12), 4)
    assert_allclose(model.explained_variance_, [*truth.values[:2], 0, 0], rtol=1e-4)
    assert_orthonormal(model.components_, 1e-6)


def test_a_share_of_the_variance(fit):
    model, truth = fit(X, 0.9)
    assert model.n_components_ == 1 + np.count_nonzero(
        truth.values.cumsum() <= 0.9 * truth.values.sum()
    )


def test_values_that_all_round_one_way_are_corrected(for_kernels, monkeypatch):
    monkeypatch.setattr(solving, "forced_plan", (32, False))
    rows = (np.round(X * 2) * np.linspace(1, 1.3, 24)).astype(np.float32)
    model = HebbianPCA(3, solver="exact", tol=2e-5).fit(for_kernels(rows))
    assert model.n_passes_ == 3  # the moments, the scatter, and the product that corrects it
    assert (reference(rows).residuals(model, 2e-5) <= model.residuals_ + 2**-23).all()
    assert reference(rows).residuals(model, 2e-5).max() < 2e-5


def test_float16_does_not_choose_between_close_eigenvalues(for_kernels, monkeypatch):
    monkeypatch.setattr(solving, "forced_plan", (32, False))
    # Rounded to float16, the larger column's values fall, and the smaller one's rise.
    rows = np.zeros((32, 8), np.float32)
    rows[:8, 0] = np.tile([1, -1], 4) * (1 + 0.49 * 2**-10)
    rows[8:16, 1] = np.tile([1, -1], 4) * np.repeat([1 + 0.51 * 2**-10, 1], 4)
    model = HebbianPCA(1, solver="exact").fit(for_kernels(rows))
    assert_matches(model, reference(rows), 1e-5)


def test_clip(for_kernels):
    rows = (X**3).astype(np.float32)
    found, truth = (HebbianPCA(2, scale=True, clip=1.5).fit(a) for a in (for_kernels(rows), rows))
    assert_allclose(found.explained_variance_, truth.explained_variance_, rtol=2e-4)
    assert_allclose(to_host(found.transform(for_kernels(rows))), found.transform(rows), atol=1e-5)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_unusable_values_are_found(for_kernels, value, name):
    rows, weights = X.astype(np.float32), np.ones(60)
    model = HebbianPCA(2, clip=3).fit(rows)
    rows[41, 7], weights[41] = value, 0
    with pytest.raises(ValueError, match=f"{name}, first at row 41, column 7"):
        HebbianPCA(2).fit(for_kernels(rows), sample_weight=weights)
    with pytest.raises(ValueError, match=f"{name}, first at row 41, column 7"):
        model.transform(for_kernels(rows))


def test_the_same_bits_whatever_pytorchs_settings(for_kernels, place):
    rows = for_kernels(X).float()
    first = HebbianPCA(2, solver="lanczos").fit(rows)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(place), torch.inference_mode():
            second = HebbianPCA(2, solver="lanczos").fit(rows)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_array_equal(first.components_, second.components_)
