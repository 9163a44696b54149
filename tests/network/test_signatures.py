"""The public names of `hebbpca.network` and `hebbpca.linear`, which are kept for good."""

import inspect

from hebbpca import linear, network

TRAINING = (
    "solver='adam' alpha=0.0001 batch_size='auto' learning_rate='constant' "
    "learning_rate_init=0.001 power_t=0.5 max_iter=200 shuffle=True tol=0.0001 warm_start=False "
    "momentum=0.9 nesterovs_momentum=True early_stopping=False validation_fraction=0.1 beta_1=0.9 "
    "beta_2=0.999 epsilon=1e-08 n_iter_no_change=10 n_threads=None random_state=0 verbose=False"
)


def signatures(owner, names):
    def spelled(name):
        parameters = inspect.signature(getattr(owner, name)).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        return str(bare)[1:-1].replace(", ", " ").removeprefix("self ")

    return {name: spelled(name) for name in names}


def methods(cls):
    own = [name for name, value in vars(cls).items() if inspect.isfunction(value)]
    return signatures(cls, [name for name in own if not name.startswith(("_", "set_"))])


def test_network():
    mlp = "hidden_layer_sizes=(100,) * activation='relu' units='dot'"
    assert signatures(network, network.__all__) == {
        "Autoencoder": "hidden_layer_sizes=(32 2 32) * activation='tanh' units='dot' "
        f"init='random' init_scale=0.5 {TRAINING}",
        "MLPClassifier": f"{mlp} {TRAINING}",
        "MLPRegressor": f"{mlp} loss='squared_error' quantile=0.5 {TRAINING}",
        "bias_variance": "estimator train test * n_rounds=50 random_state=0",
    }


def test_linear():
    solving = "* solver='exact' init=None learning_rate=None tol=1e-08 max_iter=10000"
    assert signatures(linear, linear.__all__) == {
        "LinearAutoencoder": f"n_components=None {solving} n_threads=None random_state=0",
        "LossLandscape": "X Y=None",
        "ReducedRankRegression": f"rank=None {solving} random_state=0",
        "collapse": "layers",
    }
    assert methods(linear.LossLandscape) == {
        "loss": "encoder decoder",
        "gradients": "encoder decoder",
        "best_encoder": "decoder",
        "best_decoder": "encoder",
        "critical_point": "indices",
        "classify": "encoder decoder * tol=1e-06",
        "escape": "encoder decoder * step=0.1 tol=1e-06",
    }


def test_the_estimators_methods():
    supervised = {"fit": "X y sample_weight=None", "predict": "X"}
    assert methods(linear.ReducedRankRegression) == supervised
    assert methods(network.MLPRegressor) == supervised | {"partial_fit": supervised["fit"]}
    assert methods(network.MLPClassifier) == supervised | {
        "partial_fit": "X y sample_weight=None classes=None",
        "predict_proba": "X",
        "predict_log_proba": "X",
    }
    coding = dict.fromkeys(["transform", "inverse_transform", "reconstruction_error"], "X")
    coding |= dict.fromkeys(["fit", "score"], "X y=None sample_weight=None")
    assert methods(linear.LinearAutoencoder) == coding
    assert methods(network.Autoencoder) == coding | {"partial_fit": coding["fit"]}
