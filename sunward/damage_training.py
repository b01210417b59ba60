"""Train the network that finds damage: python -m sunward.damage_training FILE."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from scipy.special import logit

from inspection_metric.damage.network import Network
from inspection_metric.fitting import export, fit
from inspection_metric.weights import save_weights
from sunward.cli import Scheduler, Workers
from sunward.cluster.workers import in_order
from sunward.console import OUT, progress_bar
from sunward.training.damage_data import render_windows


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
    render = partial(render_windows, frames=frames, seed=seed)
    with progress_bar(True) as bar:
        parts = in_order(render, range(targets), scheduler, workers)
        rendered = bar.track(parts, targets, description="Rendering")
        examples, damaged = map(np.concatenate, zip(*rendered, strict=True))
        task = bar.add_task("Learning", total=1)
        learn(examples, damaged, epochs, seed, out, lambda done: bar.update(task, completed=done))
    OUT.print(f"Trained on {len(damaged)} windows, {damaged.sum()} with damage; wrote {out}")


def learn(
    examples: np.ndarray,
    damaged: np.ndarray,
    epochs: int,
    seed: int,
    out: Path,
    progress: Callable[[float], None],
) -> None:
    """Fit the network, and write it with the share of damage that it has come to expect."""
    torch.manual_seed(seed)
    network, rng = Network(), np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(len(damaged)) for _ in range(epochs)])
    fit(network, network.loss, examples, damaged, rows, progress)
    graph = export(network, ["logit", "cells"], windows=examples[:2, ..., :-1].astype(np.float32))
    save_weights(out, graph, "damage", prior_log_odds=float(logit(damaged.mean())))


if __name__ == "__main__":
    typer.run(train)
