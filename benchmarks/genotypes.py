"""GenotypePCA against plink2 and halkoSVD, reading included, and on files larger than a memory cap.

    python -m benchmarks.genotypes [cohort] [biobank] [capped] [capped_pgen]

It needs Debian's plink2, with libopenblas0-pthread (the reference BLAS makes it ten times slower),
and bolt-lmm-example. halkoSVD, from PyPI, is raced where it is installed. The capped parts write
8 GB and 24 GB to the temporary folder, so they run only when named.
"""

import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from bed_reader import open_bed

from benchmarks.memory import in_fresh_process, megabytes
from benchmarks.timing import print_header, print_row, race
from hebbpca._common.threads import thread_count
from hebbpca.genotypes import GenotypePCA

K = 10
BIOBANK = 20_000, 40_000  # people, variants
CAPPED, CAP = (100_000, 320_000), 2e9
COHORT = Path("/usr/share/doc/bolt-lmm/examples/examples.tar.xz")  # from the 1000 Genomes Project
POPULATIONS, DRIFT, MISSING = 14, 0.02, 0.01


def simulate(n_people: int, n_variants: int, alike: int = 1) -> Iterator[Any]:
    """Packed calls of admixed people, from populations that drifted as in Balding and Nichols.

    Each run of `alike` people has one ancestry.
    """
    rng = np.random.default_rng(0)
    ancestry = rng.dirichlet(np.full(POPULATIONS, 0.1), n_people // alike).astype(np.float32)
    ancestry = np.repeat(ancestry, alike, axis=0)
    concentration = (1 - DRIFT) / DRIFT
    for _ in range(n_variants // 100):
        f = rng.uniform(0.05, 0.5, (100, 1))
        drifted = rng.beta(f * concentration, (1 - f) * concentration, (100, POPULATIONS))
        p = drifted.astype(np.float32) @ ancestry.T
        draws = rng.random(p.shape, np.float32)
        codes = 2 * (draws >= p * p).view(np.uint8) + (draws >= p * (2 - p))
        codes.flat[rng.integers(codes.size, size=int(MISSING * codes.size))] = 1
        yield codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6


def simulate_quickly(n_people: int, n_variants: int) -> Iterator[Any]:
    """2,000 variants, and then the same many times, dealt anew among people of one ancestry."""
    rng, alike = np.random.default_rng(1), 1000
    block = np.concatenate(list(simulate(n_people, 2000, alike))).reshape(2000, -1, alike // 4)
    for _ in range(n_variants // 2000):
        yield block.take(rng.permutation(alike // 4), axis=2)


def write_files(prefix: Path, shape: tuple[int, int], blocks: Iterable[Any]) -> Path:
    people, variants = map(range, shape)
    prefix.with_suffix(".fam").write_text("".join(f"{i + 1} p{i} 0 0 0 -9\n" for i in people))
    prefix.with_suffix(".bim").write_text("".join(f"1\tv{j}\t0\t{j + 1}\tA\tG\n" for j in variants))
    with prefix.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for block in blocks:
            file.write(block.tobytes())
        file.flush()
        os.fsync(file.fileno())
    return prefix


def plink2(*arguments: Any) -> None:
    options = ["--threads", str(thread_count(None)), "--seed", "1", "--silent"]
    subprocess.run(["plink2", *arguments, *options], check=True)


def halko(prefix: Path, output: Path) -> None:
    """It names its files a little differently."""
    command = ["halkoSVD", "--bfile", prefix, "--pca", str(K), "--out", output]
    subprocess.run(
        [*command, "--threads", str(thread_count(None))], check=True, capture_output=True
    )
    for suffix in (".eigenval", ".eigenvec"):
        output.with_suffix(f"{suffix}s").replace(output.with_suffix(suffix))


def read_results(prefix: Path) -> tuple[Any, Any]:
    vectors = np.loadtxt(prefix.with_suffix(".eigenvec"), usecols=range(2, 2 + K))
    return np.loadtxt(prefix.with_suffix(".eigenval")), vectors


def worst_residuals(prefix: Path, results: list[tuple[Any, Any]]) -> Any:
    """‖ZZᵀu/M − λu‖/λ, with bed-reader and NumPy alone. Six written digits leave about 3e-6."""
    bed, (values, U) = (
        open_bed(prefix.with_suffix(".bed")),
        map(np.hstack, zip(*results, strict=True)),
    )
    product = np.zeros(U.shape)
    for first in range(0, bed.sid_count, 200):
        Z = bed.read(np.s_[:, first : first + 200], "float64")
        f = np.nanmean(Z, axis=0) / 2
        Z -= 2 * f
        Z[np.isnan(Z)] = 0
        product += Z @ (Z.T @ U / np.maximum(2 * f * (1 - f), 1e-100)[:, None])
    residuals = np.linalg.norm(product / bed.sid_count - U * values, axis=0) / values
    return residuals.reshape(-1, K).max(axis=1)


def against_peers(name: str, prefix: Path, method: str, rounds: int) -> GenotypePCA:
    """plink2 reads its own .pgen of the .bed, and halkoSVD the .bed. Each writes its results."""
    plink2("--bfile", prefix, "--make-pgen", "--out", prefix)
    models = {suffix: GenotypePCA(K, verbose=False) for suffix in (".bed", ".pgen")}

    def ours(suffix: str, output: Path) -> None:
        models[suffix].fit(prefix.with_suffix(suffix)).to_plink(output)

    def theirs(output: Path) -> None:
        plink2("--pfile", prefix, "--pca", str(K), method, "--out", output)

    runs = {
        ("GenotypePCA", ".pgen"): partial(ours, ".pgen"),
        (f"plink2 --pca {method}", ".pgen"): theirs,
        ("GenotypePCA", ".bed"): partial(ours, ".bed"),
    }
    if shutil.which("halkoSVD"):
        runs["halkoSVD", ".bed"] = partial(halko, prefix)
    outputs = {key: prefix.with_name(f"result{number}") for number, key in enumerate(runs)}
    timings = race({key: partial(run, outputs[key]) for key, run in runs.items()}, rounds)
    results = list(map(read_results, outputs.values()))

    model = models[".bed"]
    title = f"{name}, {model.n_samples_:,} people × {model.n_features_in_:,} variants, k = {K}"
    print_header(title, "contender", "file", "seconds", "residual", "× ours")
    for (who, suffix), residual in zip(runs, worst_residuals(prefix, results), strict=True):
        seconds = timings[who, suffix].seconds
        ratio = seconds / timings["GenotypePCA", suffix].seconds
        print_row([who, suffix, seconds, f"{residual:.1e}", ratio])
    (values, U), (their_values, their_U) = results[:2]
    print(
        f"\nWe read the .bed {model.n_passes_} times, and the .pgen {models['.pgen'].n_passes_} "
        f"({model.solver_}). plink2's eigenvalues differ by "
        f"{np.abs(values / their_values - 1).max():.0e}, relative, and its vectors' entries by "
        f"{np.abs(U * np.sign((U * their_U).sum(axis=0)) - their_U).max():.0e}."
    )
    return model


def projection(model: GenotypePCA, prefix: Path) -> None:
    """The whole job fits nine tenths of the people, so that the rest are searched for relatives."""
    bed, pgen = prefix.with_suffix(".bed"), prefix.with_suffix(".pgen")
    partly = GenotypePCA(K, verbose=False).fit(bed, people=slice(model.n_samples_ * 9 // 10))
    contenders = {
        'transform(.bed, missing="mean")': lambda: model.transform(bed, missing="mean"),
        "transform(.bed)": lambda: model.transform(bed),
        "transform(.pgen)": lambda: model.transform(pgen),
        "to_plink(prefix, .bed), a tenth new": lambda: partly.to_plink(prefix, bed),
    }
    print_header(f"Projecting everyone, with {MISSING:.0%} of the calls missing", "call", "seconds")
    for call, timing in race(contenders).items():
        print_row([call, timing.seconds])


def cohort(folder: Path) -> None:
    with tarfile.open(COHORT) as archive:
        for name in ("EUR_subset.bed", "EUR_subset.bim", "EUR_subset.fam"):
            (folder / name).write_bytes(archive.extractfile(name).read())
    against_peers("cohort", folder / "EUR_subset", "meanimpute", rounds=9)


def biobank(folder: Path) -> None:
    prefix = write_files(folder / "biobank", BIOBANK, simulate(*BIOBANK))
    projection(against_peers("biobank", prefix, "approx", rounds=3), prefix)


def fit_under_the_cap(path: Path, cap: int) -> list[Any]:
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    start = time.perf_counter()
    model = GenotypePCA(K).fit(path)
    seconds = time.perf_counter() - start
    return [seconds, round(megabytes("VmHWM")), model.n_passes_, f"{model.residuals_.max():.0e}"]


def capped(folder: Path, suffix: str = ".bed") -> None:
    """The file starts on disk. The system may cache it later, outside the process's memory."""
    prefix = write_files(folder / "large", CAPPED, simulate_quickly(*CAPPED))
    if suffix == ".pgen":
        plink2("--bfile", prefix, "--make-pgen", "--out", prefix)
    with (path := prefix.with_suffix(suffix)).open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    columns = "people × variants", "file ÷ cap", "seconds", "peak, MB", "reads", "residual"
    title = f"A {suffix} under a cap of {CAP / 1e9:g} GB on the address space, k = {K}"
    print_header(title, *columns)
    measured = in_fresh_process(fit_under_the_cap, path, int(CAP))
    print_row([f"{CAPPED[0]:,} × {CAPPED[1]:,}", path.stat().st_size / CAP, *measured])


def capped_pgen(folder: Path) -> None:
    capped(folder, ".pgen")


def main() -> None:
    parts = {part.__name__: part for part in (cohort, biobank, capped, capped_pgen)}
    for name in sys.argv[1:] or ["cohort", "biobank"]:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
