"""How a real surface's light departs from its model's render.

    light = vignette * sum over k of finish[material, channel, k] * exposure_k * basis_k

The bases are the model's own sunlight, a matte finish, three widths of gloss, bounced sunlight and
light from all around. All but the last have the Sun's exposure. That one has its own on each side
of a cube, as it stands for the Earth or for a room.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.optimize import nnls

from gnc_core.rotations import unit
from inspection_metric.damage.expected import Prediction
from inspection_metric.photos.photo import GREY

_GLOSS = np.array([0.07, 0.2, 0.5], np.float32)[:, None] ** 2
"""The squared widths of GGX lobes."""
AS_MODELLED = np.array([1, 0, 0, 0, 0, 1, 1], np.float32)
BASES, DIRECT = len(AS_MODELLED), slice(0, 5)
_MISFIT, _ROUNDS = 0.15, 5


@dataclass(frozen=True, eq=False)
class Shading:
    """The bases in N pixels of the target. N is the last axis."""

    bases: np.ndarray
    """Of shape (BASES, channels, N)."""
    sides: np.ndarray
    """How much each faces each side of a cube, shape (6, N)."""
    material: np.ndarray
    off_axis: np.ndarray
    """The squared distance from the middle of the picture, where 1 is a corner's."""

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        on: np.ndarray,
        rays: np.ndarray,
        sun: np.ndarray,
        off_axis: np.ndarray,
        channels: int,
    ) -> "Shading":
        """Return them where a mask is set, given the rays through those pixels."""
        layers, sun = prediction.layers, sun.astype(np.float32)
        sunlight, color, whole = (
            a[:, on] for a in (layers.sunlight, layers.color, prediction.target)
        )
        lit = sunlight.mean(axis=0) ** 2 / (layers.sunlight_squared[on] + 1e-12)
        normal = unit(layers.normal[:, on].T + np.float32(1e-9))
        cos_half, cos_view = (np.sum(normal * v, axis=1) for v in (unit(sun - rays), -rays))
        gloss = _GLOSS / (1 + (_GLOSS - 1) * cos_half**2) ** 2 * 0.01 * lit / cos_view.clip(0.2)
        bases = np.empty((BASES, 3, len(lit)), np.float32)
        bases[0], bases[2:5], bases[5], bases[6] = sunlight, gloss[:, None], whole - sunlight, color
        bases[1] = color * lit / layers.cover[on] * (normal @ sun).clip(0)
        bases = bases if channels == 3 else (GREY @ bases)[:, None]
        return cls(bases, sides_of(normal), layers.material[on].round().astype(int), off_axis)

    def __getitem__(self, pixels: np.ndarray) -> "Shading":
        return Shading(*(getattr(self, field.name)[..., pixels] for field in fields(self)))

    def exposed(self, exposure: np.ndarray) -> np.ndarray:
        """Return the bases under the Sun's exposure and the six sides'."""
        bases = self.bases * np.float32(exposure[0])
        bases[-1] = self.bases[-1] * (exposure[1:] @ self.sides)
        return bases


@dataclass(frozen=True, eq=False)
class Response:
    """What all pictures of a survey share."""

    tone: str
    vignetting: float
    """The natural log of how much darker a corner is."""
    finish: np.ndarray
    """Of shape (materials + 1, channels, BASES). Row 0 serves where the material is unknown."""

    @property
    def channels(self) -> int:
        """Three, or one for grey."""
        return self.finish.shape[1]

    def terms(self, shading: Shading, bases: np.ndarray) -> np.ndarray:
        """Return the light from each of some bases of a shading."""
        vignette = np.exp(-self.vignetting * shading.off_axis, dtype=np.float32)
        return self.finish.T[:, :, shading.material] * bases * vignette


def sides_of(normal: np.ndarray) -> np.ndarray:
    """Return how much each of N normals faces each side of a cube, shape (6, N)."""
    return np.r_[normal.T, -normal.T].clip(0) ** 2


def fit_exposure(
    seen: np.ndarray, shading: Shading, response: Response, gain: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the Sun's exposure and the six sides', for pixels that a gain multiplies too."""
    terms = (gain * response.terms(shading, shading.bases)).mean(axis=1)
    columns, grey = np.r_[[terms[:-1].sum(axis=0)], terms[-1] * shading.sides], seen.mean(axis=0)
    fitted = np.full_like(grey, grey.mean())
    for _ in range(_ROUNDS):
        weighed = columns * weights(grey, fitted)
        gram = weighed @ columns.T
        alike = 1e-3 * np.trace(gram[1:, 1:]) * np.pad(np.eye(6) - 1 / 6, (1, 0))
        fitted = (exposure := solve(gram + alike, weighed @ grey)) @ columns
    return exposure


def weights(seen: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Return those of least squares on the share that is misfit, with outliers nearly left out.

    A clipped pixel says only that its light is 1 or more.
    """
    level = (seen + fitted) / 2 + 0.15 * seen.mean() + 1e-4
    return (np.minimum(seen, fitted) < 1) / (level**2 + ((seen - fitted) / _MISFIT) ** 2)


def solve(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Return the solution of normal equations that has no negative entry."""
    ridge = 1e-6 * np.trace(gram) + 1e-12
    root = np.linalg.cholesky(gram.astype(float) + ridge * np.eye(len(gram)))
    return nnls(root.T, np.linalg.solve(root, moments), maxiter=200)[0]
