"""What `KernelPCA` takes, what it refuses, and how a long fit behaves."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from hebbpca._common import memory
from hebbpca._common.progress import Progress
from hebbpca.decomposition import KernelPCA
from hebbpca.decomposition._kernel_pca import spectrum
from routes import CONTAINERS, to_numpy

X = np.random.default_rng(0).integers(0, 4, (45, 6)).astype(float)


def with_repeated_entries(X):
    halves = scipy.sparse.csr_array(np.hstack([X, X]) / 2)
    return scipy.sparse.csr_array((halves.data, halves.indices % 6, halves.indptr), X.shape)


HOLDERS = {name: CONTAINERS[name] for name in ("csr", "slices", "batches", "dask")} | {
    "list": np.ndarray.tolist,
    "column-major": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "bytes": lambda X: X.astype(np.uint8),
    "csc": scipy.sparse.csc_matrix,
    "repeated entries": with_repeated_entries,
    "dataframe": lambda X: pd.DataFrame(X).astype({0: int, 1: "float32"}),
}


@pytest.mark.parametrize("kernel", ["rbf", "cosine"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_container_gives_the_same_scores(holder, kernel):
    model, held = KernelPCA(3, kernel=kernel), HOLDERS[holder](X)
    expected = model.fit_transform(X)
    assert_allclose(model.fit_transform(held), expected, atol=1e-10)
    assert_allclose(to_numpy(model.transform(held)), expected, atol=1e-10)


def test_names():
    table = pd.DataFrame(X, columns=list("abcdef"))
    model = KernelPCA(2, kernel="rbf").set_output(transform="pandas").fit(table)
    assert list(model.transform(table)) == ["kernelpca0", "kernelpca1"]
    with pytest.raises(ValueError, match="same order"):
        model.transform(table[list("bacdef")])


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_without_a_copy_the_rows_are_kept_and_not_written_to(kernel):
    rows = X @ X.T / 50
    rows.flags.writeable = False
    assert KernelPCA(2, kernel=kernel, copy_X=False).fit(rows).X_fit_ is rows
    assert not np.shares_memory(KernelPCA(2, kernel=kernel).fit(rows).X_fit_, rows)


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_of_an_estimator():
    check_estimator(KernelPCA(kernel="rbf"))


def refuses(x, y):
    raise ZeroDivisionError("the user's own")


@pytest.mark.parametrize(
    ("options", "rows", "error", "message"),
    [
        ({"kernel": "laplacian"}, X, ValueError, "kernel must be one of"),
        ({"gamma": -1}, X, ValueError, "gamma must be"),
        ({"coef0": np.nan}, X, ValueError, "coef0 must be"),
        ({"n_components": 0.9}, X, ValueError, "n_components must be"),
        ({"kernel_params": [1]}, X, ValueError, "kernel_params must be"),
        ({}, np.where(X == 3, np.nan, X), ValueError, "NaN, first at row 0, column 0"),
        ({}, X[:0], ValueError, "0 samples"),
        ({"kernel": "precomputed"}, X, ValueError, r"requires shape .* got \(45, 6\)"),
        ({"kernel": "poly"}, X * 1e100, ValueError, "NaN or infinity.*lower gamma"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -3}, X, ValueError, "not whole"),
        ({"kernel": lambda x, y: np.nan}, X, ValueError, "NaN or infinity"),
        ({"kernel": refuses}, X, ZeroDivisionError, "the user's own"),
        ({"fit_inverse_transform": True}, CONTAINERS["csr"](X), NotImplementedError, "toarray"),
        (
            {"kernel": "sigmoid", "fit_inverse_transform": True, "alpha": 0},
            X,
            np.linalg.LinAlgError,
            "Raise alpha",
        ),
    ],
)
def test_a_refused_fit_names_the_cause_and_changes_nothing(options, rows, error, message):
    model = KernelPCA(2, kernel="rbf").fit(X[:, :4]).set_params(**options)
    before = dict(vars(model))
    with pytest.raises(error, match=message):
        model.fit(rows)
    assert all(value is before[name] for name, value in vars(model).items())


def test_scores_that_float32_cannot_hold_are_refused():
    model, huge = KernelPCA(2, kernel="poly"), np.float32(1e20) * X.astype(np.float32)
    with pytest.raises(ValueError, match="overflow float32"):
        model.fit_transform(huge)
    with pytest.raises(ValueError, match="overflow float32"):
        model.fit(X.astype(np.float32)).transform(huge)


def test_an_asymmetric_matrix_is_averaged_with_a_warning():
    K = X @ X.T + np.triu(np.ones((45, 45)))
    model = KernelPCA(2, kernel="precomputed")
    with pytest.warns(UserWarning, match="not symmetric") as caught:
        values = model.fit(K).eigenvalues_
    assert caught[0].filename == __file__
    assert_array_equal(values, model.fit((K + K.T) / 2).eigenvalues_)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "Set n_components"), ({"n_components": 2, "fit_inverse_transform": True}, "a sample")],
)
def test_what_cannot_fit_is_refused_at_once(options, message, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e9)
    with pytest.raises(MemoryError, match=message):
        KernelPCA(kernel="rbf", **options).fit(np.arange(1e6)[:, None])


def test_running_out_of_iterations():
    rows = np.random.default_rng(0).standard_normal((500, 200))
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model = KernelPCA(10, kernel="rbf", max_iter=1).fit(rows)
    assert caught[0].filename == __file__
    assert not model.converged_
    assert model.residuals_.max() > 1e-8


def test_the_bar_counts_the_passes(capsys, monkeypatch):
    monkeypatch.setattr(spectrum, "Progress", lambda title, verbose: Progress(title, verbose=True))
    KernelPCA(2, kernel="rbf").fit(np.random.default_rng(0).standard_normal((200, 3)))
    assert re.search(r"KernelPCA, pass \d+, residual .*: 100%", capsys.readouterr().err)
