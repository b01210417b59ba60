"""Which POIs a position sees and which a time lights, as sets of bits that are quick to combine."""

from functools import partial

import numpy as np

from gnc_core.parallel import in_threads
from gnc_core.rotations import unit
from gnc_core.storage.compiled import compiled
from gnc_planning.context import PlanningContext
from inspection_scene.directions import CELLS, cell_of
from inspection_scene.rays import tangent_frames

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
        own = len(scene.pois) - context.patches
        clear, passable = scene.clear_table.copy(), np.empty((len(scene.pois), _GRID, _GRID), bool)
        for i in range(own):
            clear[i], passable[i] = _passable(context, i, suns.get(i))
        if context.patches:
            passable[own:] = _patch_passable(context, own)
        tables = scene.pois.r_target_m, scene.pois.normal_target, clear, passable
        word = partial(_seen_from, self._places_m, scene.max_range_m, scene.min_cos_view)
        words = in_threads(word, *(np.split(a, range(64, len(a), 64)) for a in tables))
        self.seen = np.column_stack(words)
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
    forecast = partial(_forecast, context, poi_id, real_sun)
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


def _patch_passable(context: PlanningContext, poi_id: int) -> np.ndarray:
    """Return where the forecast of any patch is good, by slant and range."""
    scene, steps = context.scene, (np.arange(_GRID) + 0.5) / _GRID
    cos = scene.min_cos_view + (1 - scene.min_cos_view) * steps
    axes = tangent_frames(scene.pois.normal_target[[poi_id]])[0]
    to_camera = np.c_[np.sqrt(1 - cos**2), cos] @ axes[1:]
    ranges_m = np.tile(scene.max_range_m * steps, _GRID)
    nu = _forecast(context, poi_id, None, to_camera.repeat(_GRID, 0), ranges_m)
    best = _forecast(context, poi_id, None, axes[2:], np.array([scene.keep_out_radius_m]))
    return nu.reshape(_GRID, _GRID) > _GOOD * best


def _forecast(
    context: PlanningContext,
    poi_id: int,
    real_sun: np.ndarray | None,
    to_camera: np.ndarray,
    range_m: np.ndarray,
) -> np.ndarray:
    scene, count, normal = context.scene, len(range_m), context.scene.pois.normal_target[poi_id]
    side = unit(normal + _SIDE_LIGHT * unit(np.cross(normal, to_camera) + 1e-9))
    sun = side if real_sun is None else np.tile(real_sun, (count, 1))
    ids = np.full(count, poi_id)
    views = scene.describe(np.arange(count), ids, range_m, to_camera, sun, np.ones(count))
    views.unshadowed[:] |= real_sun is None
    return context.forecast(views)


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _seen_from(
    places_m: np.ndarray,
    max_range_m: float,
    min_cos: float,
    r_poi_m: np.ndarray,
    normal: np.ndarray,
    clear: np.ndarray,
    passable: np.ndarray,
) -> np.ndarray:
    """Return one word for each place, of up to 64 POIs."""
    seen = np.zeros(len(places_m), np.uint64)
    for j in range(len(r_poi_m)):
        for row in range(len(places_m)):
            x, y = places_m[row, 0] - r_poi_m[j, 0], places_m[row, 1] - r_poi_m[j, 1]
            z = places_m[row, 2] - r_poi_m[j, 2]
            height_m = x * normal[j, 0] + y * normal[j, 1] + z * normal[j, 2]
            if height_m <= 0:
                continue
            range_m = np.sqrt(x * x + y * y + z * z)
            if height_m <= min_cos * range_m or range_m >= max_range_m:
                continue
            slant = min(int((height_m / range_m - min_cos) / (1 - min_cos) * _GRID), _GRID - 1)
            far = min(int(range_m / max_range_m * _GRID), _GRID - 1)
            if passable[j, slant, far] and clear[j, cell_of(x, y, z)]:
                seen[row] |= np.uint64(1) << np.uint64(j)
    return seen
