"""Seconds an epoch at batch 200 with Adam, against scikit-learn and PyTorch.

Each figure is a whole fit, validation and set-up included, over its number of epochs.
"""

import warnings
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from benchmarks.timing import print_header, print_row, race
from hebbpca.network import MLPRegressor
from plots.flights_data import load_split

Array = NDArray[np.float32]
BATCH = 200


def fit_hebbpca(X: Array, y: Array, hidden: tuple[int, ...], epochs: int) -> float:
    model = MLPRegressor(hidden, batch_size=BATCH, max_iter=epochs, n_iter_no_change=epochs)
    return model.fit(X, y).loss_


def fit_scikit_learn(X: Array, y: Array, hidden: tuple[int, ...], epochs: int) -> float:
    model = neural_network.MLPRegressor(
        hidden_layer_sizes=hidden,
        batch_size=BATCH,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    return float(model.fit(X, y).loss_)


def fit_pytorch(X: Array, y: Array, hidden: tuple[int, ...], epochs: int) -> float:
    """A bare loop with the fused optimiser: a DataLoader would be several times slower."""
    torch.manual_seed(0)
    layers: list[torch.nn.Module] = []
    for n_inputs, n_units in zip((X.shape[1], *hidden), hidden, strict=False):
        layers += [torch.nn.Linear(n_inputs, n_units), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(hidden[-1], 1))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    inputs, targets = torch.from_numpy(X), torch.from_numpy(y)[:, None]
    for _ in range(epochs):
        total = 0.0
        for rows in torch.randperm(len(X)).split(BATCH):
            optimizer.zero_grad()
            outputs = model(inputs.index_select(0, rows))
            loss = torch.nn.functional.mse_loss(outputs, targets.index_select(0, rows))
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows)
    return total / len(X) / 2


def measure(name: str, X: Array, y: Array, hidden: tuple[int, ...], epochs: int) -> None:
    fits = fit_hebbpca, fit_scikit_learn, fit_pytorch
    results = race({fit.__name__: partial(fit, X, y, hidden, epochs) for fit in fits}).values()
    ours, *peers = (result.seconds / epochs for result in results)
    losses = " / ".join(f"{result.value:.3f}" for result in results)
    data, layers = f"{name}, {len(X):,} × {X.shape[1]}", "-".join(map(str, hidden))
    print_row([data, layers, epochs, ours, *peers, f"{min(peers) / ours:.1f}×", losses])


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    train, _, fences = load_split()
    train = train.within(fences)
    overrun = (train.overrun / train.overrun.std()).astype(np.float32)
    # The flights' columns are mostly one-hot, which hebbpca exploits. These have no such structure.
    dense = np.random.default_rng(0).standard_normal((20_000, 120), np.float32)
    product = dense[:, 0] * dense[:, 1]

    columns = "hebbpca", "scikit-learn", "PyTorch", "speed-up", "last losses"
    print_header("Seconds an epoch", "data", "layers", "epochs", *columns)
    measure("flights", train.X, overrun, (12, 10), epochs=4)
    measure("flights", train.X, overrun, (600, 65), epochs=1)
    measure("Gaussian", dense, product, (12, 10), epochs=4)
    measure("Gaussian", dense, product, (600, 65), epochs=1)


if __name__ == "__main__":
    main()
