"""The core's products with packed calls, against NumPy."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from genotypes.oracle import populations, write
from hebbpca._core import Precision, calls


def packed(G):
    return calls.Dosages(G.T, np.arange(G.shape[1]), np.arange(len(G))).as_calls(1)


def check_products(genotypes, G, p, n_threads=1):
    rng = np.random.default_rng(0)
    centre, gain = rng.uniform(0, 2, G.shape[1]), rng.standard_normal(G.shape[1])
    Z = np.nan_to_num((G - centre) * gain).T
    operator = genotypes.operator(centre, gain, n_threads)
    W, outputs = rng.standard_normal((len(G), p)), np.empty((len(Z), p))
    operator.project(W, outputs)
    H = Z.T @ (Z @ W)
    assert_allclose(outputs, Z @ W, atol=1e-11)
    assert_allclose(operator.combine(outputs), H, atol=1e-13 * np.abs(H).max())
    for precision, rounding in ((Precision.float64, 1e-13), (Precision.float32, 2e-6)):
        assert_allclose(operator.hebbian(W, precision), H, atol=rounding * np.abs(H).max())
    return operator, Z


# Shapes on either side of a word, a register, a set of tables, a strip and a tile
@pytest.mark.parametrize(
    ("n_people", "n_variants", "p"),
    [(1, 1, 1), (7, 3, 4), (129, 33, 9), (257, 31, 25), (4101, 37, 8), (50, 1100, 16)],
)
def test_products(isa, n_people, n_variants, p):
    G = populations(n_people, n_variants, missing=0.2)
    check_products(packed(G), G, p)


def test_products_in_threads(tmp_path):
    G = populations(1001, 1200)
    from_file = calls.Calls([write(tmp_path / "a.bed", G)], [1200], 1001, range(1200), range(1001))
    for genotypes in (from_file, from_file.in_memory(range(1200), 3)):
        check_products(genotypes, G, 20, n_threads=3)


def test_the_scatter_and_the_gram_matrix(isa):
    G = populations(403, 90)
    operator, Z = check_products(packed(G), G, 2)
    assert_allclose(operator.scatter(Precision.float64), Z.T @ Z, atol=1e-10)
    assert_allclose(operator.scatter(Precision.float32), Z.T @ Z, atol=1e-6 * (Z.T @ Z).max())
    assert_allclose(operator.gram(Precision.float64), Z @ Z.T, atol=1e-10)


@pytest.mark.parametrize("n_people", [133, 17_001])  # the second would overflow counters of a byte
def test_sums(isa, n_people):
    G = populations(n_people, 20)
    G[:, :3] = 0, 1, 2
    founders = np.arange(n_people) % 3 > 0
    sums = packed(G).sums(founders, 1)
    assert_array_equal(sums["count"], np.isfinite(G).sum(axis=0))
    assert_array_equal(sums["sum"], np.nansum(G, axis=0))
    assert_array_equal(sums["squares"], np.nansum(G**2, axis=0))
    assert_array_equal(sums["founder_count"], np.isfinite(G[founders]).sum(axis=0))
    assert_array_equal(sums["founder_sum"], np.nansum(G[founders], axis=0))
    assert_array_equal(calls.Dosages(G.T, range(20), range(n_people)).sums(founders, 1), sums)


def test_float32_rounds_as_declared():
    """Long sums of like terms: rare alleles, and weights that are constant in each population."""
    G = np.random.default_rng(0).binomial(2, 0.002 + 0.02 * (np.arange(9000) % 2), (128, 9000)).T
    centre = G.mean(axis=0)
    operator = packed(G).operator(centre, centre**-0.5, 1)
    Z = ((G - centre) * centre**-0.5).T
    values, vectors = np.linalg.eigh(Z @ Z.T)
    W = Z.T @ vectors[:, -4:] / np.sqrt(values[-4:])
    errors = np.linalg.norm(operator.hebbian(W, Precision.float32) - W * values[-4:], axis=0)
    assert (
        errors <= operator.capabilities().float32.roundoff * (values[-1] + 2 * values[-4:])
    ).all()


@pytest.fixture(scope="module")
def three_files(tmp_path_factory):
    G, folder = populations(150, 40, missing=0.2), tmp_path_factory.mktemp("files")
    parts = np.split(G, [1, 25], axis=1)
    return G, [write(folder / f"{i}.bed", part.copy()) for i, part in enumerate(parts)]


def runs_below(end):
    run = st.tuples(st.integers(0, end - 1), st.integers(1, end))
    return st.lists(run, min_size=1, max_size=6).map(
        lambda runs: np.concatenate([np.arange(a, min(a + n, end)) for a, n in runs])
    )


@settings(max_examples=settings().max_examples // 2)
@given(variants=runs_below(40), people=runs_below(150))
def test_any_choice_of_variants_and_people(three_files, variants, people):
    G, paths = three_files
    chosen = G[np.ix_(people, variants)]
    check_products(calls.Calls(paths, [1, 25, 40], 150, variants, people), chosen, 3)
    check_products(calls.Dosages(G.T, variants, people), chosen, 3)


@pytest.mark.parametrize("variants", [[], [-1], [40]])
def test_indices_are_checked(three_files, variants):
    with pytest.raises(ValueError, match="empty or out of range"):
        calls.Calls(three_files[1], [1, 25, 40], 150, variants, [0])


def test_a_lost_file_is_named_in_its_own_letters(tmp_path):
    lost = calls.Calls([tmp_path / "Müller李.bed"], [1], 4, [0], [0])
    with pytest.raises(ValueError, match=r"Müller李\.bed can no longer be read"):
        check_products(lost, np.ones((1, 1)), 1)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the hole may be written out")
def test_a_file_past_four_gigabytes(tmp_path):
    """Only its last variant is written, and the rest is a hole."""
    G, n_variants = populations(40_000, 1), 450_000
    with open(path := tmp_path / "large.bed", "wb") as file:
        file.seek(3 + (n_variants - 1) * 10_000)
        file.write(write(tmp_path / "last.bed", G).read_bytes()[3:])
    check_products(calls.Calls([path], [n_variants], 40_000, [n_variants - 1], range(40_000)), G, 1)
