"""New people's scores, by least squares on the calls that they have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genotypes.oracle import blurred, least_squares, populations, standardized, write
from hebbpca.genotypes import GenotypePCA, _projection

OLD, NEW = np.split(populations(240, 400), [100])


@pytest.fixture(scope="module")
def model():
    return GenotypePCA(3, tol=1e-10).fit(OLD)


def with_gaps(G, share):
    return np.where(np.random.default_rng(0).random(G.shape) < share, np.nan, G)


def test_the_mean_for_missing_calls(model):
    """A person's relationships with the fitted people, times the eigenvectors, over the values."""
    relationships = standardized(NEW, OLD) @ standardized(OLD).T / 400
    expected = relationships @ model.eigenvectors_ / model.eigenvalues_
    assert_allclose(model.transform(NEW, missing="mean"), expected, atol=1e-9)
    with pytest.raises(ValueError, match="missing must be one of"):
        model.transform(NEW, missing="drop")


# On either side of a word of people, and of a block of components
@pytest.mark.parametrize(("n_people", "k"), [(1, 1), (33, 3), (64, 4), (139, 50)])
def test_least_squares(isa, n_people, k):
    G, model = with_gaps(NEW[:n_people], 0.3), GenotypePCA(k).fit(OLD)
    assert_allclose(model.transform(G), least_squares(model, G, OLD), atol=1e-10)


@pytest.mark.parametrize("hold", [write, lambda _, G: G], ids=["file", "array"])
def test_in_chunks_of_variants_and_groups_of_people(tmp_path, monkeypatch, model, hold):
    monkeypatch.setattr(_projection, "CHUNK_BYTES", 0)
    monkeypatch.setattr(_projection, "CHUNK_BYTES_PER_PERSON", 30)
    monkeypatch.setattr(_projection, "memory_limit", lambda: 10_000)
    G = with_gaps(NEW, 0.3)
    G[:, :120] = np.nan_to_num(NEW[:, :120])  # the first chunk has no missing call
    assert_allclose(
        model.transform(hold(tmp_path / "a.bed", G)), least_squares(model, G, OLD), atol=1e-10
    )


def test_dosages_with_gaps(model):
    G = blurred(with_gaps(NEW, 0.3))
    assert_allclose(model.transform(G), least_squares(model, G, OLD), atol=1e-10)


def test_threads_share_out_the_people():
    """There are several lines of people, and tiles of variants."""
    G = populations(520, 4200, missing=0.2)
    model = GenotypePCA(3, n_threads=3).fit(G[:100])
    assert_allclose(model.transform(G), least_squares(model, G, G[:100]), atol=1e-10)


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_missing_calls_do_not_shrink_the_scores(share):
    old, new = np.split(populations(300, 4000, missing=0), [150])
    model, G = GenotypePCA(4).fit(old), with_gaps(new, share)
    size = np.linalg.norm(model.transform(new), axis=0)
    assert_allclose(np.linalg.norm(model.transform(G), axis=0), size, rtol=0.05)
    assert_allclose(
        np.linalg.norm(model.transform(G, missing="mean"), axis=0), (1 - share) * size, rtol=0.03
    )


def test_people_with_too_few_calls_are_named(model):
    G = NEW.copy()
    G[4], G[6, 2:], G[9, 12:] = np.nan, np.nan, np.nan
    with pytest.warns(UserWarning, match=r"3 people have too few calls.*\['5', '7', '10'\]"):
        scores = model.transform(G)
    assert_array_equal(scores[4], 0)
    assert_allclose(scores, least_squares(model, G, OLD), atol=1e-5)


def test_the_correction_restores_new_peoples_spread():
    """Four components are the populations', and two are noise."""
    old, new = np.split(populations(500, 4000, drift=0.03), [150])
    model = GenotypePCA(6).fit(old)
    spread = model.eigenvectors_.std(axis=0)
    assert (model.transform(new).std(axis=0) < 0.8 * spread).all()
    assert_allclose(model.transform(new, correct_shrinkage=True).std(axis=0), spread, rtol=0.12)
