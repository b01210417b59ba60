"""The network that reads a frame. Only this module of the search needs torch."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from inspection_metric.damage.features import FACTS, PLANES

_WIDTHS, _HEAD = (16, 24, 32, 32, 32), 48
"""Channels at each scale, from whole pixels to blocks of 16."""


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    """A small U-Net over the frame, and a head that reads it at each element."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(_WIDTHS))
        self.pixels = nn.Sequential(nn.Conv2d(PLANES, _WIDTHS[0], 1), nn.ReLU())
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, 4, 2), _convolution(coarse, coarse))
            for fine, coarse in pairs
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs[1:])
        self.up = nn.ModuleList(_convolution(fine, fine) for fine, _ in pairs[1:])
        self.foreign = nn.Conv2d(_WIDTHS[1], 1, 1)
        self.head = nn.Sequential(
            *(nn.Linear(_WIDTHS[0] + _WIDTHS[1] + FACTS, _HEAD), nn.ReLU()),
            *(nn.Linear(_HEAD, _HEAD), nn.ReLU(), nn.Linear(_HEAD, 2)),
        )
        with torch.no_grad():  # Both are rare.
            damage, foreign = self.biases()
            damage[0], foreign[0] = -2.5, -3.0

    def biases(self) -> tuple[Tensor, Tensor]:
        """Return the last layers' biases, whose first entries are of damage and of an object."""
        return self.get_parameter("head.4.bias"), self.get_parameter("foreign.bias")

    def forward(self, planes: Tensor, places: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Return two log odds for each element, and one for each block of 2x2 pixels.

        An element's are that it is damaged, and that any damage is a change of shape. A block's is
        that it shows something in front of the model. Places run from -1 to 1 across the frame,
        whose sides are multiples of 16.
        """
        scales = [self.pixels(planes)]
        for down in self.down:
            scales.append(down(scales[-1]))
        x = scales[-1]
        for k in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[k](x), scale_factor=2.0)
            x = scales[k + 1] + self.up[k](scales[k + 1] + coarse)
        read = [
            functional.grid_sample(a, places[:, None], align_corners=False)[:, :, 0].transpose(1, 2)
            for a in (scales[0], x)
        ]
        return self.head(torch.cat([*read, facts], dim=2)), self.foreign(x)[:, 0]
