"""New people, whose variants come in another order and with other alleles counted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from genotypes.oracle import populations, standardized, write
from hebbpca.genotypes import GenotypePCA

OLD, NEW = np.split(populations(140, 400), [100])
NAMES = np.array([f"rs{j}" for j in range(400)])


def fileset(path, G, sid=NAMES, allele_1="A", allele_2="G", **others):
    alleles = {"allele_1": allele_1, "allele_2": allele_2}
    alleles = {name: np.broadcast_to(value, len(sid)) for name, value in alleles.items()}
    return write(path, np.array(G), sid=sid, **alleles, **others)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return GenotypePCA(3, tol=1e-10).fit(fileset(tmp_path_factory.mktemp("old") / "old.bed", OLD))


@pytest.fixture(scope="module")
def expected(model):
    """A person's relationships with the fitted people, times the eigenvectors, over the values."""
    relationships = standardized(NEW, OLD) @ standardized(OLD).T / 400
    return relationships @ model.eigenvectors_ / model.eigenvalues_


def test_shuffled_swapped_and_extra_variants(tmp_path, reading, model, expected):
    order, swapped = np.random.default_rng(0).permutation(450), np.arange(450) % 3 == 0
    G = np.c_[NEW, NEW[:, :50]][:, order]
    names = np.r_[NAMES, [f"new{j}" for j in range(50)]][order]
    alleles = np.where(swapped, "G", "a"), np.where(swapped, "A", "g")
    path = fileset(tmp_path / "new.bed", np.where(swapped, 2 - G, G), names, *alleles)
    assert_allclose(model.transform(path), expected, atol=1e-9)


def test_arrays_and_tables(model, expected):
    assert_allclose(model.transform(NEW), expected, atol=1e-9)
    assert_allclose(
        model.transform(pd.DataFrame(NEW, columns=NAMES).iloc[:, ::-1]), expected, atol=1e-9
    )


def test_one_person_whose_file_names_only_the_alleles_that_they_have(tmp_path, model, expected):
    g = NEW[0]
    first, second = np.where(g == 1, "A", "0"), np.select([g == 2, g < 2], ["A", "G"], "0")
    path = fileset(tmp_path / "one.bed", [np.where(g == 2, 0, g)], NAMES, first, second)
    assert_allclose(model.transform(path), expected[:1], atol=1e-9)


def test_variants_with_no_id_match_by_position_and_alleles(tmp_path, expected):
    positions, alleles = np.arange(400) // 2, np.array(["A", "T"] * 200)
    old = fileset(tmp_path / "old.bed", OLD, ["."] * 400, alleles, bp_position=positions)
    new = fileset(
        tmp_path / "new.bed", NEW[:, ::-1], ["."] * 400, alleles[::-1], bp_position=positions[::-1]
    )
    assert_allclose(GenotypePCA(3, tol=1e-10).fit(old).transform(new), expected, atol=1e-9)


def test_lacking_variants_do_not_shrink_the_scores(tmp_path, model, expected):
    path = fileset(tmp_path / "new.bed", NEW[:, 100:], NAMES[100:], ["C"] * 20 + ["A"] * 280)
    message = "Only 280 of the model's 400 variants match: 100 are not in X.*20 have other alleles"
    with pytest.warns(UserWarning, match=message) as caught:
        scores = model.transform(path)
    assert caught[0].filename == __file__
    V = model.components_[:, 120:].T
    best = np.linalg.lstsq(V, standardized(NEW, OLD)[:, 120:].T, rcond=None)[0].T
    assert_allclose(scores, best / np.sqrt(400 * model.eigenvalues_), atol=1e-9)
    assert_allclose(scores.std(axis=0), expected.std(axis=0), rtol=0.15)


def test_variants_that_do_not_match(tmp_path, model):
    renamed = fileset(tmp_path / "renamed.bed", NEW, np.char.add("x", NAMES))
    with pytest.raises(ValueError, match=r"Only 0 of .* 400 are not in X, such as 'rs0'"):
        model.transform(renamed)
    with pytest.raises(ValueError, match="400 have other alleles"):
        model.transform(fileset(tmp_path / "other_strand.bed", NEW, NAMES, "T", "C"))
    with pytest.raises(ValueError, match=r"X has 399 variants, and the model .* 400"):
        model.transform(NEW[:, 1:])


def test_the_correction_restores_new_peoples_spread():
    """Four components are the populations', and two are noise."""
    old, new = np.split(populations(500, 4000, drift=0.03), [150])
    model = GenotypePCA(6).fit(old)
    spread = model.eigenvectors_.std(axis=0)
    assert (model.transform(new).std(axis=0) < 0.8 * spread).all()
    assert_allclose(model.transform(new, correct_shrinkage=True).std(axis=0), spread, rtol=0.12)
