"""Inputs made from real genotypes, and the options that plink2 and we are each given for them."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from bed_reader import open_bed, to_bed

from genotypes.oracle import write_pgen

DATA = Path(__file__).parent / "data"
K = 4


def plain(folder):
    return DATA / "europe.bed", [], {}, {}


def messy(folder):
    """Missing calls, children, constant and uncalled variants, and every kind of chromosome."""
    bed = open_bed(DATA / "europe.bed")
    G, properties = bed.read(dtype="int8"), dict(bed.properties)
    G.flat[::23] = -127
    is_child = np.arange(len(G)) % 5 == 0
    G[:, ~(G[~is_child] > 0).any(axis=0)] = 0  # plink2 refuses an allele that only children have
    G[:, 10], G[:, 11], G[:, 12], G[:, 13] = 0, 2, 1, -127
    G[~is_child, 14] = -127
    properties["father"] = np.where(np.arange(len(G)) % 10 == 0, "a", "0")
    properties["mother"] = np.where(np.arange(len(G)) % 10 == 5, "b", "0")
    properties["chromosome"] = properties["chromosome"].astype("U8")
    properties["chromosome"][-140:] = np.repeat(["0", "23", "chrY", "XY", "26", "PAR1", "Un_1"], 20)
    properties["bp_position"][100:120] = -9
    to_bed(folder / "messy.bed", G, properties=properties)
    return folder / "messy.bed", ["--allow-extra-chr"], {}, {}


def nonfounders(folder):
    path, flags, _, _ = messy(folder)
    return path, [*flags, "--nonfounders"], {"founders_only": False}, {}


def other_species(folder):
    path, flags, _, _ = messy(folder)
    bim = path.with_suffix(".bim")
    bim.write_text(
        bim.read_text("utf-8").replace("PAR1", "29"), "utf-8"
    )  # that name is for humans alone
    return path, [*flags, "--chr-set", "25"], {"n_autosomes": 25}, {}


def chosen(folder):
    path, flags, _, _ = messy(folder)
    bed = open_bed(path)
    people, variants = np.arange(bed.iid_count) % 7 < 5, bed.sid[::2]
    np.savetxt(folder / "keep", np.c_[bed.fid[people], bed.iid[people]], "%s")
    np.savetxt(folder / "extract", variants, "%s")
    flags += ["--keep", folder / "keep", "--extract", folder / "extract"]
    return path, flags, {}, {"people": bed.iid[people], "variants": variants}


def filtered(folder):
    """The people and variants come from list files. Some variants lie exactly on each bound."""
    path, flags, _, _ = chosen(folder)
    bed = open_bed(path)
    G, properties = bed.read(dtype="int8"), dict(bed.properties)
    for variant in range(0, G.shape[1], 10):
        G[: variant % 97, variant] = -127
    to_bed(path, G, properties=properties)
    parameters = {"min_maf": 0.125, "max_missing": 27 / 271}
    flags += ["--maf", "0.125", "--geno", repr(27 / 271)]
    return path, flags, parameters, {"people": folder / "keep", "variants": folder / "extract"}


def dosages(folder):
    bed = open_bed(DATA / "europe.bed")
    G = bed.read(dtype="float64")
    G.flat[::23] = np.nan
    noise = np.sin(np.arange(G.size)).reshape(G.shape) / 4
    path = write_pgen(folder / "dosages.pgen", (G + noise).clip(0, 2), bed.sid)
    for suffix in ("fam", "bim"):  # plink2's --bpfile
        shutil.copy(DATA / f"europe.{suffix}", folder / f"dosages.{suffix}")
    for suffix in ("psam", "pvar"):
        (folder / f"dosages.{suffix}").unlink()
    parameters = {"min_maf": 0.1, "max_missing": 0.044, "tol": 1e-7}  # for six digits by Lanczos
    return path, ["--maf", "0.1", "--geno", "0.044", "dosage"], parameters, {}


CASES = [plain, messy, nonfounders, other_species, chosen, filtered, dosages]

if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            path, flags, _, _ = case(Path(scratch))
            prefix = DATA / case.__name__
            kind = "--bfile" if path.suffix == ".bed" else "--bpfile"
            command = ["plink2", kind, path.with_suffix(""), "--pca", str(K), "meanimpute"]
            subprocess.run([*command, *flags, "--silent", "--out", prefix], check=True)
            prefix.with_suffix(".log").unlink()
