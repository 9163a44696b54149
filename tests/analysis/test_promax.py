import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

from hebbpca import HebbianPCA
from hebbpca.analysis import loadings, promax, varimax
from robust.data.record import FOLDER, PROMAX_CASES

R_ANSWERS = json.loads((FOLDER / "r.json").read_text())
WINE = load_wine(as_frame=True).data


@pytest.mark.parametrize(("name", "k", "power"), PROMAX_CASES)
def test_it_agrees_with_r(name, k, power):
    theirs = R_ANSWERS[f"promax of {name}, {k}, {power}"]
    found = promax(theirs["unrotated"], power=power)
    # R's varimax stops while it still gains 1e-5 a step, so it was also run until it settled.
    assert_allclose(found.loadings, theirs["loadings"], atol=5e-3)
    rotation = np.array(theirs["settled rotation"])
    assert_allclose(found.rotation, rotation, atol=2e-6)
    assert_allclose(found.correlations, np.linalg.inv(rotation.T @ rotation), atol=2e-6)


def test_the_correlations_are_those_of_the_factors_scores():
    model = HebbianPCA(3, scale=True, whiten=True).fit(WINE)
    pattern, rotation, correlations = promax(model)
    factors = model.transform(WINE) @ np.linalg.inv(rotation).T
    assert_allclose(correlations, np.cov(factors.T), atol=1e-9)
    assert_allclose(np.diag(correlations), 1)
    assert_allclose(pattern @ correlations, np.corrcoef(WINE.T, factors.T)[:13, 13:], atol=1e-7)
    assert list(pattern.index) == list(WINE)
    assert list(pattern) == list(correlations) == list(correlations.index) == ["RC1", "RC2", "RC3"]


def test_a_power_of_one_is_varimax():
    model = HebbianPCA(3, scale=True).fit(WINE)
    assert_allclose(promax(model, power=1).loadings, varimax(model).loadings)


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_units_constant_columns_and_empty_components_change_nothing(size):
    L = loadings(HebbianPCA(3, scale=True).fit(WINE)).to_numpy()
    found, expected = promax(np.pad(L * size, (0, 1))), promax(L)
    assert_allclose(found.loadings, np.pad(expected.loadings * size, (0, 1)), rtol=1e-7)
    assert_allclose(found.correlations[:3, :3], expected.correlations)


@pytest.mark.parametrize("L", [np.ones((4, 1)), np.zeros((4, 2))])
def test_with_under_two_factors_nothing_turns(L):
    assert_allclose(promax(L).loadings, L)


@pytest.mark.parametrize(
    ("L", "options", "message"),
    [
        (np.eye(3), {"power": 0.5}, "power must be"),
        (np.ones((4, 2)), {}, "factors coincide"),
        (np.eye(3) * np.nan, {}, "loadings contains NaN"),
    ],
)
def test_refusals(L, options, message):
    with pytest.raises(ValueError, match=message):
        promax(L, **options)
