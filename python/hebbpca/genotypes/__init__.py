"""PCA of genotypes as plink2 defines it, from PLINK files or arrays of dosages."""

from hebbpca.genotypes._estimator import GenotypePCA

__all__ = ["GenotypePCA"]
