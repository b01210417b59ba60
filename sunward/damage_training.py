"""Train the network that finds damage: python -m sunward.damage_training FILE."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as entropy

from inspection_metric.damage.features import FACTS, PLANES
from inspection_metric.damage.network import Network
from inspection_metric.fitting import DEVICE, export, minimise
from inspection_metric.learning import Progress
from inspection_metric.weights import save_weights
from sunward.cli import Scheduler, Workers
from sunward.training.damage_data import CODES, CROP_PX, render_crops
from sunward.training.pipeline import Columns, render_set, train_network

_BATCH = 24
_FOREIGN_WEIGHT = 8.0
"""Of a block that shows something in front of the model, as such blocks are rare."""


def train(
    out: Path,
    targets: int = 120,
    frames: int = 40,
    epochs: int = 11,
    seed: int = 100,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Render frames of made-up targets with damage, and fit the network."""
    target = partial(render_crops, frames=frames, seed=seed)
    render = partial(render_set, target, range(targets), scheduler, workers)
    train_network(render, partial(learn, epochs, seed), out)


def learn(epochs: int, seed: int, data: Columns, out: Path, progress: Progress) -> str:
    """Fit the network, and write it with the odds that it has come to expect taken out."""
    torch.manual_seed(seed)
    network, rng, count = Network(), np.random.default_rng(seed), len(data["planes"])
    rows = np.concatenate([rng.permutation(count) for _ in range(epochs)])
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = np.array_split(rows, max(len(rows) // _BATCH, 1))
    minimise(network, lambda batch: loss(network, data, batch, rng), batches, progress, rate=6e-3)

    on, weight = (data["table"][..., column].astype(float) for column in (-3, -1))
    foreign = data["foreign"].mean() + 1e-9
    with torch.no_grad():
        damage_bias, foreign_bias = network.biases()
        damage_bias[0] -= np.log((on * weight).sum() / ((1 - on) * weight).sum())
        foreign_bias[0] -= np.log(_FOREIGN_WEIGHT * foreign / (1 - foreign))
    shapes = {"planes": (PLANES, CROP_PX, CROP_PX), "places": (3, 2), "facts": (3, FACTS)}
    examples = {name: np.zeros((1, *shape), np.float32) for name, shape in shapes.items()}
    free = {"planes": [2, 3], "places": [1], "facts": [1], "logits": [1], "foreign": [1, 2]}
    save_weights(out, export(network, ["logits", "foreign"], free, **examples), "damage")
    return f"on {count} crops, with {np.count_nonzero(on * weight)} looks at damaged elements"


def loss(network: Network, data: Columns, batch: np.ndarray, rng: np.random.Generator) -> Tensor:
    """Return the cross-entropies of some crops, under one of a square's eight symmetries.

    A row of `table` is an element's place and facts, whether it is damaged, whether that is by a
    change of shape, and its weight.
    """
    planes, table, foreign = (
        torch.from_numpy(data[name][batch]).to(DEVICE) for name in ("planes", "table", "foreign")
    )
    places, facts, targets = table.float().split([2, FACTS, 3], dim=2)
    for step in range(rng.integers(8)):  # Flips and transposes by turns reach all eight.
        if step % 2:
            planes, foreign, places = planes.mT, foreign.mT, places.flip(2)
        else:
            planes, foreign = planes.flip(3), foreign.flip(2)
            places = places * places.new_tensor([-1, 1])
    planes = planes.contiguous(memory_format=torch.channels_last) / CODES
    logits, blocks = network(planes, places, facts)
    on, moved, weight = targets.unbind(2)
    damage = entropy(logits[..., 0], on, weight)
    shape = entropy(logits[..., 1], moved, weight * on)
    rare = blocks.new_tensor(_FOREIGN_WEIGHT)
    return damage + 0.3 * shape + 0.1 * entropy(blocks, foreign.float(), pos_weight=rare)


if __name__ == "__main__":
    typer.run(train)
