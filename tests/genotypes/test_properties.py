"""What must hold for any genotypes: tiny, mostly missing, rare, repeated or constant."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from genotypes.oracle import populations, standardized, write
from hebbpca.genotypes import GenotypePCA

pytestmark = pytest.mark.filterwarnings("ignore:.*(rest on a few people|too few calls)")


@st.composite
def awkward_genotypes(draw):
    n_people, n_variants = draw(st.integers(2, 70)), draw(st.integers(1, 70))
    missing, seed = draw(st.sampled_from([0, 0.05, 0.9])), draw(st.integers(0, 2**32))
    G, rng = (
        populations(n_people, n_variants, missing=missing, seed=seed),
        np.random.default_rng(seed),
    )
    if draw(st.booleans()):  # rare alleles
        G[rng.random(G.shape) < 0.95] = 0
    if draw(st.booleans()):  # twins
        G = G[rng.integers(n_people, size=n_people)]
    if draw(st.booleans()):  # variants in perfect linkage
        G = G[:, rng.integers(n_variants, size=n_variants)]
    G[:, rng.random(n_variants) < 0.1] = draw(st.sampled_from([0, 1, 2, np.nan]))
    assume(standardized(G).any())
    return G, draw(st.integers(1, min(G.shape)))


def assert_eigenpairs(model, G):
    """Unlike a comparison of vectors, this holds for repeated and zero eigenvalues too."""
    Z, U, values = standardized(G), model.eigenvectors_, model.eigenvalues_
    relationships = Z @ Z.T / G.shape[1]
    exact = np.linalg.eigvalsh(relationships)[::-1]
    assert model.converged_
    assert_allclose(values, exact[: len(values)], atol=1e-9 * exact[0])
    assert_allclose(relationships @ U, U * values, atol=1e-8 * exact[0])
    assert_allclose(U.T @ U, np.eye(len(values)), atol=1e-9)


@settings(max_examples=settings().max_examples // 2)
@given(case=awkward_genotypes(), solver=st.sampled_from(["auto", "lanczos", "exact"]))
def test_a_file_gives_the_leading_eigenpairs(tmp_path_factory, case, solver):
    G, k = case
    path, model = tmp_path_factory.mktemp("any") / "a.bed", GenotypePCA(k, solver=solver, tol=1e-9)
    scores = model.fit_transform(write(path, np.ascontiguousarray(G)))
    assert_eigenpairs(model, G)
    assert_allclose(model.transform(G, missing="mean"), scores, atol=1e-7)
    assert np.isfinite(model.transform(G)).all()
    assert ((model.shrinkage_ > 0) & (model.shrinkage_ <= 1)).all()


@settings(max_examples=settings().max_examples // 2)
@given(case=awkward_genotypes(), seed=st.integers(0, 2**32))
def test_the_counted_allele_and_the_order_of_variants_do_not_matter(case, seed):
    (G, k), rng = case, np.random.default_rng(seed)
    same = np.where(rng.random(G.shape[1]) < 0.5, 2 - G, G)[:, rng.permutation(G.shape[1])]
    assert_eigenpairs(GenotypePCA(k, tol=1e-9).fit(same), G)


def test_a_singleton_among_many_people():
    """Its z is about √N, and the others' is tiny, which is hard on float32 sums."""
    G = np.c_[populations(3000, 200, missing=0), np.eye(3000, 200)]
    model, Z = GenotypePCA(4, solver="lanczos").fit(G), standardized(G)
    U, values = model.eigenvectors_, model.eigenvalues_
    residuals = np.linalg.norm(Z @ (Z.T @ U) / 400 - U * values, axis=0) / values
    assert (residuals <= 1.01 * model.residuals_ + 1e-12).all()
    assert model.converged_
