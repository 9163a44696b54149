"""plink2's definitions in NumPy, and made-up people to try them on."""

import numpy as np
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
