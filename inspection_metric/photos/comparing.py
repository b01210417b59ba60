"""What a tile of a picture should show, how far that can be trusted, and what it teaches."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import median

from inspection_metric.damage.features import Expectation
from inspection_metric.photos.appearance import Appearance
from inspection_metric.photos.shading import Response
from inspection_metric.photos.tile import Tile

_AS_SPREAD = {1: 1.2, 3: 3.2}
"""The network reads the spread among a pixel's rays, and is given this many times the error as
that, by the number of channels. Hues have errors of their own, such as those of compression."""
_EDGE_PX, _THIN_VARIANCE, _THIN_WEIGHT, _MEAN_SHARE = 0.25, 0.004, 0.05, 0.12
"""An edge may be off by the first. Little weight behind an appearance adds the second over it. The
last is the share of its variance that is left in the mean over a feature."""
_FEATURE_SIGMA_PX, _EDGE_SLOPE = 1.4, 0.08
_STEADY, _DIM_FLOORS, _IN_SHADE, _RATIOS = 0.15, 10.0, 0.05, (0.02, 40.0)


@dataclass(frozen=True, eq=False)
class Expected:
    """The fitted model on a tile, times the appearance of any baseline."""

    tile: Tile
    expectation: Expectation
    modelled: np.ndarray
    """The light of the target's pixels without that appearance."""
    doubt: np.ndarray
    """The relative variance of the appearance in those pixels."""

    @classmethod
    def of(
        cls,
        tile: Tile,
        response: Response,
        exposure: np.ndarray,
        blur_px: float,
        baseline: Appearance | None,
    ) -> "Expected":
        """An appearance was learned through a lens, so it comes after the blur."""
        expectation = tile.expectation(response, exposure, blur_px)
        soft, modelled = expectation.soft, expectation.soft[:3, tile.on]
        if not baseline:
            return cls(tile, expectation, modelled, np.zeros(modelled.shape[1], np.float32))
        ratio, variance, weight = tile.appearance(baseline)
        soft[:3, tile.on] *= ratio
        soft[3:, tile.on] *= ratio.mean(axis=0) ** np.array([[2], [1], [2]])
        doubt = _MEAN_SHARE * variance / ratio.mean(axis=0) ** 2
        doubt += _THIN_VARIANCE / (weight + _THIN_WEIGHT)
        return cls(tile, expectation, modelled, doubt)

    @property
    def light(self) -> np.ndarray:
        """The three planes, clipped as the picture is."""
        return self.expectation.soft[:3].clip(max=1)

    def teach(self, appearance: Appearance) -> None:
        """Add what the tile shows to an appearance. Bright and steady pixels count most."""
        tile, floor, layers = self.tile, self._floor, self.tile.prediction.layers
        seen, grey, soft = tile.seen[:, tile.on], self.modelled.mean(axis=0), self.expectation.soft
        steady = 1 / (1 + soft[3, tile.on] / (_STEADY * soft[1, tile.on] + floor) ** 2)
        weight = steady * (grey / (grey + _DIM_FLOORS * floor)) ** 2 * (seen.max(axis=0) < 1)
        weight *= np.where(layers.sunlight[1, tile.on] > 0, 1, _IN_SHADE) * tile.whole
        ratio = ((seen + floor / _DIM_FLOORS) / (self.modelled + floor / _DIM_FLOORS)).clip(
            *_RATIOS
        )
        appearance.learn(tile.r_target_m, tile.side, ratio, weight)

    def widened(self) -> tuple[Expectation, np.ndarray, np.ndarray]:
        """Return the expectation with its errors as spread, those as shares, and the misfit.

        Both shares are of the light over a feature. How well each material fits, in sunlight and
        in shade, is measured in this picture. That only widens the errors, so no large piece of
        damage is explained away.
        """
        tile, grey = self.tile, self.light.mean(axis=0)
        soft_seen, soft_grey = (
            cv2.GaussianBlur(a, (0, 0), _FEATURE_SIGMA_PX) + self._floor
            for a in (tile.seen.mean(axis=0), grey)
        )
        misfit = abs(np.log(soft_seen / soft_grey))
        lit = tile.prediction.layers.sunlight[1, tile.on] > 0
        groups, group = np.unique(2 * tile.shading.material + lit, return_inverse=True)
        usual = 1.48 * median(misfit[tile.on], group, np.arange(len(groups)))[group]
        share, soft = tile.spread(np.sqrt(self.doubt + usual**2))[0], self.expectation.soft.copy()
        slopes = _slopes(grey)
        soft[3] += _AS_SPREAD[len(tile.seen)] ** 2 * ((share * grey) ** 2 + _EDGE_PX**2 * slopes)
        if len(tile.seen) == 3:  # At an edge that both have, hues are unsure, and are not judged.
            seen = tile.seen.mean(axis=0)
            ours, theirs = (
                cv2.dilate(np.sqrt(squared) / level, np.ones((3, 3)))
                for squared, level in ((slopes, soft_grey), (_slopes(seen), soft_seen))
            )
            edge = (np.minimum(ours, theirs) / _EDGE_SLOPE - 1).clip(0, 1) * tile.covered
            hues = (tile.seen + self._floor) / (seen + self._floor)
            soft[:3] += edge * (hues * soft[:3].mean(axis=0) - soft[:3])
        return Expectation(soft, self.expectation.backdrop, self.expectation.layers), share, misfit

    @property
    def _floor(self) -> float:
        return float(0.002 + 0.02 * self.modelled.mean())


def _slopes(grey: np.ndarray) -> np.ndarray:
    """Return the squared gradient."""
    down, across = (cv2.Sobel(grey, -1, *axis, scale=1 / 8) for axis in ((0, 1), (1, 0)))
    return down**2 + across**2
