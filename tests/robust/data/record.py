"""Records R's answers in r.json. It needs Rscript and the package rrcov."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn import datasets

FOLDER = Path(__file__).parent
ROBPCA = """
suppressMessages(library(rrcov)); set.seed(1)
found <- PcaHubert(X, k = {k})
put("components", t(found@loadings)); put("variances", found@eigenvalues)
put("flagged", which(!found@flag) - 1)
"""
PROMAX = """
pca <- prcomp(X, scale. = TRUE); L <- pca$rotation[, 1:{k}] %*% diag(pca$sdev[1:{k}])
put("unrotated", L); put("loadings", unclass(promax(L, m = {power})$loadings))
settled <- varimax(L, eps = 1e-15); found <- promax(settled$loadings, m = {power})
put("settled rotation", settled$rotmat %*% found$rotmat)
"""
PROMAX_CASES = [("wine", 3, 4), ("wine", 2, 2), ("diabetes", 4, 4)]


def tables():
    """Each table, and its number of components."""
    wine, cancer = datasets.load_wine().data, datasets.load_breast_cancer().data
    return {
        "hbk": (np.loadtxt(FOLDER / "hbk.csv", delimiter=","), 2),
        "iris": (datasets.load_iris().data, 2),
        "diabetes": (datasets.load_diabetes().data, 3),
        "wine": (wine, 3),
        "standardized wine": (wine / wine.std(axis=0), 3),
        "cancer": (cancer, 3),
        "standardized cancer": (cancer / cancer.std(axis=0), 4),
    }


def run_r(code, X):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/X", X)
        start = 'X <- as.matrix(read.table("X")); put <- function(name, value) write.table('
        start += 'value, paste0(name, ".out"), row.names = FALSE, col.names = FALSE)'
        subprocess.run(["Rscript", "-"], input=start + code, text=True, cwd=folder, check=True)
        paths = sorted(Path(folder).glob("*.out"))
        return {path.stem: np.loadtxt(path).round(7).tolist() for path in paths}


if __name__ == "__main__":
    given = tables()
    answers = {name: run_r(ROBPCA.format(k=k), X) for name, (X, k) in given.items()}
    for name, k, power in PROMAX_CASES:
        code = PROMAX.format(k=k, power=power)
        answers[f"promax of {name}, {k}, {power}"] = run_r(code, given[name][0])
    lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items()]
    (FOLDER / "r.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
