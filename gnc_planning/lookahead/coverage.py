"""Which POIs a position sees and which a time lights, as sets of bits that are quick to combine."""

import numpy as np

from gnc_core.compiled import compiled
from gnc_core.rotations import unit
from gnc_planning.context import PlanningContext
from inspection_scene.directions import CELLS, cell_of

SHELLS = 12
_GRID = 8  # Steps of slant, and of range, at which a POI's forecast is taken.
_GOOD = 0.7  # A view is counted on if its forecast is this share of the best.
_SIDE_LIGHT = 0.8  # The tangent of a good light's angle from the normal, clear of any glint.
_FAILED_COS = np.cos(np.radians(8))


def pack(flags: np.ndarray) -> np.ndarray:
    """Return booleans along the last axis as 64-bit words."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)]
    return np.packbits(np.pad(flags, padding), axis=-1, bitorder="little").view(np.uint64)


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    """Undo `pack`."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(bool)


@compiled(inline="always")
def place_of(x: float, y: float, z: float, shells_per_log: float) -> int:
    """Return the row of `Coverage.seen` for a target-frame position in keep-out radii."""
    shell = int(0.5 * np.log(x * x + y * y + z * z + 1e-12) * shells_per_log)
    return cell_of(x, y, z) * (SHELLS + 1) + min(max(shell, 0), SHELLS)


class Coverage:
    """The POIs that the metric would pass from each place around the target, given good light."""

    def __init__(self, context: PlanningContext, suns: dict[int, np.ndarray]) -> None:
        """suns has the best real Sun of each POI that a good light never reaches."""
        scene, self._scene = context.scene, context.scene
        farthest = (scene.max_range_m + scene.model.radius_m) / scene.keep_out_radius_m
        self.shells_per_log = SHELLS / np.log(farthest)
        radii_m = scene.keep_out_radius_m * np.exp(
            (np.arange(SHELLS + 1) + 0.5) / self.shells_per_log
        )
        self._places_m = (CELLS[:, None] * radii_m[:, None]).reshape(-1, 3)
        passable = [_passable(context, i, suns.get(i)) for i in range(len(scene.pois))]
        by_direction, by_range = map(np.array, zip(*passable, strict=True))
        self.seen = _seen_from(
            self._places_m,
            scene.pois.r_target_m,
            scene.pois.normal_target,
            by_direction,
            by_range,
            scene.max_range_m,
            scene.min_cos_view,
        )
        self._forgotten = np.zeros(len(scene.pois), int)

    def forget(self, poi_id: int, failed_views: np.ndarray) -> None:
        """Stop counting on a POI from near the directions in which it has disappointed."""
        new, self._forgotten[poi_id] = failed_views[self._forgotten[poi_id] :], len(failed_views)
        if len(new):
            word, bit = self.seen[:, poi_id // 64], np.uint64(1 << poi_id % 64)
            rows = np.flatnonzero(word & bit)
            to_camera = unit(self._places_m[rows] - self._scene.pois.r_target_m[poi_id])
            word[rows[np.any(to_camera @ new.T > _FAILED_COS, axis=1)]] &= ~bit


def _passable(
    context: PlanningContext, poi_id: int, real_sun: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return where a POI's forecast is good: by direction, and by slant and range.

    The light is from the side, unless a Sun is given. A direction is compared with the best one at
    the same slant, which stands for that slant.
    """
    scene, normal = context.scene, context.scene.pois.normal_target[poi_id]
    by_direction, by_range = scene.clear_table[poi_id].copy(), np.ones((_GRID, _GRID))
    cells = np.flatnonzero(by_direction & (CELLS @ normal >= scene.min_cos_view))
    if not cells.size:
        return by_direction, by_range > 0

    def forecast(to_camera: np.ndarray, range_m: np.ndarray) -> np.ndarray:
        count, ids = len(range_m), np.full(len(range_m), poi_id)
        side = unit(normal + _SIDE_LIGHT * unit(np.cross(normal, to_camera) + 1e-9))
        sun = side if real_sun is None else np.tile(real_sun, (count, 1))
        views = scene.describe(np.arange(count), ids, range_m, to_camera, sun, np.ones(count))
        views.unshadowed[:] |= real_sun is None
        return context.forecast(views)

    share = (CELLS[cells] @ normal - scene.min_cos_view) / (1 - scene.min_cos_view)
    slant = np.minimum(share * _GRID, _GRID - 1).astype(int)
    nu = forecast(CELLS[cells], np.full(len(cells), scene.keep_out_radius_m))
    order = np.lexsort((np.abs(share * _GRID % 1 - 0.5), -nu.round(1)))
    slants, first = np.unique(slant[order], return_index=True)
    best = order[first]
    by_direction[cells] = nu >= _GOOD * nu[best][slants.searchsorted(slant)]
    ranges_m = np.tile(scene.max_range_m * (np.arange(_GRID) + 0.5) / _GRID, len(best))
    by_range[slants] = forecast(CELLS[cells[best]].repeat(_GRID, 0), ranges_m).reshape(-1, _GRID)
    return by_direction, by_range > _GOOD * nu.max()


@compiled()
def _seen_from(
    places_m: np.ndarray,
    r_poi_m: np.ndarray,
    normal: np.ndarray,
    clear: np.ndarray,
    passable: np.ndarray,
    max_range_m: float,
    min_cos: float,
) -> np.ndarray:
    seen = np.zeros((len(places_m), (len(r_poi_m) + 63) // 64), np.uint64)
    for j in range(len(r_poi_m)):
        for row in range(len(places_m)):
            x, y = places_m[row, 0] - r_poi_m[j, 0], places_m[row, 1] - r_poi_m[j, 1]
            z = places_m[row, 2] - r_poi_m[j, 2]
            height_m = x * normal[j, 0] + y * normal[j, 1] + z * normal[j, 2]
            range_m = np.sqrt(x * x + y * y + z * z)
            if height_m <= min_cos * range_m or range_m >= max_range_m:
                continue
            slant = min(int((height_m / range_m - min_cos) / (1 - min_cos) * _GRID), _GRID - 1)
            far = int(range_m / max_range_m * _GRID)
            if clear[j, cell_of(x, y, z)] and passable[j, slant, far]:
                seen[row, j // 64] |= np.uint64(1) << np.uint64(j % 64)
    return seen
