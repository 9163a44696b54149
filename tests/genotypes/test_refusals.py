"""Bad input gets an error that names the cause, and leaves the model as it was."""

import sys

import numpy as np
import pytest
from bed_reader import open_bed

from genotypes.oracle import assert_is_pca_of, populations, write
from hebbpca.genotypes import GenotypePCA, _statistics

G = populations(62, 250)


@pytest.fixture
def bed(tmp_path):
    return write(tmp_path / "a.bed", G)


def test_a_table_is_not_taken_for_the_genotypes(bed):
    with pytest.raises(ValueError, match=r"a\.bim holds no genotypes\. Pass its prefix, .*a\.$"):
        GenotypePCA(2).fit(bed.with_suffix(".bim"))


def without_lines(count):
    return lambda text: b"".join(text.splitlines(keepends=True)[:-count])


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".bed", lambda data: data[:-5], "cut short"),
        (".bed", lambda data: data[:3], "cut short"),
        (".bed", lambda data: data + b"\0", "do not belong together"),
        (".bed", lambda data: b"", "it is empty"),
        (".bed", lambda data: b"\x6c\x1b\x00" + data[3:], "sample-major"),
        (".bed", lambda data: b"\x1f\x8b" + data, "not a PLINK .bed file: .* 1f 8b"),
        (".fam", without_lines(9), r"\.fam has the wrong length, and should list 61 to 64"),
        (".fam", without_lines(1), r"\.fam .* is too short"),
        (".fam", lambda text: text + b"0 extra 0 0 0 0\n", r"\.fam .* is too long"),
        (".fam", lambda text: b"", r"a\.fam is empty"),
        (".fam", lambda text: text + b"short line\n", r"Line 63 of .*a\.fam has 2 field"),
        (
            ".fam",
            lambda text: text.replace(b"iid7 ", b"M\xfcller "),
            r"Line 7 of .*a\.fam is not UTF-8",
        ),
        (".fam", lambda text: text.replace(b" ", b","), r"Line 1 of .*a\.fam has 1 field"),
        (".bim", lambda text: text.decode().encode("utf-16"), r"Line 1 of .*a\.bim is not UTF-8"),
        (".bim", lambda text: b"#CHROM ID POS\n" + text, r"header of .*a\.bim has no column ALT"),
        (".bim", lambda text: text.replace(b"\t0\tA1", b"\tnan\tA1"), r"a\.bim has a position"),
        (".bim", without_lines(2), r"\.bim has the wrong length, and should list 250"),
        (".bim", lambda text: b"", r"a\.bim is empty"),
        (
            ".bim",
            lambda text: b"CHR SNP CM BP A1 A2\n" + text,
            r"Line 1 of .*a\.bim has 'BP' for a",
        ),
        (".bim", lambda text: b"29" + text[1:], "chromosome 29, and n_autosomes=22"),
        (".bim", lambda text: text.replace(b"0\tsid", b"X\tsid"), "No chosen variant .* autosome"),
    ],
)
def test_damaged_files(bed, suffix, change, message):
    model, path = GenotypePCA(2).fit(G), bed.with_suffix(suffix)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        model.fit(bed)
    assert_is_pca_of(model, G)


def test_padding_is_never_data(bed):
    data = np.fromfile(bed, np.uint8)
    data[3 + 15 :: 16] |= 0xF0
    data.tofile(bed)
    assert_is_pca_of(GenotypePCA(2).fit(bed), G)
    data[3 + 15 :: 32] &= 0x2F
    data.tofile(bed)
    assert_is_pca_of(GenotypePCA(2).fit(open_bed(bed, skip_format_check=True)), G)


@pytest.mark.parametrize("suffix", [".bed", ".bim", ".fam"])
def test_a_missing_file(bed, suffix):
    bed.with_suffix(suffix).unlink()
    with pytest.raises(FileNotFoundError, match=f"a{suffix}"):
        GenotypePCA(2).fit(bed)


