"""New people, whose variants come in another order and with other alleles counted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from genotypes.oracle import least_squares, populations, write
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
    return least_squares(model, NEW, OLD)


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
    lacking = np.where(np.arange(400) < 120, np.nan, NEW)
    assert_allclose(scores, least_squares(model, lacking, OLD), atol=1e-9)
    assert_allclose(scores.std(axis=0), expected.std(axis=0), rtol=0.15)


def test_variants_that_do_not_match(tmp_path, model):
    renamed = fileset(tmp_path / "renamed.bed", NEW, np.char.add("x", NAMES))
    with pytest.raises(ValueError, match=r"Only 0 of .* 400 are not in X, such as 'rs0'"):
        model.transform(renamed)
    with pytest.raises(ValueError, match="400 have other alleles"):
        model.transform(fileset(tmp_path / "other_alleles.bed", NEW, NAMES, "A", "C"))
    with pytest.raises(ValueError, match=r"X has 399 variants, and the model .* 400"):
        model.transform(NEW[:, 1:])


# Loci on four chromosomes, unevenly spaced
CHROMOSOMES = (np.arange(400) // 100 + 1).astype(str)
POSITIONS = np.random.default_rng(0).integers(100, 9000, 400).cumsum()
NUMBERS = np.array([f"SNP{j + 1}" for j in range(400)])
SHUFFLED = np.random.default_rng(1).permutation(400)


def placed(path, G, sid, order=slice(None), *, chromosomes=CHROMOSOMES, positions=POSITIONS):
    return fileset(
        path, G[:, order], sid, chromosome=chromosomes[order], bp_position=positions[order]
    )


@pytest.fixture(scope="module")
def placed_model(tmp_path_factory):
    """It has been stored, so that its loci must have been."""
    model = GenotypePCA(3, tol=1e-10).fit(
        placed(tmp_path_factory.mktemp("old") / "a.bed", OLD, NUMBERS)
    )
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("renamed", [slice(None), slice(0, 400, 3)])
def test_ids_of_another_kind_match_by_position(tmp_path, placed_model, expected, renamed):
    names = NUMBERS.copy()
    names[renamed] = NAMES[renamed]
    path = placed(
        tmp_path / "new.bed",
        NEW,
        names[SHUFFLED],
        SHUFFLED,
        chromosomes=np.char.add("chr", CHROMOSOMES),
    )
    assert_allclose(placed_model.transform(path), expected, atol=1e-9)


@pytest.mark.parametrize("order", [SHUFFLED, np.roll(np.arange(400), 100), np.r_[0, 2:400, 1]])
def test_ids_that_only_number_the_rows(tmp_path, placed_model, expected, order):
    path = placed(tmp_path / "new.bed", NEW, NUMBERS, order)
    with pytest.warns(UserWarning, match="only number each file's rows.*by position instead"):
        assert_allclose(placed_model.transform(path), expected, atol=1e-9)


def test_another_build_matches_by_id(tmp_path, placed_model, expected):
    positions = POSITIONS + 12_345
    positions[200:205] = positions[204:199:-1]
    path = placed(tmp_path / "new.bed", NEW, NUMBERS, positions=positions)
    assert_allclose(placed_model.transform(path), expected, atol=1e-9)
    with pytest.raises(ValueError, match="Only 0 of"):
        placed_model.transform(placed(tmp_path / "new.bed", NEW, NAMES, positions=positions))


def test_row_numbers_on_another_build_cannot_be_repaired(tmp_path, placed_model):
    path = placed(tmp_path / "new.bed", NEW, NUMBERS, SHUFFLED, positions=POSITIONS + 12_345)
    with (
        pytest.warns(
            UserWarning, match="only number each file's rows. If so, these scores are wrong"
        ),
        pytest.warns(UserWarning, match="frequencies in X do not follow"),
    ):
        placed_model.transform(path)


@pytest.mark.parametrize(
    "X", [NEW[:, SHUFFLED], 2 - NEW[:1], pd.DataFrame(NEW[:, SHUFFLED], columns=NAMES)]
)
def test_without_loci_the_frequencies_show_a_mismatch(model, X):
    with pytest.warns(UserWarning, match="frequencies in X do not follow the model's"):
        model.transform(X)


def test_variants_from_the_other_strand(tmp_path, expected):
    kinds = np.array([list("AG"), list("CT"), list("AC"), list("AT"), list("GC")])[
        np.arange(400) % 5
    ]
    complements = np.vectorize(dict(zip("ACGT", "TGCA", strict=True)).get)(kinds)
    model = GenotypePCA(3, tol=1e-10).fit(fileset(tmp_path / "old.bed", OLD, NAMES, *kinds.T))
    is_ambiguous, is_flipped = np.arange(400) % 5 >= 3, np.arange(400) % 2 == 0
    is_swapped = np.arange(400) % 3 == 0

    def written(is_flipped):
        alleles = np.where(is_flipped[:, None], complements, kinds)
        alleles = np.where(is_swapped[:, None], alleles[:, ::-1], alleles)
        return fileset(tmp_path / "new.bed", np.where(is_swapped, 2 - NEW, NEW), NAMES, *alleles.T)

    assert_allclose(model.transform(written(is_flipped & ~is_ambiguous)), expected, atol=1e-9)
    with pytest.warns(UserWarning, match="of the 160 A/T and C/G variants are on the other strand"):
        scores = model.transform(written(is_flipped))
    assert_allclose(
        scores, least_squares(model, np.where(is_ambiguous, np.nan, NEW), OLD), atol=1e-9
    )
