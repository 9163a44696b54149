"""The little arithmetic that is done for each variant or component, and not for each genotype."""

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn

_FEW_FOUNDERS = 50  # below this, plink2 refuses to estimate frequencies


def frequency_sample(is_founder: Array, *, founders_only: bool) -> Array:
    """A mask of the people whose calls give the allele frequencies."""
    n_founders = is_founder.sum()
    if founders_only and n_founders < min(_FEW_FOUNDERS, len(is_founder)):
        source = "them alone" if n_founders else "everyone"
        warn(
            f"{n_founders} of the {len(is_founder)} people are founders, with no parent in the "
            f".fam, and the allele frequencies come from {source}. To use everyone, and silence "
            "this, pass founders_only=False."
        )
    return is_founder if founders_only and n_founders else np.ones_like(is_founder)


def allele_frequencies(sums: Array) -> Array:
    """Among the founders' calls. With none, plink2 takes ½."""
    counts = sums["founder_count"]
    frequencies: Array = np.divide(
        sums["founder_sum"], 2 * counts, out=np.full(len(sums), 0.5), where=counts > 0
    ).clip(0, 1)
    return frequencies


def pass_filters(sums: Array, n_people: int, min_maf: float, max_missing: float) -> Array:
    """A mask of the variants that plink2's --maf and --geno keep. One on a bound is kept."""
    frequencies, rounding = allele_frequencies(sums), 1e-13
    is_common = np.minimum(frequencies, 1 - frequencies) >= min_maf - rounding
    passes: Array = is_common & (1 - sums["count"] / n_people <= max_missing + rounding)
    return passes


def warn_of_alleles_that_founders_lack(sums: Array, frequencies: Array) -> None:
    ignored = (gains(frequencies) == 0) & (squared_deviations(sums, frequencies) >= 0.5)
    if ignored.any():
        warn(
            f"{ignored.sum()} variants vary only among people who are not founders, and count as "
            "constant. Leave out rare variants with min_maf, or pass founders_only=False."
        )


def gains(frequencies: Array) -> Array:
    """1/√(2f(1 − f)), or 0 for a variant that does not vary."""
    variances = 2 * frequencies * (1 - frequencies)
    varies = variances > 1e-12  # more than rounding leaves
    result: Array = varies / np.sqrt(np.where(varies, variances, 1))
    return result


def squared_deviations(sums: Array, frequencies: Array) -> Array:
    """Σ (g − 2f)² over each variant's calls."""
    centres = 2 * frequencies
    result: Array = sums["squares"] - centres * (2 * sums["sum"] - centres * sums["count"])
    return result.clip(0)


def shrinkage(shares: Array, n_people: int, n_variants: int) -> Array:
    """New people's spread on each component, over that of the fitted people.

    This follows Lee, Zou and Wright (2010). In units of the noise's variance, and with γ variants
    a person, a true variance λ > 1 + √γ shows in the sample as d = λ(1 + γ/(λ − 1)), and new
    people's scores shrink by λ/d. A component below that edge is noise, on which new people's
    variance is 1, so they shrink by 1/√d. The two agree at the edge.
    """
    gamma = n_variants / n_people
    total = float(n_variants)  # the trace in those units, which depends on the λs in its turn
    for _ in range(1000):
        d = total * shares
        is_structure = d > (1 + gamma**0.5) ** 2
        half_sum = (d + 1 - gamma) / 2  # of the two roots λ
        true = np.where(is_structure, half_sum + np.sqrt(np.abs(half_sum**2 - d)), np.sqrt(d))
        total, before = n_variants + (true[is_structure] - 1).sum(), total
        if total - before < 1e-9 * total:
            break
    result: Array = np.divide(true, d, out=np.ones_like(d), where=d > 1)
    return result
