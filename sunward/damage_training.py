"""Train the network that finds damage: python -m sunward.damage_training FILE."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from scipy.special import logit

from inspection_metric.damage.network import Network
from inspection_metric.fitting import export, fit
from inspection_metric.learning import Progress
from inspection_metric.weights import save_weights
from sunward.cli import Scheduler, Workers
from sunward.training.damage_data import render_windows
from sunward.training.pipeline import Columns, render_set, train_network


def train(
    out: Path,
    targets: int = 66,
    frames: int = 60,
    epochs: int = 16,
    seed: int = 100,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Render windows on made-up targets, with and without damage, and fit the network."""
    target = partial(render_windows, frames=frames, seed=seed)
    render = partial(render_set, target, range(targets), scheduler, workers)
    train_network(render, partial(learn, epochs, seed), out)


def learn(epochs: int, seed: int, data: Columns, out: Path, progress: Progress) -> str:
    """Fit the network, and write it with the share of damage that it has come to expect."""
    examples, damaged = data["examples"], data["damaged"]
    torch.manual_seed(seed)
    network, rng = Network(), np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(len(damaged)) for _ in range(epochs)])
    fit(network, network.loss, examples, damaged, rows, progress)
    graph = export(network, ["logit", "cells"], windows=examples[:2, ..., :-1].astype(np.float32))
    save_weights(out, graph, "damage", prior_log_odds=float(logit(damaged.mean())))
    return f"on {len(damaged)} windows, {damaged.sum()} with damage"


if __name__ == "__main__":
    typer.run(train)
