import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from hebbpca import HebbianPCA, _core
from oracles import assert_matches, assert_orthonormal, decaying, gaussian, reference
from routes import Sliceable

SOLVERS = ["auto", "hebb", "oja", "sanger", "lanczos", "exact"]


class NumPyOperator:
    """All that a new operator has to provide to a solver."""

    def __init__(self, X, fail_at=None):
        self.X, self.n_features, self.calls, self.fail_at = X, X.shape[1], 0, fail_at

    def capabilities(self):
        return _core.Capabilities(_core.Cost(0, 1, 1, 1))

    def scatter(self, precision):
        self.calls += 1
        if self.calls == self.fail_at:
            raise ZeroDivisionError("from the source")
        Z = self.X - self.X.mean(axis=0)
        return Z.T @ Z

    def hebbian(self, W, precision):
        return self.scatter(precision) @ W


class ElsewhereAlgebra:
    """Keeps the vectors upside down, so that a solver that looked at them would go wrong."""

    def __init__(self, X):
        self.Z, self.downloads = (X - X.mean(axis=0))[:, ::-1], 0

    def allocate(self, cols):
        return np.full((self.Z.shape[1], cols), np.nan)

    def upload(self, vectors, to):
        to[:] = vectors[::-1]

    def download(self, V):
        self.downloads += 1
        return V[::-1]

    def copy(self, V, to):
        to[:] = V

    def randomize(self, W, seed):
        W[:] = gaussian(*W.shape, seed)

    def hebbian(self, W, precision):
        return self.Z.T @ (self.Z @ W)

    def inner_products(self, V, W):
        return V.T @ W

    def add_combinations(self, V, C, W, alpha):
        W += alpha * V @ C

    def combinations(self, V, C):
        return V @ C

    def factor(self, W, V, Q):
        new = np.linalg.qr(np.hstack([V, W]))[0][:, V.shape[1] :]
        factors = V.T @ W, new.T @ W
        Q[:] = new
        return factors

    def eigenpairs(self, T):
        values, vectors = np.linalg.eigh(T)
        return values[::-1], vectors[:, ::-1]


def test_lanczos_keeps_its_basis_in_the_operators_algebra():
    source = NumPyOperator(gaussian(400, 300))  # flat, so that it restarts
    source.algebra = ElsewhereAlgebra(source.X)
    report, truth = solve(source, "lanczos"), reference(source.X)
    assert_allclose(report["vectors"].T, truth.components[:3], atol=1e-6)
    assert (source.calls, source.algebra.downloads) == (0, 1)


def solve(source, solver):
    request = _core.Request()
    request.count, request.max_iter = 1 if solver in ("hebb", "oja") else 3, 5000
    request.trace = source.X.var(axis=0).sum() * len(source.X)
    return _core.solve(source, _core.Solver[solver], request, None, 2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_operator_written_in_python(solver):
    source = NumPyOperator(decaying(80, 30))
    report = solve(source, solver)
    assert_allclose(report["values"] / 79, reference(source.X).values[: len(report["values"])])
    assert report["passes"] == source.calls
    with pytest.raises(ZeroDivisionError, match="from the source"):
        solve(NumPyOperator(source.X, fail_at=source.calls), solver)


@pytest.mark.parametrize(
    ("product", "message"),
    [(np.ones((2, 2)), "wrong shape"), (np.full((30, 30), np.nan), "finite")],
)
def test_an_operator_that_returns_nonsense(product, message):
    source = NumPyOperator(decaying(80, 30))
    source.scatter = lambda *_: product
    with pytest.raises(ValueError, match=message):
        solve(source, "exact")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(400, 60), (60, 400), (300, 290)])
@pytest.mark.usefixtures("isa")
def test_each_solver_against_an_svd(solver, shape):
    X, k = decaying(*shape), 1 if solver in ("hebb", "oja") else 4
    model, truth = HebbianPCA(k, solver=solver).fit(X), reference(X)
    assert_matches(model, truth)
    assert_allclose(model.residuals_, truth.residuals(model, 1e-8), rtol=0.01, atol=1e-13)
    assert model.converged_
    assert model.history_.passes[-1] == model.n_passes_
    assert_allclose(model.history_.eigenvalues[-1], model.explained_variance_)


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("ratio", [0.9, 0.78, 0.6, 0.3])
@pytest.mark.parametrize("shape", [(3000, 400), (400, 3000)])
def test_float32_products_never_understate_the_residual(solver, dtype, ratio, shape):
    X = decaying(*shape, ratio).astype(dtype)
    model = HebbianPCA(12, solver=solver, tol=1e-4, n_threads=1).fit(X.astype("f8"))
    assert model.residuals_.max() <= 1e-4
    centred = X - X.mean(axis=0, dtype=float)
    V, values = model.components_.T, model.explained_variance_
    errors = np.linalg.norm(centred.T @ (centred @ V) / (len(X) - 1) - V * values, axis=0)
    assert (errors <= 1.01 * model.residuals_ * values + 2.0**-48 * values[0]).all()
    single = HebbianPCA(12, solver=solver, tol=1e-4, n_threads=1).fit(X)
    assert_allclose(single.explained_variance_, values, rtol=1e-4)


