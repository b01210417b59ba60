"""The loop that fits every network."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")


def test_a_network_learns_the_brightness_of_patches_from_its_rows_alone():
    from inspection_metric.fitting import fit

    torch.manual_seed(0)
    patches = np.random.default_rng(0).normal(size=(128, 2, 2, 1)).astype(np.float32)
    targets = patches.mean(axis=(1, 2))
    targets[64:] = np.nan
    network, shares = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 1)), []

    def loss(x, y):
        return torch.nn.functional.mse_loss(network(x), y)

    fit(network, loss, patches, targets, np.tile(np.arange(64), 1000), shares.append)
    np.testing.assert_allclose(network[1].weight.detach(), 0.25, atol=0.02)
    assert shares == sorted(shares) and shares[-1] > 0.99
