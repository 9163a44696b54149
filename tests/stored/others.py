"""What else a user may have pickled. `others_1.pickle` is `others()` as version 1 stored it."""

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn

from hebbpca import HebbianPCA, StreamingPCA, compare, linear, load, network, rules

X = np.random.default_rng(0).standard_normal((40, 3)) * [3, 2, 1] + 1
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])


class LabelledPCA(HebbianPCA):
    def __init__(self, label="mine"):
        super().__init__(2)
        self.label = label


class RecordingRegressor(network.MLPRegressor):
    pass


def others():
    with sklearn.config_context(enable_metadata_routing=True):
        configured = HebbianPCA(2).set_fit_request(sample_weight="w")
    subclass, regressor = LabelledPCA("iris").fit(X), RecordingRegressor((2,), tol=1)
    subclass._note, regressor.history_ = "private", ["the user's own"]
    landscape = linear.LossLandscape(np.c_[X, X[:, 0]], X)
    rule = rules.Sanger(np.eye(3, 2))
    return {
        "unfitted": StreamingPCA(2, half_life=50),
        "configured": configured.set_output(transform="pandas").fit(TABLE),
        "subclass": subclass,
        "network subclass": regressor.fit(X, X[:, 0]),
        "sparse stream": StreamingPCA(2).partial_fit(scipy.sparse.csr_array(X[:5])),
        "comparison": compare(X, 2, solvers=["sanger"]),
        "saddle": landscape.critical_point([1]),
        "landscape": landscape,
        "history": rule.train(X, 3),
        "rule": rule,
        "bias and variance": network.bias_variance(
            linear.ReducedRankRegression(), (X, X[:, 0] ** 2), (X, X[:, 0] ** 2), n_rounds=2
        ),
        "functions": (compare, load, linear.collapse, network.bias_variance),
    }
