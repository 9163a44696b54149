"""The .bim and the .fam, in the forms that plink2 reads and that other tools write."""

import pytest
from bed_reader import open_bed

from genotypes.oracle import assert_is_pca_of, populations, read_eigenvec, write
from hebbpca.genotypes import GenotypePCA

G = populations(62, 100)
VARIANTS, PEOPLE = [f"rs#{j}" for j in range(100)], [f"lane#{i}" for i in range(62)]


@pytest.fixture
def bed(tmp_path):
    return write(tmp_path / "a.bed", G, sid=VARIANTS, iid=PEOPLE)


def rewrite(path, names, layout, start="", end=""):
    text = start + "".join(layout.format(name) for name in names) + end
    path.write_bytes(text.encode())


@pytest.mark.parametrize(
    ("start", "layout"),
    [
        ("", "1\t{}\t7\tA\tG\n"),
        ("", "  chr1  {} 0.5\t1e+05 A G  more\r\n"),
        ("\ufeff", "1 {} 0 7 A G\r"),
        ("# made by a script\n\n", "1 {} 0 7 A G\n\n"),
        ("#CHROM\tID\tCM\tPOS\tALT\tREF\n", "1 {} 0 7 A G\n"),
        ("##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL INFO\n", "1 7 {} G A . AF=0.1\n"),
    ],
)
def test_forms_of_a_bim(bed, start, layout):
    rewrite(bed.with_suffix(".bim"), VARIANTS, layout, start)
    assert_is_pca_of(model := GenotypePCA(3).fit(bed), G)
    assert model.variant_ids_.tolist() == VARIANTS
    assert (set(model.counted_alleles_), set(model.other_alleles_)) == ({"A"}, {"G"})


@pytest.mark.parametrize(
    ("start", "layout", "family"),
    [
        ("\ufeff", "F {} 0 0 1 -9 0.3\r\n", "F"),
        ("#IID\tSEX\n", "{}\t1\n", "0"),
        ("## notes\n#FID IID SEX MAT PAT\n", "F {} 2 0 0\n", "F"),
    ],
)
def test_forms_of_a_fam(bed, start, layout, family):
    rewrite(bed.with_suffix(".fam"), PEOPLE, layout, start)
    assert_is_pca_of(model := GenotypePCA(3).fit(bed), G)
    assert (model.person_ids_.tolist(), set(model.family_ids_)) == (PEOPLE, {family})


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        (".fam", "lane#7 ", "lane 7 ", r"Line 8 of .*a\.fam has 7 fields, and line 1 has 6"),
        (".bim", "rs#7\t", "rs 7\t", r"Line 8 of .*a\.bim has 7 fields"),
        (".bim", "rs#0\t", "\t", r"Line 2 of .*a\.bim has 6 fields, and line 1 has 5"),
        (".fam", "0 lane#0 ", "#FID IID\n#N/A a 0 0 0 0\n0 lane#0 ", r"Line 2 .* as a comment"),
        (".fam", "0 lane#7 ", "# a note on the next\n0 lane#7 ", r"Line 8 .* taken as a comment"),
    ],
)
def test_a_line_that_may_be_misread_is_named(bed, suffix, old, new, message):
    path = bed.with_suffix(suffix)
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.warns(UserWarning, match=message):
        assert_is_pca_of(GenotypePCA(3, founders_only=False).fit(bed), G)


def test_a_variant_with_no_id_is_named_by_its_locus(bed):
    rewrite(bed.with_suffix(".bim"), VARIANTS, "chr2 . 0 1e+05 A C\n")
    assert GenotypePCA(3).fit(bed).variant_ids_[0] == "2:100000"


@pytest.mark.parametrize("space", "\xa0\u2003\x85")
def test_only_spaces_and_tabs_part_fields(bed, tmp_path, space):
    names = [f"Zoë{space}{i}" for i in range(62)]
    rewrite(bed.with_suffix(".fam"), names, "F {} 0 0 1 -9\n")
    GenotypePCA(3).fit(bed).to_plink(tmp_path / "out")
    assert read_eigenvec(tmp_path / "out")[1][1:] == [["F", name] for name in names]
    with pytest.raises(ValueError, match=r"bed-reader cannot read .*a\.bed: it splits line 1"):
        GenotypePCA(3).fit(open_bed(bed))


def with_last_on(bed, code, start=""):
    """The last 20 variants are on this chromosome."""
    rewrite(bed.with_suffix(".bim"), ["1"] * 80 + [code] * 20, "{} . 0 7 A G\n", start)
    return bed


# The verdicts are those of plink2, with --allow-extra-chr and --chr-set n_autosomes.
@pytest.mark.parametrize(
    ("n_autosomes", "used", "left_out"),
    [
        (22, ["0", "chr22", "25", "XY", "PAR2", "28", "2L"], ["x", "Chr23", "0Y", "chrM", "26"]),
        (29, ["23", "29", "32"], ["30", "31", "33", "X"]),
    ],
)
def test_chromosome_codes(bed, n_autosomes, used, left_out):
    for code in used + left_out:
        model = GenotypePCA(3, n_autosomes=n_autosomes).fit(with_last_on(bed, code))
        assert len(model.variants_) == (100 if code in used else 80), code


@pytest.mark.parametrize(
    ("n_autosomes", "code"),
    [(22, '"X"'), (22, "'chrY'"), (22, "23.0"), (22, '"26"'), (22, "29.0"), (29, "34")],
)
def test_chromosome_codes_that_plink2_refuses(bed, n_autosomes, code):
    with pytest.raises(ValueError, match=f"chromosome.* {code},"):
        GenotypePCA(3, n_autosomes=n_autosomes).fit(with_last_on(bed, code))


def test_a_file_can_state_its_number_of_autosomes(bed):
    with_last_on(bed, "23", "##chrSet=<ID=1,autosomePairCt=29,X,Y,XY,M>\n")
    assert_is_pca_of(GenotypePCA(3).fit(bed), G)
    with pytest.raises(ValueError, match=r"a\.bed state 29 autosomes"):
        GenotypePCA(3, n_autosomes=19).fit(bed)
