import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hebbpca import StreamingPCA
from oracles import B, decaying, reference


@pytest.mark.parametrize(("solver", "rtol"), [("exact", 1e-10), ("block", 1e-3)])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}], ids=str)
def test_shards_merge_into_the_whole(solver, rtol, options):
    X = decaying(2000, 40, 0.6)
    X = X[X[:, 0].argsort()]
    model = StreamingPCA(3, solver=solver, **options)
    for rows in (X[:1], X[1:900], X[:0], X[900:950], X[950:1800]):
        shard = StreamingPCA(3, solver=solver, **options).partial_fit(rows)
        before = pickle.dumps(shard)
        assert model.merge(shard) is model
        assert pickle.dumps(shard) == before
    model.partial_fit(X[1800:])
    assert model.n_samples_seen_ == 2000
    assert_allclose(model.explained_variance_, reference(X, **options).values[:3], rtol=rtol)


@pytest.mark.parametrize(
    ("other", "X", "message"),
    [
        (StreamingPCA(2, half_life=50), B, "half_life"),
        (StreamingPCA(2, solver="sanger"), B, "cannot merge"),
        (StreamingPCA(2, solver="block"), B, "solver: exact and block"),
        (StreamingPCA(1), B, "n_components: 2 and 1"),
        (StreamingPCA(2, scale=True), B, "scale"),
        (StreamingPCA(2), B[:, :2], "n_features: 3 and 2"),
        (StreamingPCA(2), pd.DataFrame(B, columns=list("abc")), "feature names"),
    ],
)
def test_models_that_disagree_are_refused(other, X, message):
    model = StreamingPCA(2).fit(B)
    with pytest.raises(ValueError, match=message):
        model.merge(other.fit(X))
    assert model.n_samples_seen_ == 2000
