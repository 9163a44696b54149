"""Probabilistic PCA of rows with gaps in plain NumPy: a row at a time, with n×n matrices."""

from typing import NamedTuple

import numpy as np
from scipy.stats import multivariate_normal


def factor_rows(n_rows, n_cols, rank, noise=0.5, seed=0):
    """Rows near a subspace whose variances are well apart, about a mean that is not 0."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((n_cols, rank)))[0].T
    scores = rng.standard_normal((n_rows, rank)) * np.linspace(2, 1, rank) * np.sqrt(n_cols)
    return scores @ basis + noise * rng.standard_normal((n_rows, n_cols)) + rng.random(n_cols)


def with_gaps(X, share=0.2, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def conditional(row, mean, covariance):
    """The row with each gap's expected value, and the covariance of those values."""
    gaps = np.isnan(row)
    cross = covariance[np.ix_(~gaps, gaps)]
    slopes = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], cross)
    filled, doubt = row.copy(), np.zeros_like(covariance)
    filled[gaps] = mean[gaps] + (row - mean)[~gaps] @ slopes
    doubt[np.ix_(gaps, gaps)] = covariance[np.ix_(gaps, gaps)] - cross.T @ slopes
    return filled, doubt


def expected_moments(X, mean, covariance, center=True):
    """The filled rows, their mean, and the expected covariance."""
    filled, doubts = zip(*(conditional(row, mean, covariance) for row in X), strict=True)
    filled = np.array(filled)
    mean = filled.mean(axis=0) * center
    return filled, mean, ((filled - mean).T @ (filled - mean) + sum(doubts)) / (len(X) - 1)


class DenseFit(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    variances: np.ndarray
    noise: float
    filled: np.ndarray


def dense_em(X, k, center=True):
    n = X.shape[1]
    mean, covariance = np.nanmean(X, axis=0) * center, np.diag(np.nanvar(X, axis=0))
    for _ in range(2000):
        filled, mean, expected = expected_moments(X, mean, covariance, center)
        values, vectors = np.linalg.eigh(expected)
        noise = values[: n - k].mean() if k < n else 0
        values[: n - k] = noise
        before, covariance = covariance, vectors * values @ vectors.T
        if np.abs(covariance - before).max() < 1e-10 * values[0]:
            return DenseFit(mean, covariance, values[::-1][:k], noise, filled)
    raise AssertionError("the dense EM did not settle")


def log_likelihoods(X, mean, covariance):
    def of_row(row, seen):
        if not seen.any():
            return 0
        return multivariate_normal.logpdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])

    return np.array([of_row(row, ~np.isnan(row)) for row in X])


def gap_pattern(kind, shape, rng):
    """Which entries are missing, in one of the patterns that real tables have."""
    n_rows, n = shape
    columns = np.arange(n)
    if kind == "block":  # an instrument is off
        return (rng.random((n_rows, 1)) < 0.3) & (columns < max(n // 6, 2))
    if kind == "scales":  # whole parts of a questionnaire are skipped
        return (rng.random((n_rows, 6)) < 0.25)[:, columns * 6 // n]
    if kind == "windows":  # each row is seen through half of the columns, at a random place
        first = rng.integers(0, n - n // 2 + 1, (n_rows, 1))
        return (columns < first) | (columns >= first + n // 2)
    if kind == "dropout":  # subjects leave a study
        return columns >= rng.integers(n // 4, n * 3 // 2, (n_rows, 1))
    assert kind == "scattered"
    return rng.random(shape) < 0.25


def fill_error(model, rows, complete):
    """The root mean square error of the fills, over that of the columns' means."""
    fills, means = model.impute(rows), np.nanmean(rows, axis=0)
    gaps = np.isnan(rows)
    return np.linalg.norm((fills - complete)[gaps]) / np.linalg.norm((means - complete)[gaps])
