"""Runs every study: the learning rules first, and the slowest last."""

from importlib import import_module

STUDIES = (
    "rules",
    "faces",
    "gaps",
    "wines",
    "image_coding",
    "streams",
    "saddles",
    "nonlinear_autoencoders",
    "kernel_pca",
    "bias_variance",
    "flights",
)

for number, name in enumerate(STUDIES, 1):
    study = import_module(f"plots.{name}")
    print(f"\n== Study {number} of {len(STUDIES)}: {study.__doc__.splitlines()[0]}", flush=True)
    study.main()
