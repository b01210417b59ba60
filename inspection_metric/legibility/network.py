"""The network and its loss. Only this module of the metric needs torch."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from inspection_metric.fitting import mlp
from inspection_metric.legibility.features import POINT_FEATURES, VIEW_FEATURES
from inspection_metric.legibility.tiles import TILE_FEATURES

CAMERA_FEATURES = 3
"""Blur, shot noise and read noise, which the frame's branch is also taught to estimate."""
_CONTEXT, _WIDTH = 12, 48
_BARS, _ALONG = 3, 5
_mlp = partial(mlp, activation=nn.SiLU)


class Network(nn.Module):
    """Reads the camera from the tiles, then each point of the mark, then its weakest bar."""

    def __init__(self) -> None:
        super().__init__()
        self.tile = _mlp(TILE_FEATURES, 64, 64, 32 + 4)
        self.frame = _mlp(32, 64, _CONTEXT)
        self.shared = _mlp(_CONTEXT + VIEW_FEATURES, 64, _WIDTH)
        self.point = nn.Linear(POINT_FEATURES, _WIDTH)
        self.strength = _mlp(_WIDTH, 24, 2)
        self.head = _mlp(_CONTEXT + VIEW_FEATURES + 6, 64, 64, 2)

    def context(self, tiles: Tensor) -> Tensor:
        """Pool the tiles under four sets of learned weights."""
        read = self.tile(tiles)
        pooled = read[..., 32:].softmax(dim=1).repeat_interleave(8, dim=2) * read[..., :32]
        return self.frame(pooled.sum(dim=1))

    def verdict(self, context: Tensor, points: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logit, and an estimate of log(1 + CNR)."""
        known = torch.cat([context, view], dim=1)
        # Features go first and POIs last, so that each operation runs along long rows.
        columns = points.flatten(1).T.reshape(_BARS * _ALONG, POINT_FEATURES, -1)
        hidden = functional.silu(
            self.point.weight @ columns + (self.shared(known) + self.point.bias).T
        )
        first_weight, first_bias, last_weight, last_bias = self.strength.parameters()
        hidden = functional.silu(first_weight @ hidden + first_bias[:, None])
        strength = (last_weight @ hidden + last_bias[:, None]).clamp(max=8).exp() * columns[:, -1:]
        bars = strength.view(_BARS, _ALONG, 2, -1).mean(dim=1).log1p()
        summary = torch.cat([bars.amin(dim=0), bars.mean(dim=0), bars[1]])
        logit, correction = self.head(torch.cat([known, summary.T], dim=1)).unbind(dim=1)
        estimate = summary[0]
        return logit + 4 * (estimate - 1.8), estimate + correction

    def forward(self, tiles: Tensor, points: Tensor, view: Tensor) -> Tensor:
        """Return the logit of the probability that the judge passes each POI.

        The tiles have a row for each POI, or one for all.
        """
        return self.verdict(self.context(tiles).expand(view.size(0), -1), points, view)[0]

    def loss(self, data: dict[str, Tensor], frames: Tensor) -> Tensor:
        """Return the loss on some frames. Their POIs are padded with some that have no `weight`.

        It is the cross-entropy of the verdict, which calibrates the probability, with smaller
        terms for the judge's ratio and for the true camera.
        """
        row, column = data["weight"][frames].nonzero(as_tuple=True)
        points, view, legible, cnr = (
            data[name][frames[row], column].float() for name in ("points", "view", "legible", "cnr")
        )
        context = self.context(data["tiles"][frames])
        logit, estimate = self.verdict(context[row], points, view)
        camera = context[:, :CAMERA_FEATURES], data["camera"][frames]
        loss = functional.binary_cross_entropy_with_logits(logit, legible)
        loss = loss + 0.5 * functional.smooth_l1_loss(estimate, cnr.log1p(), beta=0.2)
        return loss + 0.3 * functional.smooth_l1_loss(*camera, beta=0.1)
