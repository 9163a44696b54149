"""Which people and variants are used: pairs of IDs, plink2's list files, and the filters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genotypes.oracle import assert_is_pca_of, blurred, populations, write, write_pgen
from hebbpca.genotypes import GenotypePCA, _reading

G = populations(60, 200)
# Each ID comes up in every family.
FAMILIES, IDS = np.repeat([1, 2, 3], 20), np.tile(np.arange(1, 21), 3)
ROWS = np.arange(50, 5, -2)
PAIRS = list(zip(FAMILIES[ROWS].astype(str), IDS[ROWS].astype(str), strict=True))


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    path = tmp_path_factory.mktemp("choices") / "a.bed"
    return write(path, G, fid=FAMILIES.astype(str), iid=IDS.astype(str))


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    return write(tmp_path_factory.mktemp("choices") / "a.bed", G, iid=np.arange(1, 61).astype(str))


@pytest.mark.parametrize("hold", [list, iter, np.array, pd.MultiIndex.from_tuples, pd.Series])
def test_pairs_of_a_family_and_an_id(families, hold):
    assert_is_pca_of(GenotypePCA(2).fit(families, people=hold(PAIRS)), G[ROWS])


def test_pairs_as_a_table_of_numbers_and_as_a_set(families):
    table = pd.DataFrame({"FID": FAMILIES, "IID": IDS}).iloc[ROWS]
    assert_is_pca_of(GenotypePCA(2).fit(families, people=table), G[ROWS])
    assert_is_pca_of(GenotypePCA(2).fit(families, people=set(PAIRS)), G[ROWS[::-1]])


@pytest.mark.parametrize(
    ("start", "layout"),
    [
        ("#FID\tIID\n", "{}\t{}\n"),
        ("", "{} {} 0 0 1 -9\r\n"),
        ("\ufeffFID IID\n", "{} {}\n\n"),
    ],
)
def test_a_list_of_people_keeps_the_datasets_order(families, tmp_path, start, layout):
    (keep := tmp_path / "a.id").write_bytes(
        (start + "".join(layout.format(*pair) for pair in PAIRS)).encode()
    )
    model = GenotypePCA(2).fit(families, people=str(keep))
    assert_is_pca_of(model, G[ROWS[::-1]])
    assert_allclose(
        model.transform(families, people=keep, missing="mean"), model.eigenvectors_, atol=1e-5
    )


@pytest.mark.parametrize("start", ["#IID\n", ""])
def test_a_list_of_ids_alone(families, numbered, tmp_path, start):
    (keep := tmp_path / "a.id").write_text(start + "".join(f"{i}\n" for i in range(1, 21)), "utf-8")
    assert_is_pca_of(GenotypePCA(2).fit(numbered, people=keep), G[:20])
    with pytest.raises(ValueError, match="several are called"):
        GenotypePCA(2).fit(families, people=keep)


def test_a_list_of_variants(families, tmp_path):
    listed = tmp_path / "a.prune.in"
    listed.write_text("".join(f"sid{j} sid{j + 1}\n" for j in range(1, 240, 4)), "utf-8")
    with pytest.warns(UserWarning, match=r"20 of the 120 variants in .*prune\.in are not in X"):
        model = GenotypePCA(2).fit(families, variants=listed)
    assert_is_pca_of(model, G[:, np.arange(200) % 4 < 2])
    for text, message in (("rs1\n", "such as 'rs1'. Its own are named like 'sid1'"), ("", "empty")):
        listed.write_text(text, "utf-8")
        with pytest.raises(ValueError, match=message):
            GenotypePCA(2).fit(families, variants=listed)


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (pd.Series([1, 2, 4, 5]), "could be the positions of people, or the names"),
        (pd.Series(np.arange(60) < 30, np.arange(60, 0, -1).astype(str)), "in another order"),
    ],
)
def test_ambiguous_choices_are_refused(numbered, people, message):
    with pytest.raises(ValueError, match=message):
        GenotypePCA(2).fit(numbered, people=people)


def test_a_dataframe_of_scores_is_under_the_chosen_people(numbered):
    frame = pd.DataFrame(G, pd.Index(np.arange(60) + 1000, name="IID"))
    model = GenotypePCA(2).set_output(transform="pandas")
    for X, people, labels in (
        (frame, slice(None, None, -1), frame.index[::-1]),
        (frame, ROWS, frame.index[ROWS]),
        (numbered, slice(10, 40), pd.Index(np.arange(11, 41).astype(str))),
    ):
        for scores in (
            model.fit_transform(X, people=people),
            model.transform(X, people=people, missing="mean"),
        ):
            pd.testing.assert_index_equal(scores.index, labels)
            assert scores.columns.tolist() == ["genotypepca0", "genotypepca1"]
            assert_allclose(scores, model.eigenvectors_, atol=1e-5)


@pytest.mark.parametrize(
    ("hold", "name", "values"),
    [
        (write, "a.bed", G),
        (write_pgen, "a.pgen", G),
        (write_pgen, "a.pgen", blurred(G)),
        (lambda _, X: X, "calls", G),
        (lambda _, X: X, "dosages", blurred(G)),
    ],
)
def test_filters_take_no_more_reads_than_a_choice(tmp_path, reading, hold, name, values):
    X, frequencies = hold(tmp_path / name, values), np.nanmean(values, axis=0) / 2
    passes = (np.abs(frequencies - 0.5) <= 0.2525) & (np.isnan(values).sum(axis=0) <= 3)
    model = GenotypePCA(3, min_maf=0.2475, max_missing=0.05).fit(X)
    assert_array_equal(model.variants_, np.flatnonzero(passes))
    assert_is_pca_of(model, values[:, passes])
    assert model.n_passes_ == GenotypePCA(3).fit(X, variants=passes).n_passes_
    assert_allclose(model.transform(X, missing="mean"), model.eigenvectors_, atol=1e-5)


def test_what_passes_the_filters_is_kept_if_it_is_small(families, monkeypatch):
    monkeypatch.setattr(_reading, "KEPT_BYTES", G.size / 5)
    model = GenotypePCA(3, min_maf=0.3).fit(families)
    assert_is_pca_of(model, G[:, model.variants_])
    assert model.n_passes_ == 2
