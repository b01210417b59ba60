"""When each POI is lit well enough to plan on."""

import numpy as np

from gnc_planning.context import PlanningContext

_DIM = 0.6  # A POI is dim if its mean forecast over viewpoints never reaches this.
_LEAST_MEAN = 0.75  # Of `min_nu`: any other POI needs a light that suits most of its viewpoints.


class Light:
    """The outlook at evenly spaced samples from the mission's start, worked out as needed.

    Those before the planner took over are dark.
    """

    def __init__(self, context: PlanningContext, sample_s: float) -> None:
        self._context, self._sample_s = context, sample_s
        self._known = np.zeros((2, int(context.from_s / sample_s), len(context.scene.pois)))

    def lit(self, samples: np.ndarray, share: float) -> np.ndarray:
        """Return, by sample and POI, whether the light is at least this share of its best."""
        (best, mean), context = self._at(samples), self._context
        in_time = samples * self._sample_s <= context.ephemeris.duration_s
        least = np.where(self._dim(best, mean), 0, _LEAST_MEAN * context.settings.min_nu)
        good = mean >= np.maximum(share * mean.max(axis=0), least)
        return good & (best >= context.settings.min_nu) & in_time[:, None]

    def dim_suns(self, samples: np.ndarray) -> dict[int, np.ndarray]:
        """Return the best Sun of each dim POI, such as one that only earthshine reaches."""
        best, mean = self._at(samples)
        suns = self._context.ephemeris.sun_target(samples * self._sample_s)[mean.argmax(axis=0)]
        return {i: suns[i] for i in np.flatnonzero(self._dim(best, mean)).tolist()}

    def _dim(self, best: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (mean.max(axis=0) < _DIM) & (best.max(axis=0) >= self._context.settings.min_nu)

    def _at(self, samples: np.ndarray) -> np.ndarray:
        new_s = np.arange(self._known.shape[1], samples[-1] + 1) * self._sample_s
        if new_s.size:
            self._known = np.hstack([self._known, self._context.outlook.at(new_s, self._sample_s)])
        return self._known[:, samples]
