"""`to_plink`: the fitted people's own values, and everyone else projected beside them."""

import errno
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from genotypes.oracle import blurred, populations, read_eigenvec, write, write_pgen
from hebbpca.genotypes import GenotypePCA

G = populations(150, 3000, drift=0.03, missing=0.01)
IS_FITTED = np.arange(150) % 3 > 0
IDS = np.array([f"NA{7 * i}" for i in range(150)])


def written(model, X, folder):
    model.to_plink(folder / "out", X)
    return read_eigenvec(folder / "out")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Four components are the populations', and two are noise."""
    bed = write(tmp_path_factory.mktemp("covariates") / "a.bed", G, fid=IDS, iid=IDS)
    return GenotypePCA(6).fit(bed, people=IS_FITTED)


@pytest.fixture(scope="module")
def expected(model):
    vectors = model.transform(G, correct_shrinkage=True)
    vectors[IS_FITTED] = model.eigenvectors_
    return vectors


@pytest.mark.parametrize("families", [IDS, np.full(150, "0")], ids=["families", "none"])
def test_everyone_in_another_order(tmp_path, model, expected, families):
    bed = write(tmp_path / "a.bed", G[::-1].copy(), fid=families[::-1], iid=IDS[::-1])
    vectors, labels = written(model, bed, tmp_path)
    assert_allclose(vectors, expected[::-1], rtol=1e-5)
    assert labels[1:] == np.c_[families, IDS][::-1].tolist()
    assert_allclose(np.loadtxt(tmp_path / "out.eigenval"), model.eigenvalues_, rtol=1e-5)


def test_an_id_in_another_family_is_another_person(tmp_path, model, expected):
    bed = write(tmp_path / "a.bed", G[~IS_FITTED], fid=["F"] * 50, iid=IDS[IS_FITTED][:50])
    assert_allclose(written(model, bed, tmp_path)[0], expected[~IS_FITTED], rtol=1e-5)


def test_fitted_people_are_known_from_some_of_their_calls(tmp_path, model):
    frame = pd.DataFrame(np.where(np.arange(3000) % 3 == 0, np.nan, G), IDS)
    assert_allclose(written(model, frame, tmp_path)[0][IS_FITTED], model.eigenvectors_, rtol=1e-5)


def test_the_rows_of_an_array(tmp_path, expected):
    model = GenotypePCA(6).fit(G, people=IS_FITTED)
    assert_allclose(written(model, G, tmp_path)[0], expected, rtol=1e-5)
    with pytest.warns(UserWarning, match="only number the rows, so each is written as a new"):
        vectors, _ = written(model, G[~IS_FITTED], tmp_path)
    assert_allclose(vectors, expected[~IS_FITTED], rtol=1e-5)


def test_ids_that_name_other_genotypes(tmp_path, model):
    with pytest.warns(UserWarning, match="such as 'NA7', .* but their genotypes in X do not give"):
        written(model, pd.DataFrame(G[~IS_FITTED], IDS[IS_FITTED][:50]), tmp_path)
    with pytest.raises(ValueError, match="Several people in X are called 'NA7'"):
        written(model, pd.DataFrame(G[:3], ["NA7"] * 3), tmp_path)


def children(mothers, fathers):
    rng = np.random.default_rng(0)
    return sum(rng.binomial(1, np.nan_to_num(parents, nan=1) / 2) for parents in (mothers, fathers))


@pytest.mark.parametrize("kind", ["calls", "dosages"])
def test_relatives_of_fitted_people_are_not_made_outliers(tmp_path, kind):
    fitted, others = np.split(G, [100])  # people i and i + 5 are of one population
    relatives = fitted[:5], children(fitted[10:30], fitted[30:50]), children(fitted[50:], others)
    everyone = np.vstack([G, *relatives])
    pgen = write_pgen(tmp_path / "a.pgen", blurred(everyone) if kind == "dosages" else everyone)
    model = GenotypePCA(8).fit(pgen, people=slice(100))
    vectors, U = written(model, pgen, tmp_path)[0], model.eigenvectors_
    unrelated, twins, of_two, of_one = np.split(vectors[100:], [50, 55, 75])
    corrected = model.transform(pgen, correct_shrinkage=True)

    assert_allclose(unrelated, corrected[100:150], rtol=1e-5)
    assert_allclose(twins, U[:5], atol=0.03)  # a standard deviation is 0.1
    assert_allclose(of_two, (U[10:30] + U[30:50]) / 2, atol=0.05)
    assert_allclose(of_one.std(axis=0), 0.1, rtol=0.3)
    assert (corrected[175:, 4:].std(axis=0) > 0.2).all()


def test_duplicates_of_fitted_people_who_are_not_in_x(tmp_path, model):
    copies = pd.DataFrame(G[IS_FITTED], "copy of " + pd.Index(IDS[IS_FITTED]))
    with pytest.warns(UserWarning, match="projected people lie far beyond all the fitted ones"):
        written(model, copies.rename(index=lambda name: name.replace(" ", "_")), tmp_path)


def test_an_unfitted_model(tmp_path):
    with pytest.raises(NotFittedError):
        GenotypePCA().to_plink(tmp_path / "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["a person", "", "\udcff"], ids=ascii)
def test_an_id_that_cannot_be_written_leaves_the_earlier_files(tmp_path, model, name):
    model.to_plink(tmp_path / "out")
    before = contents(tmp_path)
    other = GenotypePCA(2).fit(pd.DataFrame(G[:20], pd.Index([*IDS[:19], name], object)))
    with pytest.raises(ValueError, match="cannot hold an ID"):
        other.to_plink(tmp_path / "out")
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_files(tmp_path, model, monkeypatch):
    model.to_plink(tmp_path / "out")
    before, synced = contents(tmp_path), []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space"):
        GenotypePCA(2).fit(G[:20]).to_plink(tmp_path / "out")
    assert contents(tmp_path) == before


def test_two_swapped_samples_are_named(tmp_path):
    calls = populations(1200, 600, drift=0.01, missing=0.01)
    ids = np.array([f"NA{7 * i}" for i in range(len(calls))])
    model = GenotypePCA(4).fit(write(tmp_path / "a.bed", calls, fid=ids, iid=ids))
    pair = [model.eigenvectors_[:, 0].argmin(), model.eigenvectors_[:, 0].argmax()]
    calls[pair] = calls[pair[::-1]]
    with pytest.warns(UserWarning, match=f"^2 people.*'{ids[pair[0]]}'.*do not give"):
        written(model, write(tmp_path / "b.bed", calls, fid=ids, iid=ids), tmp_path)
