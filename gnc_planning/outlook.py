"""How well each POI could be inspected at each time, wherever the chaser is."""

from collections.abc import Callable

import numpy as np

from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.views import Views
from inspection_scene.scene import Scene

_VIEWPOINTS, _USUAL_RANGE = 8, 0.7
_WITHIN, _SAME_SUN_RAD = np.linspace(-0.4, 0.4, 5), np.radians(5)
_ROWS_PER_BATCH = 50_000


class Outlook:
    """Forecasts from a few allowed viewpoints of each POI, from head-on to the incidence limit."""

    def __init__(
        self, scene: Scene, ephemeris: Ephemeris, forecast: Callable[[Views], np.ndarray]
    ) -> None:
        self.scene, self.ephemeris, self.forecast = scene, ephemeris, forecast
        looks = []
        for i in range(len(scene.pois)):
            directions, range_m = scene.viewpoints(i)
            order = np.argsort(-directions @ scene.pois.normal_target[i])
            picks = order[:: max(1, len(order) // _VIEWPOINTS)]
            # A light that suffices only at the keep-out sphere must not pass for a good one.
            usual_m = _USUAL_RANGE * scene.max_range_m * (np.arange(len(picks)) % 4 > 0)
            looks.append((np.full(len(picks), i), range_m[picks].clip(usual_m), directions[picks]))
        self._poi_id, self._range_m, self._to_camera = map(np.concatenate, zip(*looks, strict=True))

    def at(self, t_s: np.ndarray, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the best and the mean forecast over the viewpoints, by time and POI.

        Some POIs are lit only for seconds, so each time has the best light of the step around it.
        """
        looks = len(self._poi_id)
        best, mean = np.zeros((2, len(t_s), len(self.scene.pois)))
        if not looks:
            return best, mean
        poi_id, starts, counts = np.unique(self._poi_id, return_index=True, return_counts=True)
        ephemeris, sun = self.ephemeris, self.ephemeris.sun_target(t_s)
        within_s = np.maximum(
            t_s[:, None] + min(step_s, _SAME_SUN_RAD / ephemeris.turn_radps) * _WITHIN, 0
        )
        lights = ephemeris.sun_fraction(within_s.ravel()).reshape(within_s.shape)
        suns = ephemeris.sun_target(within_s.ravel()).reshape(*within_s.shape, 3)
        batches = min(len(t_s), 1 + len(t_s) * looks // _ROWS_PER_BATCH)
        for batch in np.array_split(np.arange(len(t_s)), batches):
            look = np.tile(np.arange(looks), len(batch))
            views = self.scene.describe(
                batch.repeat(looks),
                self._poi_id[look],
                self._range_m[look],
                self._to_camera[look],
                sun,
                lights.max(axis=1),
            )
            k, moment, column = np.nonzero(np.repeat(lights[batch, :, None] > 0.5, len(poi_id), 2))
            clear = self.scene.clear(poi_id[column], suns[batch[k], moment])
            lit = np.zeros((len(batch), len(poi_id)), bool)
            lit[k[clear], column[clear]] = True
            views.unshadowed[:] = lit.repeat(counts, axis=1).ravel()
            nu = self.forecast(views).reshape(len(batch), looks)
            best[batch[:, None], poi_id] = np.maximum.reduceat(nu, starts, axis=1)
            mean[batch[:, None], poi_id] = np.add.reduceat(nu, starts, axis=1) / counts
        return best, mean
