"""Warnings about what a component rests on. Any other warning is an error in these tests."""

import numpy as np
import pytest

from genotypes.oracle import populations, write
from hebbpca.genotypes import GenotypePCA

G = populations(200, 2000, drift=0.15)
LOCI = {
    "chromosome": np.repeat(["1", "2"], 1000),
    "bp_position": np.tile(np.arange(1, 1001), 2) * 1000,
}


def test_duplicates_are_named(tmp_path):
    duplicated = G.copy()
    duplicated[[50, 100]] = G[5]
    bed = write(tmp_path / "a.bed", duplicated, **LOCI)
    names = r"(iid(6|51|101)(, |\.)){3} They may be duplicates"
    with pytest.warns(
        UserWarning, match=rf"people: \d\d% of component 5 rests on {names}"
    ) as caught:
        GenotypePCA(7).fit(bed)
    assert caught[0].filename == __file__
    GenotypePCA(4).fit(bed)
    GenotypePCA(7).fit(bed, people=~np.isin(np.arange(200), [50, 100]))


def test_a_population_of_a_tenth_is_no_few_people():
    minority = populations(20, 2000, drift=0, seed=1)
    vector = GenotypePCA(3).fit(np.r_[G[:180], minority]).eigenvectors_[:, 0]
    assert (vector[180:] ** 2).sum() > 0.85


def with_an_inversion(variants):
    linked = G.copy()
    linked[:, variants] = np.random.default_rng(0).binomial(2, 0.3, (200, 1))
    return linked


@pytest.mark.parametrize("order", [np.arange(2000), np.random.default_rng(0).permutation(2000)])
def test_a_stretch_is_named(tmp_path, order):
    loci = {name: column[order] for name, column in LOCI.items()}
    bed = write(tmp_path / "a.bed", with_an_inversion(np.s_[1200:1300])[:, order].copy(), **loci)
    with pytest.warns(
        UserWarning, match=r"\d\d% of component \d rests on 100 variants at 2:201000-300000\."
    ):
        GenotypePCA(6).fit(bed)


def test_a_stretch_ends_with_its_chromosome(tmp_path):
    bed = write(tmp_path / "a.bed", with_an_inversion(np.s_[990:1070]), **LOCI)
    with pytest.warns(UserWarning, match=r"rests on 70 variants at 2:1000-70000\."):
        GenotypePCA(6).fit(bed)
