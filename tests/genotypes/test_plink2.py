"""Real genotypes give plink2's answers, to the six digits that it writes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from genotypes.oracle import read_eigenvec
from genotypes.plink2_cases import CASES, DATA, K
from hebbpca.genotypes import GenotypePCA


def read(prefix):
    return np.loadtxt(prefix.with_suffix(".eigenval")), *read_eigenvec(prefix)


@pytest.mark.parametrize("options", [{}, {"solver": "lanczos", "tol": 1e-8}])
@pytest.mark.parametrize("case", CASES)
def test_the_files_written_are_plink2s(tmp_path, case, options):
    path, _, parameters, choices = case(tmp_path)
    GenotypePCA(K, **parameters | options).fit(path, **choices).to_plink(tmp_path / "ours")
    values, vectors, labels = read(tmp_path / "ours")
    their_values, their_vectors, their_labels = read(DATA / case.__name__)
    assert labels == their_labels
    assert_allclose(values, their_values, rtol=1e-5)
    signs = np.sign((vectors * their_vectors).sum(axis=0))
    assert_allclose(vectors * signs, their_vectors, rtol=1e-5, atol=1e-6)
