""".pgen files, which pgenlib decodes for the core's threads."""

import gc
import shutil
import tempfile
import weakref
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genotypes.oracle import (
    assert_is_pca_of,
    blurred,
    least_squares,
    populations,
    write,
    write_pgen,
)
from hebbpca._core import calls
from hebbpca.genotypes import GenotypePCA, _pgen_reader, _reading
from hebbpca.genotypes._opening import open_dataset

pgenlib = pytest.importorskip("pgenlib")

G = populations(103, 300)
BOTH_KINDS = pytest.mark.parametrize("values", [G, blurred(G)], ids=["calls", "dosages"])


@pytest.fixture
def pgen(tmp_path):
    return write_pgen(tmp_path / "données.v1.pgen", G)


@BOTH_KINDS
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_fit_and_projection(tmp_path, reading, values, solver):
    write_pgen(tmp_path / "a.pgen", values)
    model = GenotypePCA(3, solver=solver, tol=1e-9).fit(tmp_path / "a")
    assert_is_pca_of(model, values, atol=1e-7)
    assert model.n_passes_ == 1 if reading == "kept" else 2 <= model.n_passes_ < 40
    assert_allclose(
        model.transform(tmp_path / "a"), least_squares(model, values, values), atol=1e-10
    )


@BOTH_KINDS
def test_a_file_for_each_chromosome_and_a_choice(tmp_path, reading, values):
    """Only the last file has dosages."""
    values = np.c_[G[:, :130], values[:, 130:]]
    paths = [
        write_pgen(tmp_path / f"{name}.pgen", values[:, part], [f"rs{j}" for j in part], name)
        for name, part in zip("1X2", np.split(np.arange(300), [100, 130]), strict=True)
    ]
    people = np.random.default_rng(0).permutation(103)[:70]
    model = GenotypePCA(3).fit(paths, people=people, variants=slice(0, 300, 2))
    assert_is_pca_of(model, values[np.ix_(people, np.r_[0:100:2, 130:300:2])])


@pytest.mark.parametrize("blur", [np.asarray, blurred])
def test_each_thread_has_its_own_reader(tmp_path, reading, blur):
    values = blur(populations(600, 1500))
    path = write_pgen(tmp_path / "a.pgen", values)
    model = GenotypePCA(3, solver="lanczos", n_threads=3).fit(path)
    assert_allclose(model.eigenvectors_, GenotypePCA(3).fit(values).eigenvectors_, atol=1e-5)


@pytest.mark.parametrize("blur", [np.asarray, blurred])
@pytest.mark.parametrize("solver", ["auto", "lanczos", "exact"])
def test_a_pass_decodes_each_variant_once(tmp_path, reading, monkeypatch, blur, solver):
    """With few variants, other rows are read a few people at a time."""
    values, decoded, read = blur(populations(600, 12)), [], _pgen_reader.PgenReader.read

    def counted(*given, **options):
        decoded.append(len(rows := read(*given, **options)))
        return rows

    monkeypatch.setattr(_pgen_reader.PgenReader, "read", counted)
    model = GenotypePCA(3, solver=solver, tol=1e-9, n_threads=1).fit(
        write_pgen(tmp_path / "a.pgen", values)
    )
    assert_is_pca_of(model, values)
    assert sum(decoded) == 12 * model.n_passes_


@pytest.mark.parametrize("folder", ["with room", "nearly full", "filling up", "absent"])
def test_calls_are_decoded_into_a_temporary_file_if_it_can_be_made(pgen, monkeypatch, folder):
    (scratch := pgen.with_name("scratch")).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch / "no" if folder == "absent" else scratch))
    monkeypatch.setattr(_reading, "KEPT_BYTES", 0)
    if folder == "nearly full":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=G.size / 3))
    if folder == "filling up":
        write_bed = calls.Calls.write_bed
        monkeypatch.setattr(
            calls.Calls, "write_bed", lambda self, _, n: write_bed(self, scratch, n)
        )
    assert_is_pca_of(model := GenotypePCA(3, solver="lanczos").fit(pgen), G)
    reads = {"with room": 2, "filling up": model.n_iter_ + 3}
    assert model.n_passes_ == reads.get(folder, model.n_iter_ + 2)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("n_people", [1, 6, 67, 200])
def test_packing(isa, n_people):
    values = populations(n_people, 5, missing=0.2)
    rows = np.nan_to_num(values.T, nan=-9).astype(np.int8)
    genotypes = calls.CallsFromReader(lambda start, stop: rows[start:stop], 5, n_people, 1)
    read = np.empty((5, n_people))
    genotypes.operator(-np.ones(5), np.ones(5), 1).project(np.eye(n_people), read)
    assert_array_equal(read, np.nan_to_num(values.T + 1))


