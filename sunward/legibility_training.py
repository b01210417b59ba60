"""Train the weights of `legibility`: python -m sunward.legibility_training FILE."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer

from inspection_metric.fitting import DEVICE, export, minimise
from inspection_metric.learning import Progress
from inspection_metric.legibility.expectation import fit_forecast
from inspection_metric.legibility.metric import gated
from inspection_metric.legibility.network import Network
from inspection_metric.settings import MetricSettings
from inspection_metric.weights import save_weights
from sunward.cli import Scheduler, Workers
from sunward.training.legibility_data import render_examples
from sunward.training.pipeline import Columns, render_set, train_network

_FRAMES_PER_BATCH = 32


def train(
    out: Path,
    targets: int = 150,
    frames: int = 50,
    epochs: int = 12,
    seed: int = 100,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Render made-up targets, label them with the judge, and fit the network and its forecast."""
    torch.set_num_threads(1)
    target = partial(render_examples, frames=frames, seed=seed)
    render = partial(render_set, target, range(targets), scheduler, workers)
    train_network(render, partial(learn, epochs, seed), out)


def learn(epochs: int, seed: int, data: Columns, out: Path, progress: Progress) -> str:
    """Fit the network, then the forecast to its answers through the default sensor; write both."""
    torch.manual_seed(seed)
    network, tensors = Network(), {name: torch.from_numpy(a).to(DEVICE) for name, a in data.items()}
    order = torch.cat([torch.randperm(len(data["tiles"])) for _ in range(epochs)]).to(DEVICE)
    loss, batches = partial(network.loss, tensors), order.split(_FRAMES_PER_BATCH)
    minimise(network, loss, batches, progress, 6e-3, (0.03, 0.8), weight_decay=0.02, max_gradient=1)

    row, column = np.nonzero(data["weight"] & data["usual"][:, None])
    inputs = {
        "tiles": data["tiles"][row],
        "points": data["points"][row, column].astype(np.float32),
        "view": data["view"][row, column],
    }
    with torch.no_grad():
        probability = network(*map(torch.from_numpy, inputs.values())).sigmoid().numpy()
    nu = gated(probability, data["brightness"][row, column], MetricSettings())
    examples = {name: a[: 1 if name == "tiles" else 2] for name, a in inputs.items()}
    graph = export(network, ["logit"], **examples)
    forecast = fit_forecast(data["cells"][row, column], nu)
    save_weights(out, graph, "legibility", forecast=forecast.tolist())
    return f"on {data['weight'].sum()} observations"


if __name__ == "__main__":
    typer.run(train)
