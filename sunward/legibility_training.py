"""Train the weights of `legibility`: python -m sunward.legibility_training FILE."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer

from inspection_metric.fitting import export
from inspection_metric.legibility.expectation import fit_forecast
from inspection_metric.legibility.metric import gated
from inspection_metric.legibility.network import Network, fit
from inspection_metric.settings import MetricSettings
from inspection_metric.weights import save_weights
from sunward.cli import Scheduler, Workers
from sunward.cluster.workers import in_order
from sunward.console import OUT, progress_bar
from sunward.training.legibility_data import Data, render_examples


def save(network: Network, data: Data, out: Path) -> None:
    """Fit the forecast to the network's answers through the default sensor, and write both."""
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
    with progress_bar(True) as bar:
        render = partial(render_examples, frames=frames, seed=seed)
        rendered = in_order(render, range(targets), scheduler, workers)
        parts = list(bar.track(rendered, targets, description="Rendering"))
        data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        task = bar.add_task("Learning", total=1)
        network = fit(data, epochs, seed, lambda done: bar.update(task, completed=done))
    save(network, data, out)
    OUT.print(f"Trained on {data['weight'].sum()} observations; wrote {out}")


if __name__ == "__main__":
    typer.run(train)
