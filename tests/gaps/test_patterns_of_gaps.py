"""Gaps in the patterns that real tables have, with the complete table as the oracle."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

from gap_oracles import fill_error, gap_pattern
from hebbpca import HebbianPCA

PATTERNS = ["block", "scales", "windows", "dropout", "scattered"]
CLEARLY_WORSE = 2**0.5  # twice the squared error of the means, which are ideal for some tables


def made_table(kind, n_rows, n, rng):
    noise = rng.standard_normal((n_rows, n))
    if kind == "groups":  # each sixth of the columns has a factor of its own
        return 2 * rng.standard_normal((n_rows, 6))[:, np.arange(n) * 6 // n] + noise
    if kind == "walks":
        return noise.cumsum(axis=1)
    return rng.standard_normal((n_rows, n // 3)) @ rng.standard_normal((n // 3, n)) + noise / 2


def assert_no_worse_than_means(complete, pattern, k, rng, **options):
    rows = np.where(gap_pattern(pattern, complete.shape, rng), np.nan, complete)
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", category=UserWarning)
        model = HebbianPCA(k, missing="model", tol=1e-3, **options).fit(rows)
    assert caught or fill_error(model, rows, complete) < CLEARLY_WORSE
    return caught


@pytest.mark.unsanitized
@settings(max_examples=settings().max_examples // 3)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(["groups", "walks", "factors"]),
    pattern=st.sampled_from(PATTERNS),
    n_rows=st.sampled_from([200, 600]),
    n=st.sampled_from([12, 18, 30]),
    k=st.integers(1, 6),
    spread_of_units=st.sampled_from([1, 3, 1000]),
    scale=st.booleans(),
)
def test_fills_are_no_worse_than_means_or_the_fit_warns(
    seed, kind, pattern, n_rows, n, k, spread_of_units, scale
):
    rng = np.random.default_rng(seed)
    complete = made_table(kind, n_rows, n, rng) * spread_of_units ** rng.random(n)
    assert_no_worse_than_means(complete, pattern, k, rng, scale=scale)


@pytest.mark.unsanitized
@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    "load", [load_wine, load_breast_cancer, lambda: load_diabetes(scaled=False)]
)
def test_real_tables_are_filled_with_no_warning(load, pattern):
    assert not assert_no_worse_than_means(load().data, pattern, 3, np.random.default_rng(0))
