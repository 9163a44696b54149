"""Where the figures go."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

OUTPUT = Path(__file__).parent / "output"


def save(figure: Figure, name: str) -> None:
    OUTPUT.mkdir(exist_ok=True)
    path = OUTPUT / f"{name}.png"
    figure.savefig(path)
    plt.close(figure)
    print(f"Drew {path}", flush=True)
