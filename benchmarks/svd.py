"""`linalg.svd` beside SciPy's `svds` and LAPACK, on GPT-2's weights and on sparse text."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.sparse.linalg import svds

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca.linalg import svd

TOL = 1e-4
COUNTS = (16, 128)


def gpt2_weights() -> list[Any]:
    """The eight matrices of layers 0 and 6 of GPT-2, of 768 × 768 to 768 × 3,072."""
    parts = ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
    with safe_open(hf_hub_download("openai-community/gpt2", "model.safetensors"), "np") as file:
        return [file.get_tensor(f"h.{layer}.{part}.weight") for layer in (0, 6) for part in parts]


def by_lapack(A: Any, k: int) -> tuple[Any, Any, Any]:
    U, S, Vh = scipy.linalg.svd(A, full_matrices=False, check_finite=False)
    return U[:, :k], S[:k], Vh[:k]


def residual(A: Any, factors: Any) -> float:
    """The worst of ‖Av − σu‖/σ and ‖Aᵀu − σv‖/σ, in float64."""
    A, (U, S, Vh) = A.astype(np.float64), (np.asarray(part, np.float64) for part in factors)
    errors = [np.linalg.norm(E, axis=0) for E in (A @ Vh.T - U * S, A.T @ U - Vh.T * S)]
    return float((np.array(errors) / S).max())


def for_each(solver: Callable[[Any, int], Any], matrices: list[Any], k: int) -> list[Any]:
    return [solver(A, k) for A in matrices]


def loosest_svds(matrices: list[Any], k: int) -> Callable[[Any, int], Any]:
    """`svds` squares its tol, and often does far better. This is the loosest that meets ours."""
    for tol in (0.1, 0.05, 0.02, 0.01):
        solver = partial(svds, tol=tol, random_state=0)
        if all(residual(A, solver(A, k)) <= TOL for A in matrices):
            break
    return solver


def main() -> None:
    print_header("SVD to 1e-4", "data", "k", "solver", "seconds", "residual", "÷ hebbpca's time")
    for name, matrices, peers in [
        ("GPT-2", gpt2_weights(), {"LAPACK": by_lapack}),
        ("sparse", [workloads.sparse()], {}),
    ]:
        for k in COUNTS:
            solvers = {"hebbpca": partial(svd, tol=TOL), "svds": loosest_svds(matrices, k)} | peers
            results = race({s: partial(for_each, f, matrices, k) for s, f in solvers.items()})
            for solver, (seconds, found) in results.items():
                worst = max(map(residual, matrices, found))
                print_row([name, k, solver, seconds, worst, seconds / results["hebbpca"].seconds])


if __name__ == "__main__":
    main()
