"""Runs every study."""

from plots import (
    bias_variance,
    faces,
    flights,
    image_coding,
    nonlinear_autoencoders,
    saddles,
    streams,
)
from plots.output_folder import OUTPUT

for study in (
    faces,
    image_coding,
    streams,
    saddles,
    nonlinear_autoencoders,
    bias_variance,
    flights,
):
    print(f"\n{study.__doc__.splitlines()[0]}", flush=True)
    study.main()
print(f"\nThe figures are in {OUTPUT}")
