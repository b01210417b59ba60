"""When each POI is lit well enough to plan on."""

import numpy as np

from gnc_planning.context import PlanningContext
from gnc_planning.outlook import Outlook

_DIM = 0.6
"""A POI is dim if its mean forecast over viewpoints never reaches this."""


class Light:
    """The outlook at evenly spaced samples from the mission's start, worked out as needed."""

    def __init__(self, context: PlanningContext, sample_s: float) -> None:
        self._context, self._sample_s, self._outlook = context, sample_s, Outlook(context)
        self._known = np.zeros((2, 0, len(context.scene.pois)))

    def lit(self, samples: np.ndarray, share: float) -> np.ndarray:
        """Return, by sample and POI, whether the light is at least this share of its best."""
        (best, mean), context = self._at(samples), self._context
        in_time = samples * self._sample_s <= context.ephemeris.duration_s
        good = (mean >= share * mean.max(axis=0)) & (best >= context.settings.min_nu)
        return good & in_time[:, None]

    def dim_suns(self, samples: np.ndarray) -> dict[int, np.ndarray]:
        """Return the best Sun of each dim POI, such as one that only earthshine reaches."""
        (best, mean), context = self._at(samples), self._context
        dim = (mean.max(axis=0) < _DIM) & (best.max(axis=0) >= context.settings.min_nu)
        suns = context.ephemeris.sun_target(samples * self._sample_s)[mean.argmax(axis=0)]
        return {i: suns[i] for i in np.flatnonzero(dim).tolist()}

    def _at(self, samples: np.ndarray) -> np.ndarray:
        new_s = np.arange(self._known.shape[1], samples[-1] + 1) * self._sample_s
        if new_s.size:
            self._known = np.hstack([self._known, self._outlook.at(new_s, self._sample_s)])
        return self._known[:, samples]
