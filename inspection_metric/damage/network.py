"""The network that weighs a window. Only this module of the search needs torch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from inspection_metric.damage.features import CHANNELS, SIDE

_FINE, _COARSE = 32, 48
_DILATIONS = (1, 2, 1)


def _convolution(inputs: int, outputs: int, stride: int = 1, step: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=step, dilation=step, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Network(nn.Module):
    """Convolutions that are told the window's mean too, as a bad fit all over is not damage."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            *_convolution(CHANNELS, _FINE), nn.ReLU(), nn.Conv2d(_FINE, _FINE, 1), nn.ReLU()
        )
        self.halve = _convolution(_FINE, _COARSE, stride=2)
        self.near = nn.ModuleList(_convolution(_COARSE, _COARSE, step=step) for step in _DILATIONS)
        self.whole = nn.ModuleList(nn.Conv2d(_COARSE, _COARSE, 1) for _ in _DILATIONS)
        self.mix = nn.ModuleList(nn.Conv2d(_COARSE, _COARSE, 1) for _ in _DILATIONS)
        self.last, self.detail = nn.Conv2d(_COARSE, 2, 1), nn.Conv2d(_FINE, 1, 1)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log odds that the POI is damaged, and those that each cell shows damage."""
        fine = self.fine(windows.permute(0, 3, 1, 2))
        x = self.halve(fine)
        for near, whole, mix in zip(self.near, self.whole, self.mix, strict=True):
            active = x.relu()
            x = x + mix((near(active) + whole(active.mean(dim=(2, 3), keepdim=True))).relu())
        evidence, cells = self.last(x.relu()).float().split(1, dim=1)
        cells = functional.interpolate(cells, (SIDE, SIDE), mode="bilinear", align_corners=True)
        return evidence.flatten(1).logsumexp(dim=1) - 5, (cells + self.detail(fine))[:, 0] - 3

    def loss(self, examples: Tensor, damaged: Tensor) -> Tensor:
        """Return the cross-entropies. An example's last channel is where the damage shows."""
        with torch.autocast(examples.device.type, torch.bfloat16):
            logit, cells = self(examples[..., :-1].bfloat16())
        entropy = functional.binary_cross_entropy_with_logits
        return entropy(logit, damaged.float()) + 10 * entropy(cells, examples[..., -1].float())
