import anndata
import pandas as pd
import pytest
import scipy.sparse

from count_oracle import real_counts, real_obs
from hebbpca._rows import sources
from hebbpca.cells import _staging


@pytest.fixture(scope="session")
def real():
    X, names = real_counts()
    X.flags.writeable = False
    return X, names


@pytest.fixture
def adata(real):
    X, names = real
    return anndata.AnnData(
        scipy.sparse.csr_matrix(X), real_obs(X, names), pd.DataFrame(index=names)
    )


@pytest.fixture
def small_pieces(monkeypatch):
    for module in (sources, _staging):
        monkeypatch.setattr(module, "ENTRIES_PER_THREAD", 1000)
    monkeypatch.setattr(sources, "_FULL_LINES", 1)