def test_a_model_of_a_bed_scores_a_pgen(tmp_path, pgen):
    model = GenotypePCA(3).fit(bed := write(tmp_path / "a.bed", G))
    assert_array_equal(model.transform(pgen), model.transform(bed))
    with pytest.raises(ValueError, match=r"both \.bed files and \.pgen files"):
        model.fit([bed, pgen])


@pytest.mark.parametrize("compressed", [False, True])
def test_phased_calls_and_a_variant_with_three_alleles(pgen, compressed):
    alleles = np.stack([G.T > 0, G.T > 1], axis=2).astype(np.int32)
    alleles[np.isnan(G.T)], alleles[7, :30] = -9, 2
    options = {"allele_ct_limit": 3, "hardcall_phase_present": True}
    with pgenlib.PgenWriter(bytes(pgen), 103, 300, **options) as writer:
        writer.append_alleles_batch(alleles.reshape(300, -1), all_phased=True)
    pvar = pgen.with_suffix(".pvar")
    text = pvar.read_bytes().replace(b"sid8\tA2\tA1", b"sid8\tA2\tA1,A3")
    pvar.unlink()
    if compressed:
        pvar, text = pgen.with_suffix(".pvar.zst"), pa.compress(text, "zstd", asbytes=True)
    pvar.write_bytes(text)

    with pytest.warns(UserWarning, match="1 variants have more than two alleles, such as 'sid8'"):
        assert_is_pca_of(GenotypePCA(3).fit(pgen), np.delete(G, 7, axis=1))
    assert isinstance(open_dataset(pgen).open(np.arange(7), np.arange(103)), calls.Calls)
    model = GenotypePCA(3).fit(write(pgen.with_name("two.bed"), G))
    with pytest.warns(UserWarning, match="1 have other alleles there, such as 'sid8'"):
        scores = model.transform(pgen)
    assert_allclose(
        scores, least_squares(model, np.where(np.arange(300) == 7, np.nan, G), G), atol=1e-9
    )


def test_a_dosage_in_the_second_block_of_the_index(tmp_path):
    values = np.ones((2, 2**16 + 3))
    values[0, -2] = 0.25
    dataset, people = open_dataset(write_pgen(tmp_path / "a.pgen", values)), np.arange(2)
    assert isinstance(dataset.open(np.arange(2**16 + 1), people), calls.Calls)
    last = dataset.open(np.arange(2**16, 2**16 + 3), people)
    assert last.sums(np.ones(2, bool), 1)["sum"].tolist() == [2, 1.25, 2]


def test_no_file_waits_for_the_collector_to_close_it(pgen, monkeypatch):
    readers, new_reader = [], _pgen_reader.PgenReader._new_reader
    monkeypatch.setattr(
        _pgen_reader.PgenReader,
        "_new_reader",
        lambda self, file: readers.append(weakref.ref(self)) or new_reader(self, file),
    )
    gc.disable()
    try:
        GenotypePCA(3).fit(pgen).transform(pgen)
        assert [reader() for reader in readers] == [None, None]
    finally:
        gc.enable()


def without_the_last_line(text):
    return text[: text.rindex(b"\n", 0, -1) + 1]


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".pgen", lambda data: data[:-5], r"v1\.pgen is cut short: it has"),
        (".pgen", lambda data: data[:100], r"v1\.pgen is cut short, or is no"),
        (".pgen", lambda data: b"", r"v1\.pgen is cut short, or is no"),
        (".pgen", lambda data: b"\x1f\x8b" + data, r"v1\.pgen is not a \.pgen .* 1f 8b"),
        (".pgen", lambda data: data[:2] + b"\x7f" + data[3:], r"pgenlib cannot read .*v1\.pgen"),
        (".pgen", lambda data: data[:20] + b"\x44" * 150 + data[170:], r"cannot read .*v1\.pgen"),
        (".psam", without_the_last_line, r"v1\.psam lists 102 people, but .*v1\.pgen holds 103"),
        (".pvar", without_the_last_line, r"v1\.pvar lists 299 variants, but .*v1\.pgen holds 300"),
    ],
)
def test_damaged_files(pgen, reading, suffix, change, message):
    model, path = GenotypePCA(2).fit(G), pgen.with_suffix(suffix)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        model.fit(pgen)
    assert_is_pca_of(model, G)


@pytest.mark.parametrize("suffix", [".pgen", ".pvar", ".psam"])
def test_a_missing_file(pgen, suffix):
    pgen.with_suffix(suffix).unlink()
    with pytest.raises(FileNotFoundError, match=f"v1{suffix}"):
        GenotypePCA(2).fit(pgen)


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_readers_failure_in_any_thread_reaches_the_caller(error):
    def read(start, stop):
        if stop > 3000:
            raise error
        return np.zeros((stop - start, 1000), np.int8)

    with pytest.raises(error):
        calls.CallsFromReader(read, 4000, 1000, 1).sums(np.ones(1000, bool), 4)