def test_a_file_that_is_cut_during_the_fit(bed, reading, monkeypatch):
    def cut_and_go_on(frequencies, gains=_statistics.gains):
        bed.write_bytes(bed.read_bytes()[:100])
        return gains(frequencies)

    monkeypatch.setattr(_statistics, "gains", cut_and_go_on)
    with pytest.raises(ValueError, match=r"a\.bed (changed while|can no longer be read)"):
        GenotypePCA(2).fit(bed)


def test_files_that_do_not_go_together(bed, tmp_path):
    ids = [f"iid{i}" for i in range(62, 0, -1)]
    for other, message in [
        (write(tmp_path / "b.bed", G[:60]), "same people .* 62 and 60"),
        (write(tmp_path / "c.bed", G, iid=ids), "person 1 is '0 iid1' and '0 iid62'"),
        (open_bed(write(tmp_path / "d.bed", G), count_A1=False), "differ in count_A1"),
        (bed, "listed twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            GenotypePCA(2).fit([bed, other])


@pytest.mark.parametrize("value", [-1, -9, 3, 2.01, np.inf])
def test_a_value_that_is_no_dosage(value):
    X = G.copy()
    X[5, 7] = value
    for call in (GenotypePCA(2).fit, GenotypePCA(2).fit(G).transform):
        with pytest.raises(ValueError, match=f"X has {value} at row 5, column 7"):
            call(X, people=np.s_[2:])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no files"),
        (G[0], "2-D"),
        (G[:0], "no people"),
        (G + 0j, "Complex"),
        (G[:1], "n_components=2 is more than the 1 people"),
        (np.zeros((5, 5)), "No variant in use differs"),
        (np.full((5, 5), 0.3), "No variant in use differs"),
        (np.full((5, 5), np.nan), "No variant in use differs"),
    ],
)
def test_arrays_with_no_answer(X, message):
    with pytest.raises(ValueError, match=message):
        GenotypePCA(2).fit(X)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"people": [True, False]}, "mask of people has 2 entries, and X has 62"),
        ({"people": [0, 62]}, "position 62"),
        ({"people": [1, 2, -61]}, "'iid2' .* twice"),
        ({"people": ["iid1", "nobody"]}, "1 of the 2 chosen people .*'nobody'"),
        ({"people": 3}, "must be a mask"),
        ({"people": np.arange(62) % 2}, "If it is a mask, make it boolean"),
        ({"people": [("0", "iid1"), ("1", "iid2")]}, "not in X, such as .'1 iid2'"),
        ({"variants": []}, "choice of variants is empty"),
        ({"variants": [0.5]}, "must be a mask"),
    ],
)
def test_bad_choices(bed, choices, message):
    with pytest.raises(ValueError, match=message):
        GenotypePCA(2).fit(bed, **choices)


@pytest.mark.parametrize(
    "parameter",
    [
        {"n_components": 0.5},
        {"solver": "oja"},
        {"tol": 0},
        {"n_autosomes": 0},
        {"founders_only": 1},
        {"min_maf": 0.6},
        {"max_missing": 5},
    ],
)
def test_bad_parameters_are_refused_before_any_reading(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        GenotypePCA(**parameter).fit("absent.bed")


def test_a_prefix_of_no_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"study\.bed or .*study\.pgen"):
        GenotypePCA(2).fit(tmp_path / "study")


def test_filters_that_leave_nothing(bed):
    with pytest.raises(ValueError, match="the 0 variants that pass min_maf and max_missing"):
        GenotypePCA(2, min_maf=0.5, max_missing=0).fit(bed, variants=slice(20))


def test_a_bed_needs_no_extra(bed, monkeypatch):
    for library in ("bed_reader", "pgenlib"):
        monkeypatch.setitem(sys.modules, library, None)
    assert_is_pca_of(GenotypePCA(2).fit(bed), G)
    with pytest.raises(ImportError, match=r"hebbpca\[genotypes\]"):
        GenotypePCA(2).fit("a.pgen")