@pytest.mark.parametrize("shape", [(1200, 1040), (1040, 1200)])
def test_more_components_than_one_product_takes(shape):
    X = gaussian(*shape)
    model = HebbianPCA(1030, solver="exact").fit(X)
    assert_matches(model, reference(X))
    assert_orthonormal(model.components_)


def test_lanczos_restarts_on_a_flat_spectrum():
    X = gaussian(1500, 900)
    model = HebbianPCA(4, solver="lanczos", tol=1e-11, init=gaussian(4, 900, 1)).fit(X)
    assert model.n_iter_ > 28  # the blocks of 4 that the basis holds
    assert_matches(model, reference(X), 1e-9)


def test_a_looser_tolerance_takes_no_more_passes_over_close_values():
    X = decaying(3000, 1000, 0.995)
    loose, tight = (HebbianPCA(40, solver="lanczos", tol=tol).fit(X) for tol in (1e-2, 1e-4))
    assert loose.n_passes_ <= tight.n_passes_
    assert_allclose(loose.explained_variance_, reference(X).values[:40], rtol=1e-2)


@pytest.mark.parametrize("copies", [4, 5, 9, 17])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8])
def test_lanczos_finds_more_copies_than_its_block_is_wide(copies, tol):
    values = np.r_[9, np.full(copies, 4), 3 * 0.7 ** np.arange(499 - copies)]
    left = np.linalg.qr(np.c_[np.ones(600), gaussian(600, 500)])[0][:, 1:]
    model = HebbianPCA(copies + 3, solver="lanczos", tol=tol).fit(left * np.sqrt(599 * values))
    assert_allclose(model.explained_variance_, values[: copies + 3], rtol=tol)
    assert_orthonormal(model.components_)


@pytest.mark.parametrize("solver", ["lanczos", "sanger", "oja"])
def test_a_start_on_the_wrong_eigenvectors_is_left(solver):
    X, k = decaying(200, 30), 1 if solver == "oja" else 2
    truth = reference(X)
    assert_matches(HebbianPCA(k, solver=solver, init=truth.components[1 : k + 1]).fit(X), truth)


def test_a_good_start_saves_iterations():
    X = decaying(200, 100)
    cold = HebbianPCA(3, solver="sanger").fit(X)
    assert HebbianPCA(3, solver="sanger", init=cold.components_).fit(X).n_iter_ < cold.n_iter_ / 10


@pytest.mark.parametrize("solver", ["lanczos", "sanger"])
def test_running_out_of_iterations_warns_with_the_remedy(solver):
    X = gaussian(300, 200)
    with pytest.warns(ConvergenceWarning, match=r"3 iterations.*residual.*Raise max_iter"):
        model = HebbianPCA(9, solver=solver, max_iter=3).fit(X)
    assert not model.converged_
    assert model.components_.shape == (9, 200)
    assert_allclose(model.residuals_, reference(X).residuals(model, 1e-8))


@pytest.mark.parametrize("solver", ["auto", "lanczos", "sanger"])
@pytest.mark.parametrize("n_features", [3, 200])
def test_a_tolerance_of_zero_runs_every_iteration(solver, n_features):
    model = HebbianPCA(2, solver=solver, tol=0, max_iter=40).fit(decaying(300, n_features))
    assert model.n_iter_ == 40


def test_auto_follows_the_shape_and_the_cost_of_a_pass():
    assert HebbianPCA(10).fit(decaying(5000, 50)).solver_ == "exact"
    X = (gaussian(3000, 3000) / np.arange(1, 3001)).astype(np.float32)
    in_memory, on_disk = HebbianPCA(10).fit(X), HebbianPCA(10).fit(Sliceable(X))
    assert in_memory.solver_ == "lanczos"
    assert on_disk.n_passes_ < in_memory.n_passes_


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
@pytest.mark.parametrize(("ratio", "rank"), [(1.0, 400), (0.97, 400), (0.6, 400), (0.9, 12)])
def test_a_basis_that_may_drift_never_understates_the_residual(ratio, rank, tol):
    X = scipy.sparse.diags(ratio ** np.arange(400) * (np.arange(400) < rank)) @ scipy.sparse.random(
        400, 6000, 0.01, random_state=0
    )
    model, truth = HebbianPCA(20, solver="lanczos", tol=tol).fit(X), reference(X)
    assert_allclose(model.explained_variance_, truth.values[:20], rtol=tol, atol=1e-17)
    assert (truth.residuals(model, tol) <= model.residuals_ + tol / 10).all()
    assert_orthonormal(model.components_, 1e-14)


@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_rounding_errors_that_all_lean_one_way(solver):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = 20 * rng.standard_normal((3, 1)) + rng.standard_normal((3, 1)) * np.repeat(
            [1, -1], 150
        )
        X = rows[np.arange(3000) % 3].astype(np.float32)
        model = HebbianPCA(2, solver=solver, n_threads=1).fit(X)
        values = np.linalg.eigvalsh(np.cov(X[:, [0, -1]].T.astype(float)))[::-1] * 150
        assert (np.abs(model.explained_variance_ / values - 1) <= model.residuals_ + 2**-23).all()
