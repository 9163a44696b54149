"""Each class beside its namesake: the same calls give the same results."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition as theirs
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from hebbpca import analysis, load, save
from hebbpca import decomposition as ours
from oracles import decaying, gaussian

NAMES = ["PCA", "IncrementalPCA", "TruncatedSVD"]  # KernelPCA has tests of its own
TALL, WIDE = decaying(70, 8), decaying(12, 300)
# The arguments with which scikit-learn's answer is exact
EXACT = {
    "PCA": {"svd_solver": "full"},
    "TruncatedSVD": {"algorithm": "arpack"},
    "IncrementalPCA": {"batch_size": 1000},
}


def pair(name, *arguments, **options):
    return [getattr(home, name)(*arguments, **options) for home in (ours, theirs)]


def fitted(model):
    return [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]


def assert_same_attributes(mine, reference, but=()):
    for name in set(fitted(reference)) - set(but):
        assert_allclose(getattr(mine, name), getattr(reference, name), atol=1e-9, err_msg=name)


@pytest.mark.unsanitized
@parametrize_with_checks([ours.PCA(), ours.TruncatedSVD(1), ours.IncrementalPCA(batch_size=10)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_arguments_defaults_and_methods(name):
    def outline(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    mine, reference = pair(name)
    assert outline(type(mine)) == outline(type(reference))
    for method in {"fit", "partial_fit"} & set(dir(reference)):
        assert outline(getattr(mine, method)) == outline(getattr(reference, method))
    assert [n for n in dir(reference) if not n.startswith("_") and not hasattr(mine, n)] == []
    assert not any(hasattr(mine, n) for n in fitted(reference.fit(TALL)))
    assert not hasattr(ours.TruncatedSVD(), "score")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("X", [TALL, WIDE], ids=["tall", "wide"])
def test_attributes_scores_and_names(name, X):
    mine, reference = pair(name, 3, **EXACT[name])
    scores = reference.fit_transform(X)
    assert_allclose(mine.fit_transform(X), scores, atol=1e-9)
    assert_same_attributes(mine, reference)
    assert_allclose(mine.inverse_transform(scores), reference.inverse_transform(scores), atol=1e-9)
    assert_array_equal(mine.get_feature_names_out(), reference.get_feature_names_out())


@pytest.mark.parametrize("X", [3 * TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize("k", [0, 3, 0.7])
@pytest.mark.parametrize("whiten", [False, True])
def test_likelihoods(X, k, whiten):
    mine, reference = (model.fit(X) for model in pair("PCA", k, whiten=whiten, svd_solver="full"))
    assert_same_attributes(mine, reference)
    assert_allclose(mine.transform(X), reference.transform(X), atol=1e-9)
    assert_allclose(mine.get_covariance(), reference.get_covariance(), atol=1e-9)
    assert_allclose(mine.get_precision(), reference.get_precision(), atol=1e-9)
    assert_allclose(mine.score_samples(X + 0.1), reference.score_samples(X + 0.1))


def test_a_singular_model_warns_and_prefers_the_rows_that_it_spans():
    model = ours.PCA().fit(WIDE)
    with pytest.warns(RuntimeWarning, match="singular.*only 11 of 300"):
        scores = model.score_samples(np.vstack([WIDE[0], WIDE[0] + 1e-3]))
    assert scores[0] > 0 > -1e6 > scores[1]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fit_type", ["f4", "f8", "u1", "?", "i8"])
def test_types(name, fit_type):
    X = np.random.default_rng(0).integers(0, 5, (70, 8))
    mine, reference = (model.fit(X.astype(fit_type)) for model in pair(name, 3))
    assert mine.components_.dtype == reference.components_.dtype
    assert mine.explained_variance_.dtype == reference.explained_variance_.dtype
    for new_type in ("f4", "f8", "i8"):
        for method, rows in (("transform", X), ("inverse_transform", X[:, :3])):
            results = [getattr(model, method)(rows.astype(new_type)) for model in (mine, reference)]
            assert results[0].dtype == results[1].dtype


@pytest.mark.parametrize("types", [("f4", "f4"), ("f4", "u1"), ("u1", "?"), ("f4", "i8")], ids=str)
def test_a_tables_types(types):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 5, (70, 2)))
    X = X.astype(dict(enumerate(types)))
    mine, reference = (model.fit_transform(X) for model in pair("PCA", 1))
    assert mine.dtype == reference.dtype
    assert_allclose(mine, reference, atol=1e3 * np.finfo(mine.dtype).eps)


@pytest.mark.parametrize("dtype", ["u1", "f2"])
def test_narrow_rows_give_float64_in_full(dtype):
    X = np.random.default_rng(0).integers(0, 256, (70, 8)).astype(dtype)
    mine, reference = (model.fit(X) for model in pair("PCA", 3, svd_solver="full"))
    for method in ("transform", "score_samples"):
        assert_allclose(getattr(mine, method)(X), getattr(reference, method)(X), rtol=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_that_is_cut_or_rebuilt_by_hand(name):
    mine, reference = (model.fit(TALL) for model in pair(name, 4, **EXACT[name]))
    rebuilt = getattr(ours, name)()
    for model in (mine, reference, rebuilt):
        model.components_ = -reference.components_[:2]
        if name != "TruncatedSVD":
            model.mean_ = np.arange(8.0)
    scores = reference.transform(TALL)
    for model, sign in ((mine, 1), (rebuilt, -1), (pickle.loads(pickle.dumps(rebuilt)), -1)):
        assert_allclose(sign * model.transform(TALL), scores, atol=1e-9)
        assert_allclose(model.inverse_transform(sign * scores), reference.inverse_transform(scores))
        assert len(model.get_feature_names_out()) == 2
        with pytest.raises(ValueError, match=f"X has 7 features, but {name} is expecting 8"):
            model.transform(TALL[:, 1:])


def test_a_new_mean_owes_nothing_to_the_old_ones_rounding():
    model = ours.PCA(2).fit((TALL + 1e6).astype(np.float32))
    model.mean_ = np.zeros(8, np.float32)
    assert_array_equal(model.transform(np.zeros((1, 8))), 0)


def test_attributes_that_disagree_are_refused():
    model = ours.PCA(3, whiten=True).fit(TALL)
    model.components_ = model.components_[:1]
    with pytest.raises(ValueError, match="cut both alike"):
        model.transform(TALL)
    model.mean_ = model.mean_[:3]
    with pytest.raises(ValueError, match="mean_ has 3 entries"):
        model.transform(TALL)


@pytest.mark.parametrize("forgetting", [1, 0.5])
def test_batches_go_on_from_attributes_that_were_set(forgetting):
    source = theirs.IncrementalPCA(3).partial_fit(TALL[:40])
    source.singular_values_ *= forgetting**0.5
    source.n_samples_seen_ *= forgetting
    mine, reference = pair("IncrementalPCA", 3)
    for model in (mine, reference):
        for name in fitted(source):
            setattr(model, name, getattr(source, name))
        model.partial_fit(TALL[40:])
    assert_same_attributes(mine, reference, but=["noise_variance_"])


def test_batches_give_the_answer_and_the_signs_of_one_fit(tmp_path):
    X, model = gaussian(600, 6), ours.IncrementalPCA(3)
    for stop in range(50, 601, 50):
        model.partial_fit(X[stop - 50 : stop], check_input=False)
        save(model, tmp_path / "model")
        model = load(tmp_path / "model")
        assert_same_attributes(model, theirs.PCA(3).fit(X[:stop]), but=["n_samples_"])
        assert_allclose(model.var_, X[:stop].var(axis=0))
    assert model.n_samples_seen_ == 600


def test_on_wide_rows_batches_come_nearer_to_pca_than_scikit_learns():
    X = gaussian(1500, 300) * np.arange(1, 301) ** -0.5
    truth = theirs.PCA(5, svd_solver="full").fit(X).explained_variance_
    mine, reference = (
        np.abs(model.fit(X).explained_variance_ / truth - 1).max()
        for model in pair("IncrementalPCA", 5, batch_size=300)
    )
    assert mine < reference


def test_counts_that_depend_on_the_rows():
    sparse = scipy.sparse.csr_array(TALL)
    for name, options, X in [
        ("PCA", {}, sparse),
        ("TruncatedSVD", {"n_components": 20}, WIDE),
        ("TruncatedSVD", {"n_components": 1}, WIDE[:1]),
        ("IncrementalPCA", {"batch_size": 5}, TALL),
        ("IncrementalPCA", {}, WIDE),
    ]:
        with np.errstate(all="ignore"):  # scikit-learn divides by the variance of one row
            mine, reference = (model.fit(X) for model in pair(name, **options))
        assert mine.components_.shape == reference.components_.shape


@pytest.mark.parametrize("name", NAMES)
def test_a_search_over_a_pipeline_that_routes_weights(name):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, weights = pd.DataFrame(scale(X), columns=X.columns), 1.0 + y
    searches = []
    with sklearn.config_context(enable_metadata_routing=True):
        for step in pair(name, **EXACT[name]):
            last = Ridge().set_fit_request(sample_weight=True)
            pipeline = make_pipeline(step, last).set_output(transform="pandas")
            # scikit-learn 1.6 cannot route weights to a pipeline's own `score`, with any steps.
            scorer = make_scorer(r2_score).set_score_request(sample_weight=True)
            grid = {f"{name.lower()}__n_components": [1, 4]}
            search = GridSearchCV(pipeline, grid, scoring=scorer, cv=2)
            searches.append(search.fit(X, y, sample_weight=weights))
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))
    pd.testing.assert_frame_equal(*(s.best_estimator_[0].transform(X) for s in searches))


def test_a_fit_with_no_seed_repeats_and_leaves_numpys_generator_alone():
    X, before = decaying(200, 400), pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert_array_equal(ours.PCA(2).fit(X).components_, ours.PCA(2).fit(X).components_)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("name", NAMES)
def test_the_analyses_take_them(name):
    model = getattr(ours, name)(3).fit(TALL)
    scores = model.transform(TALL)
    found = analysis.outliers(model, TALL)
    assert_allclose(found.t2, (scores**2 / (scores**2).sum(axis=0)).sum(axis=1) * 69)
    assert_allclose(found.q, ((TALL - model.inverse_transform(scores)) ** 2).sum(axis=1))
    assert analysis.loadings(model).shape == (8, 3)
