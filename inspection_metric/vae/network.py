"""The classifier VAE of Eq. 14 and 15, in torch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from inspection_metric.fitting import mlp

LATENTS = 32
LABEL_SMOOTHING = 0.1
_FEATURES = 64 * 4 * 4


class ClassifierVae(nn.Module):
    """The classifier and the encoder share convolutions. Patches are uint8 (N, 64, 64, 3)."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.features = nn.Sequential(
            *_convolution(3, 24, size=4, stride=4),
            *_convolution(24, 48, size=3, stride=2),
            *_convolution(48, 48, size=3, stride=1),
            *_convolution(48, 64, size=3, stride=2),
            nn.Flatten(),
        )
        self.classifier = mlp(_FEATURES, 192, 96, classes)
        self.mean = nn.Linear(_FEATURES + classes, LATENTS)
        self.log_variance = mlp(_FEATURES + classes, 64, LATENTS)
        self.decoder = nn.Sequential(mlp(LATENTS + classes, 192, 8 * 8 * 16), nn.ReLU())
        self.painter = nn.Linear(16, 8 * 8 * 3)
        """Turns each cell of the decoder's 8x8 grid into 8x8 pixels."""

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Return the likeliest class, and the latent variances given that class."""
        features = self.features((patches.float() / 255).permute(0, 3, 1, 2))
        class_id = self.classifier(features).argmax(dim=1)
        return class_id, self._log_variance(self._given(features, class_id)).exp()

    def loss(self, patches: Tensor, label: Tensor, beta: float, class_weight: float) -> Tensor:
        """Return the mean of |x - x_hat|^2 + beta KL + class_weight CE."""
        x = patches.float().div_(255)
        features = self.features(x.permute(0, 3, 1, 2))
        given = self._given(features, label)
        mean, log_variance = self.mean(given), self._log_variance(given)
        z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        cells = self.decoder(self._given(z, label)).view(-1, 64, 16)
        tiles = x.view(-1, 8, 8, 8, 24).transpose(2, 3).reshape(-1, 64, 192)
        reconstruction = functional.mse_loss(self.painter(cells).sigmoid(), tiles, reduction="sum")
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
        entropy = functional.cross_entropy(
            self.classifier(features), label, reduction="sum", label_smoothing=LABEL_SMOOTHING
        )
        return (reconstruction + beta * divergence + class_weight * entropy) / len(x)

    def _given(self, values: Tensor, class_id: Tensor) -> Tensor:
        one_hot = class_id[:, None] == torch.arange(self.classes, device=class_id.device)
        return torch.cat([values, one_hot.float()], dim=1)

    def _log_variance(self, given: Tensor) -> Tensor:
        """Starts small, so that every latent comes into use, and never passes the prior's."""
        return -functional.softplus(self.log_variance(given) + 4)


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size % 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
