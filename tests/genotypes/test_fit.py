"""Genotypes as users hold them, and hard cases, against the oracle."""

import os
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from bed_reader import open_bed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from genotypes.oracle import assert_is_pca_of, least_squares, populations, standardized, write
from hebbpca import load, save
from hebbpca.genotypes import GenotypePCA

G = populations(103, 300)
G.flags.writeable = False
BYTES = np.nan_to_num(G, nan=-127).astype(np.int8)
NAMES = [f"rs{j}" for j in range(300)]


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    return write(tmp_path_factory.mktemp("fit") / "données.v1.bed", G.copy(), sid=NAMES)


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize("shape", [(103, 300), (301, 50)])
def test_each_solver(tmp_path, reading, solver, shape):
    genotypes = populations(*shape)
    model = GenotypePCA(3, solver=solver, tol=1e-10).fit(write(tmp_path / "a.bed", genotypes))
    assert_is_pca_of(model, genotypes, atol=1e-8)
    assert (model.solver_, model.converged_) == (solver, True)
    assert model.n_passes_ == 1 if reading == "kept" else model.n_passes_ >= 3


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_reported_residuals_are_true_in_float32_and_in_threads(solver):
    genotypes = populations(700, 1500, drift=0.02)
    model, Z = GenotypePCA(6, solver=solver, n_threads=3).fit(genotypes), standardized(genotypes)
    U, values = model.eigenvectors_, model.eigenvalues_
    residuals = np.linalg.norm(Z @ (Z.T @ U) / 1500 - U * values, axis=0) / values
    assert (residuals <= 1.01 * model.residuals_ + 1e-12).all()
    assert model.residuals_.max() <= 1e-5
    assert_array_equal(clone(model).fit(genotypes).eigenvectors_, U)


@pytest.mark.parametrize(
    "hold",
    [
        str,
        lambda path: path.with_suffix(""),
        lambda path: path.parent.glob("*.bed"),
        open_bed,
        lambda path: open_bed(path, properties=dict.fromkeys(["fid", "iid", "father", "allele_1"])),
    ],
)
def test_ways_to_name_a_file(bed, hold):
    assert_is_pca_of(GenotypePCA(3).fit(hold(bed)), G)


def test_an_open_beds_own_settings_count(bed):
    opened = open_bed(bed, count_A1=False, properties={"chromosome": ["1"] * 200 + ["X"] * 100})
    model = GenotypePCA(3).fit(opened)
    assert_is_pca_of(model, 2 - G[:, :200])
    for same_people in (opened, opened.read(), bed):
        assert_allclose(
            model.transform(same_people, missing="mean"), model.eigenvectors_, atol=1e-5
        )


def test_a_file_for_each_chromosome(tmp_path, reading):
    paths = [
        write(tmp_path / f"{name}.bed", part.copy(), chromosome=[name] * part.shape[1])
        for name, part in zip("1X2", np.split(G, [100, 130], axis=1), strict=True)
    ]
    assert_is_pca_of(GenotypePCA(3).fit(paths), np.delete(G, np.s_[100:130], axis=1))
    assert_is_pca_of(GenotypePCA(3, n_autosomes=None).fit(paths), G)


def test_many_files_take_one_look_each(tmp_path, monkeypatch):
    """To compare each with all before it took the square of their number."""
    paths = [write(tmp_path / f"{j}.bed", G[:, j : j + 5].copy()) for j in range(0, 300, 5)]
    looks, stat = [], os.stat
    monkeypatch.setattr(
        os, "stat", lambda *given, **options: looks.append(1) or stat(*given, **options)
    )
    assert_is_pca_of(GenotypePCA(3).fit(paths), G)
    assert len(paths) < len(looks) < 15 * len(paths)


@pytest.mark.parametrize(
    "X",
    [
        G,
        BYTES,
        np.asfortranarray(BYTES),
        BYTES.astype(">i4"),
        G.astype(np.float16),
        G[::-1].copy()[::-1],
        np.repeat(G, 2, axis=1)[:, ::2],
        G.tolist(),
        np.ma.array(BYTES.view(np.uint8), mask=np.isnan(G)),
        pd.DataFrame(G, columns=NAMES).astype("Int8"),
        pa.table(dict(zip(NAMES, (pa.array(g, from_pandas=True) for g in G.T), strict=True))),
        scipy.sparse.csc_array(BYTES),
    ],
    ids=lambda X: type(X).__name__,
)
def test_arrays_of_calls(X):
    assert_is_pca_of(model := GenotypePCA(3).fit(X), G)
    assert_allclose(model.transform(X, missing="mean"), model.eigenvectors_, atol=1e-5)
    assert_allclose(model.transform(X), least_squares(model, G, G), atol=1e-9)


