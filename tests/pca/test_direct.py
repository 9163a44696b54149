"""An array's scores come straight from the attributes, and agree with the general route's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._pca.direct import mapped_directly
from hebbpca.decomposition import PCA, IncrementalPCA, TruncatedSVD
from oracles import decaying

X = decaying(250, 67, 0.9) * np.geomspace(1, 100, 67) + 50
MODELS = [
    HebbianPCA(5, scale=True, whiten=True, n_threads=3),
    HebbianPCA(41),
    StreamingPCA(3),
    PCA(7, whiten=True),
    IncrementalPCA(2),
    TruncatedSVD(3),
]
HOLDERS = {
    "float64": np.asarray,
    "float32": np.float32,
    "one row": lambda rows: rows[:1],
    "few rows of float32": lambda rows: np.float32(rows[:7]),
    "int8, by columns": lambda rows: np.asfortranarray(rows % 100, np.int8),
    "big-endian": lambda rows: rows.astype(">f4"),
    "backwards": lambda rows: rows[::-1],
    "one row repeated": lambda rows: np.broadcast_to(rows[0], (60, rows.shape[1])),
}


@pytest.fixture(scope="module", params=MODELS, ids=str)
def model(request):
    return request.param.fit(np.float32(X) if isinstance(request.param, PCA) else X)


@pytest.mark.parametrize("holder", HOLDERS)
def test_it_agrees_with_the_general_route(model, holder, isa):
    rows, scores = HOLDERS[holder](X), HOLDERS[holder](model.transform(X))
    for call, given in ((model.transform, rows), (model.inverse_transform, scores)):
        found = mapped_directly(model, given, inverse=given is scores)
        general = call(lambda given=given: [given])
        assert found.dtype == general.dtype
        assert_allclose(found, general, atol=50 * np.finfo(found.dtype).eps * np.abs(general).max())


@pytest.mark.parametrize("kind", [HebbianPCA, PCA])
def test_float32_rows_far_from_the_origin(kind):
    rows = np.float32(decaying(100, 50) + 1e4)
    model = kind(2).fit(rows)
    truth = (rows - rows.mean(axis=0, dtype=float)) @ model.components_.T
    assert_allclose(model.transform(rows[:1]), truth[:1], atol=1e-5)


@pytest.mark.parametrize("kind", [HebbianPCA, PCA])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attributes_that_the_user_changes_count_at_once(kind, dtype):
    model, row = kind(3).fit(dtype(X)), dtype(X[:1])
    model.transform(row)
    model.components_[0] *= -2
    model.mean_[5] += 100
    model.components_ = np.asfortranarray(model.components_[:2])
    model.explained_variance_ = model.explained_variance_[:2] * 4
    scores = (row - model.mean_) @ model.components_.T
    assert_allclose(model.transform(row), scores, 1e-4)
    whitened = model.set_params(whiten=True).transform(row)
    assert_allclose(whitened, scores / np.sqrt(model.explained_variance_), 1e-4)
    assert_allclose(
        model.inverse_transform(whitened), scores @ model.components_ + model.mean_, 1e-3
    )


def test_no_check_is_dropped():
    model, row = HebbianPCA(3).fit(X), X[:1]
    for rows, message in [
        (np.where(np.arange(67) == 9, np.nan, row), "NaN, first at row 0, column 9"),
        (np.vstack([X, row * np.inf]), "infinity, first at row 250"),
        (row[:, 1:], "66 features"),
        (row[0], "2-D"),
        (row[:0], "0 samples"),
        (row + 0j, "Complex"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.transform(rows)
    with pytest.raises(ValueError, match="67 columns, and there are 3"):
        model.inverse_transform(row)
    for name, value in [("whiten", 1), ("n_threads", 0), ("missing", "drop")]:
        with pytest.raises(ValueError, match=name):
            HebbianPCA(3).fit(X).set_params(**{name: value}).transform(row)
    with pytest.warns(UserWarning, match="valid feature names"):
        model.fit(pd.DataFrame(X).rename(columns=str)).transform(row)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_float32_at_the_ends_of_its_range(size):
    rows = np.float32(X * size)
    for options in ({}, {"scale": True}, {"whiten": True}):
        model, truth = (HebbianPCA(2, **options).fit(held) for held in (rows, np.float64(rows)))
        scores = truth.transform(np.float64(rows))
        assert_allclose(model.transform(rows), scores, atol=1e-3 * np.abs(scores).max())


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}, {"missing": "mean"}])
def test_a_few_sparse_rows_agree_with_their_array_beside_a_huge_column(options):
    rows = X * (np.random.default_rng(0).random(X.shape) < 0.03)
    rows[:, 5] = 1.7e12 + X[:, 5]
    model, few = HebbianPCA(3, **options).fit(rows), rows[:4].copy()
    few[0, 9] = np.nan if "missing" in options else 1
    for given in (few, few * (np.arange(67) != 5), np.zeros((1, 67))):
        truth = model.transform(given)
        assert_allclose(model.transform(csr_array(given)), truth, atol=1e-12 * np.abs(truth).max())
    few[2, 30] = np.inf
    with pytest.raises(ValueError, match="infinity, first at row 2, column 30"):
        model.transform(csr_array(few))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_a_few_sparse_rows_agree_with_the_general_route(model, dtype, isa):
    # The second row is empty, and the third is unsorted and repeats a column.
    rows = csr_array((dtype([3, 120, 7, 1, 9]), [0, 66, 40, 2, 40], [0, 2, 2, 5]), (3, 67))
    found, general = mapped_directly(model, rows, inverse=False), model.transform(lambda: [rows])
    assert found.dtype == general.dtype
    assert_allclose(found, general, atol=50 * np.finfo(found.dtype).eps * np.abs(general).max())


def test_a_few_sparse_rows_are_checked(model):
    rows = csr_array(np.eye(2, 67))
    with pytest.raises(ValueError, match="66 features"):
        model.transform(rows[:, 1:])
    rows.indices[1] = 67
    with pytest.raises(ValueError, match="index 67 is outside"):
        model.transform(rows)


@pytest.mark.parametrize("n_copies", [1, 2])
def test_a_large_score_does_not_hide_a_sparse_rows_cancellation(n_copies):
    rng, rows = np.random.default_rng(0), np.zeros((200, 40))
    rows[:, 0], rows[:, 1] = 1e7 * rng.standard_normal(200), 1e9 + rng.standard_normal(200)
    model, (first, second) = HebbianPCA(2).fit(rows), rows[0, :2]
    entries = [first, *[second / n_copies] * n_copies], [0, *[1] * n_copies], [0, 1 + n_copies]
    found = model.transform(csr_array(entries, (1, 40)))
    assert_allclose(found, model.transform(rows[:1]), 1e-12)
