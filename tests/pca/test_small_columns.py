"""Components are right in every column's own units, as area weights at the poles need."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gap_oracles import factor_rows, with_gaps
from hebbpca import HebbianPCA
from routes import in_batches

ROWS = factor_rows(300, 200, 4, noise=2)
IS_SMALL = np.arange(200) % 50 < 2


def maps_of(model, rows):
    """The model's components in X's units, and the columns' regressions on its scores."""
    scores = model.transform(rows).astype(np.float64)
    slopes = np.linalg.lstsq(scores, ROWS - ROWS.mean(axis=0), rcond=None)[0]
    return model.components_ * model.scale_, slopes


@pytest.mark.parametrize("hold", [np.asarray, lambda X: in_batches(X, 100)])
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize("divisor", [1e4, 1e8, 1e20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_column_with_a_huge_divisor(dtype, divisor, solver, hold):
    rows = hold(ROWS.astype(dtype))
    model = HebbianPCA(3, scale=np.where(IS_SMALL, divisor, 1), solver=solver).fit(rows)
    assert_allclose(*maps_of(model, rows), atol=1e-3 if dtype == np.float32 else 1e-6)


def test_a_column_in_tiny_units_is_reconstructed():
    units = np.where(IS_SMALL, 1e-9, 1)
    rows = (ROWS * units).astype(np.float32)
    model = HebbianPCA(3, solver="lanczos").fit(rows)
    maps, slopes = maps_of(model, rows)
    assert_allclose(maps / units, slopes, atol=1e-3)


@pytest.mark.parametrize("gap_rank", [None, 4, 6])
def test_with_gaps(gap_rank):
    rows, scale = with_gaps(ROWS, 0.02).astype(np.float32), np.where(IS_SMALL, 1e8, 1)
    model = HebbianPCA(4, scale=scale, missing="model", gap_rank=gap_rank).fit(rows)
    assert_allclose(*maps_of(model, rows), atol=0.02)


def test_columns_of_like_size_take_no_further_pass():
    model = HebbianPCA(3, solver="lanczos", scale=np.geomspace(1, 10, 200)).fit(ROWS)
    assert model.n_passes_ == model.n_iter_ + 1
