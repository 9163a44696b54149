"""From a model stored in any version of the format to the same model in the latest.

A migration works on plain values alone, and imports nothing of the estimators, so that it holds
however they change. It is given the stored name of the model's class, or of the class of ours that
a user's subclass derives from.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

FORMAT_VERSION = 3

Plain: TypeAlias = dict[str, Any]


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model is stored in format version {version}, and this hebbpca reads versions "
            f"up to {FORMAT_VERSION}. Upgrade hebbpca to open it."
        )


def migrated(stored: Plain, class_name: str) -> Plain:
    if class_name == "linear.LossLandscape" and "format_version" not in stored:
        stored = {"format_version": 1, "state": stored}
    check_format_version(stored["format_version"])
    for version in range(stored["format_version"], FORMAT_VERSION):
        stored = _MIGRATIONS[version](stored, class_name)
    return stored


# Version 1's files name a class without its module.
VERSION_1_CLASSES = {
    "HebbianPCA": "HebbianPCA",
    "StreamingPCA": "StreamingPCA",
    "LinearAutoencoder": "linear.LinearAutoencoder",
    "ReducedRankRegression": "linear.ReducedRankRegression",
    "Autoencoder": "network.Autoencoder",
    "MLPClassifier": "network.MLPClassifier",
    "MLPRegressor": "network.MLPRegressor",
}

# For each class, the attribute in version 1 and its key in version 2.
_VERSION_1_ATTRIBUTES = {
    "HebbianPCA": {"_mean_remainder": "mean_remainder", "history_": "history"},
    "StreamingPCA": {"_stream": "stream"},
    "linear.LossLandscape": {"_problem": "loss"},
    "network.Autoencoder": {"_optimizer_state": "optimizer"},
    "network.MLPClassifier": {"_optimizer_state": "optimizer", "_is_multilabel": "is_multilabel"},
    "network.MLPRegressor": {"_optimizer_state": "optimizer"},
}


def _from_version_1(stored: Plain, class_name: str) -> Plain:
    """Version 1 held every attribute under its name in the code, the private ones too."""
    state = dict(stored["state"])
    routing = state.pop("_metadata_request", {})
    keys = _VERSION_1_ATTRIBUTES.get(class_name, {})
    fields = {key: state.pop(name) for name, key in keys.items() if name in state}
    if "stream" in fields:
        fields["stream"] = _stream_from_version_1(fields["stream"])
    if "loss" in fields:
        fields["loss"] = _loss_from_version_1(vars(fields["loss"]))
        del state["_n_inputs"], state["_n_outputs"]
    return {"format_version": 2, "state": state, "fields": fields, "routing": routing}


def _stream_from_version_1(stream: Plain) -> Plain:
    """A stream's parameters were known by their order, and any variance at all was scaled."""
    names = ("n_components", "solver", "half_life", "center", "scale")
    parameters = dict(zip(names, stream["plan"]["parameters"], strict=True))
    moments, landmark = stream["moments"], stream["landmark"]
    return stream | {
        "plan": stream["plan"] | {"parameters": parameters | {"missing": "raise"}},
        "moments": moments | {"observed": None},
        "mean_remainder": 0 * moments["mean"],
        "is_constant": moments["scatter"] == 0,
        "landmark": {"vectors": landmark["vectors"], "rows": landmark["rows"]},
    }


def _loss_from_version_1(attributes: Plain) -> Plain:
    """A landscape's loss was an object, with whatever it had cached."""
    cached = ("spectrum", "_row_space")
    return {name.lstrip("_"): value for name, value in attributes.items() if name not in cached}


def _from_version_2(stored: Plain, class_name: str) -> Plain:
    """Version 3 only adds keys. Before it, a model of gaps always had the components' rank."""
    state = stored["state"]
    if class_name == "HebbianPCA" and "n_components_" in state:
        has_model = state.get("missing") == "model"
        state = state | {"gap_rank_": state["n_components_"] if has_model else None}
    return stored | {"format_version": 3, "state": state}


_MIGRATIONS: dict[int, Callable[[Plain, str], Plain]] = {1: _from_version_1, 2: _from_version_2}