def test_an_arrow_tables_index_is_no_variant():
    frame = pd.DataFrame(G, [f"p{i}" for i in range(103)], NAMES)
    model = GenotypePCA(3).fit(pa.Table.from_pandas(frame))
    assert_is_pca_of(model, G)
    assert model.variant_ids_.tolist() == NAMES
    table = pa.Table.from_pandas(frame.iloc[:, ::-1])
    index_first = table.select([300, *range(300)])
    assert_allclose(model.transform(index_first), model.transform(G), atol=1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_fractional_dosages(order, solver):
    dosages = (G + np.random.default_rng(0).normal(0, 0.2, G.shape)).clip(0, 2).copy(order)
    dosages.flags.writeable = False
    model = GenotypePCA(3, solver=solver, tol=1e-9).fit(dosages)
    assert_is_pca_of(model, dosages, atol=1e-7)
    assert_allclose(model.transform(dosages, missing="mean"), model.eigenvectors_, atol=1e-7)
    assert_allclose(model.transform(dosages), least_squares(model, dosages, dosages), atol=1e-9)


@pytest.mark.parametrize(
    ("people", "rows"),
    [
        (np.arange(103) % 3 > 0, np.arange(103) % 3 > 0),
        (np.s_[::-2], np.s_[::-2]),
        (range(-1, 60), np.r_[102, :60]),
        ([f"iid{i}" for i in range(90, 20, -1)], np.arange(89, 19, -1)),
        ({f"iid{i}" for i in range(1, 71)}, np.s_[:70]),
    ],
)
def test_a_choice_of_people_and_variants(bed, reading, people, rows):
    model = GenotypePCA(3)
    scores = model.fit_transform(bed, people=people, variants=NAMES[::-3])
    assert_is_pca_of(model, G[rows, 2::3])
    assert_array_equal(model.person_ids_, open_bed(bed).iid[rows])
    assert_array_equal(model.variants_, np.arange(2, 300, 3))
    assert_allclose(model.transform(bed, people=people, missing="mean"), scores, atol=1e-5)


def test_more_components_than_the_rank():
    twins = np.tile(G[:4], (3, 1))
    model = GenotypePCA(12)
    scores = model.fit_transform(twins)
    assert np.count_nonzero(model.eigenvalues_) == 3
    assert_allclose(model.eigenvectors_.T @ model.eigenvectors_, np.eye(12), atol=1e-12)
    assert_allclose(model.transform(twins, missing="mean"), scores, atol=1e-9)
    assert np.isfinite(model.transform(G, correct_shrinkage=True)).all()


def test_a_person_with_no_calls_scores_zero():
    model = GenotypePCA(3).fit(np.r_[G, np.full((1, 300), np.nan)])
    assert_allclose(model.eigenvectors_[-1], 0, atol=1e-5)


def test_with_no_founders_everyone_counts(tmp_path):
    path = write(tmp_path / "a.bed", G.copy(), father=["a"] * 103)
    with pytest.warns(UserWarning, match="0 of the 103 people are founders.*from everyone"):
        assert_is_pca_of(GenotypePCA(3).fit(path), G)


def test_an_allele_that_no_founder_has(tmp_path):
    genotypes = G.copy()
    genotypes[:80, 0], genotypes[80:, 0] = 0, 1
    path = write(tmp_path / "a.bed", genotypes, mother=["0"] * 80 + ["a"] * 23)
    with pytest.warns(UserWarning, match="1 variants vary only among people who are not founders"):
        model = GenotypePCA(3).fit(path)
    sigma = np.linalg.svd(standardized(genotypes, genotypes[:80]), compute_uv=False)
    assert_allclose(model.eigenvalues_, sigma[:3] ** 2 / 300, rtol=1e-5)


def test_a_miss_warns():
    with pytest.warns(ConvergenceWarning, match="did not reach tol=1e-05"):
        assert not GenotypePCA(8, solver="lanczos", max_iter=2).fit(G).converged_


def test_a_stored_model_projects_and_writes(bed, tmp_path):
    model = GenotypePCA(3).fit(bed)
    model.to_plink(tmp_path / "before")
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(bed), model.transform(bed))
        copy.to_plink(tmp_path / "after")
        assert (tmp_path / "after.eigenvec").read_text("utf-8") == (
            tmp_path / "before.eigenvec"
        ).read_text("utf-8")


def test_the_progress_bar(bed, reading, capsys):
    GenotypePCA(3).fit(bed)
    assert capsys.readouterr().err == ""
    model = GenotypePCA(3, solver="lanczos", verbose=True).fit(bed)
    last = capsys.readouterr().err.split("\r")[-1]
    assert f"PCA, pass {model.n_iter_ + 2 + (reading == 'kept')}, residual" in last
    assert "100%" in last
