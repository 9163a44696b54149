"""plink2's definitions in NumPy, and made-up people to try them on."""

from pathlib import Path

import numpy as np
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose


def populations(n_people, n_variants, *, drift=0.1, missing=0.03, seed=0):
    """People × variants from five drifted populations, with NaN for missing calls."""
    rng = np.random.default_rng(seed)
    f = rng.uniform(0.1, 0.9, n_variants)
    spread = np.sqrt(drift * f * (1 - f) * np.arange(1, 6)[:, None] / 3)
    frequencies = (f + spread * rng.standard_normal((5, n_variants))).clip(0, 1)
    G = rng.binomial(2, frequencies[np.arange(n_people) % 5]).astype(float)
    G[rng.random(G.shape) < missing] = np.nan
    return G


def write(path, G, **properties):
    to_bed(path, G, properties=properties, num_threads=1)
    return path


def write_pgen(path, G, sid=None, chromosome="1"):
    """With its .pvar and .psam. It holds dosages if G has fractions."""
    pgenlib = pytest.importorskip("pgenlib")
    rows, has_dosages = np.nan_to_num(G.T, nan=-9).copy(), np.nanmax(G % 1) > 0
    with pgenlib.PgenWriter(bytes(path), len(G), len(rows), dosage_present=has_dosages) as writer:
        if has_dosages:
            writer.append_dosages_batch(rows)
        else:
            writer.append_biallelic_batch(rows.astype(np.int8))
    names = [f"sid{j + 1}" for j in range(len(rows))] if sid is None else sid
    variants = "".join(f"{chromosome}\t0\t{name}\tA2\tA1\n" for name in names)
    path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + variants, "utf-8")
    people = "".join(f"iid{i + 1}\tNA\n" for i in range(len(G)))
    path.with_suffix(".psam").write_text("#IID\tSEX\n" + people, "utf-8")
    return path


def blurred(G):
    """Dosages near these calls, in multiples of 2⁻¹⁴, which a .pgen holds exactly."""
    noisy = (G + np.random.default_rng(0).normal(0, 0.2, G.shape)).clip(0, 2)
    return np.round(noisy * 2**14) / 2**14


def read_eigenvec(prefix):
    """The vectors, and the header and each person's two IDs."""
    lines = Path(f"{prefix}.eigenvec").read_text("utf-8").rstrip("\n").split("\n")
    header, *rows = (line.split("\t") for line in lines)
    return np.array([row[2:] for row in rows], float), [header, *(row[:2] for row in rows)]


def standardized(G, reference=None):
    reference = G if reference is None else reference
    with np.errstate(all="ignore"):
        f = np.nansum(reference, axis=0) / (2 * np.isfinite(reference).sum(axis=0))
        f[np.isnan(f)] = 0.5
        return np.nan_to_num((G - 2 * f) / np.sqrt(2 * f * (1 - f)), posinf=0, neginf=0)


def assert_is_pca_of(model, G, atol=1e-5):
    Z, k = standardized(G), model.n_components_
    U, sigma, Vt = np.linalg.svd(Z, full_matrices=False)
    signs = np.sign((U[:, :k] * model.eigenvectors_).sum(axis=0))
    assert_allclose(model.eigenvalues_, sigma[:k] ** 2 / G.shape[1], rtol=atol)
    assert_allclose(model.explained_variance_ratio_, sigma[:k] ** 2 / (Z**2).sum(), rtol=atol)
    assert_allclose(model.eigenvectors_, U[:, :k] * signs, atol=atol)
    assert_allclose(model.components_, Vt[:k] * signs[:, None], atol=atol)


def least_squares(model, G, reference):
    """Each person's best scores for the calls that they have, in the units of the eigenvectors."""
    Z, V = standardized(G, reference), model.components_.T
    best = [
        np.linalg.lstsq(V[has], z[has], rcond=1e-6)[0]
        for z, has in zip(Z, np.isfinite(G), strict=True)
    ]
    return np.array(best) / np.sqrt(len(V) * model.eigenvalues_)
