"""Real genotypes give plink2's answers, to the six digits that it writes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from genotypes.plink2_cases import CASES, DATA, K
from hebbpca.genotypes import GenotypePCA


def read(prefix):
    lines = prefix.with_suffix(".eigenvec").read_text("utf-8").splitlines()
    header, *rows = (line.split("\t") for line in lines)
    vectors = np.array([row[2:] for row in rows], float)
    return np.loadtxt(prefix.with_suffix(".eigenval")), vectors, [header, *(r[:2] for r in rows)]


@pytest.mark.parametrize("options", [{}, {"solver": "lanczos", "tol": 1e-8}])
@pytest.mark.parametrize("case", CASES)
def test_the_files_written_are_plink2s(tmp_path, case, options):
    path, _, parameters, choices = case(tmp_path)
    GenotypePCA(K, **parameters, **options).fit(path, **choices).to_plink(tmp_path / "ours")
    values, vectors, labels = read(tmp_path / "ours")
    their_values, their_vectors, their_labels = read(DATA / case.__name__)
    assert labels == their_labels
    assert_allclose(values, their_values, rtol=1e-5)
    signs = np.sign((vectors * their_vectors).sum(axis=0))
    assert_allclose(vectors * signs, their_vectors, rtol=1e-5, atol=1e-6)
