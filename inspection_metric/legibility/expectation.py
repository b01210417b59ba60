"""What the nominal model says of a view before it is taken, and the forecast from that."""

import numpy as np
from scipy.ndimage import gaussian_filter

from gnc_core.storage.compiled import compiled
from gnc_core.views import Views
from inspection_scene.directions import CELLS, cell_of
from inspection_scene.rays import cone_directions, tangent_frames
from inspection_scene.scene import Scene
from inspection_scene.surface.finish import finish_at
from inspection_scene.surface.mark import POINTS

_EARTH_ALBEDO = 0.3
_BOUNCED = 0.004
"""Light from other parts that the rays miss, as a share of sunlight."""
_SUNS = cone_directions(128, np.pi)
_NEAREST_SUN = np.argmax(CELLS @ _SUNS.T, axis=1)
_AROUND = cone_directions(32, np.pi / 2)
_GLOSS = 0.04
_LEVEL_EDGES = 2.0 ** np.arange(-11, 1.5, 0.5)
_BAR_EDGES_PX = np.array([0.9, 1.0, 1.05, 1.1, 1.2, 1.4, 1.7, 2, 3, 5, 8, 13, 21, 34, 55])
_SHAPE = (2, len(_LEVEL_EDGES) + 1, len(_BAR_EDGES_PX) + 1, POINTS + 1)


class Expectation:
    """The finish at each POI, and the light that it gets from the Earth and from other parts."""

    def __init__(self, scene: Scene) -> None:
        self.color, self.roughness, self.metallic = poi_finishes(scene)
        self._width_px_m = scene.feature_size_m * scene.camera.pinhole.focal_px
        share = float(np.linalg.norm(scene.earth_target))
        self._nadir = scene.earth_target / share if share else np.array([0.0, 0.0, 1.0])
        cos_rim, count = np.sqrt(1 - share), len(scene.pois)
        rays = cone_directions(32, np.arccos(cos_rim)) @ tangent_frames(self._nadir[None])[0]
        clear = scene.clear(np.arange(count).repeat(len(rays)), np.tile(rays, (count, 1)))
        facing = clear.reshape(count, -1) * (scene.pois.normal_target @ rays.T)
        earthshine = _EARTH_ALBEDO * 2 * (1 - cos_rim) * facing.mean(axis=1)
        self._pois = np.c_[self.color.mean(axis=1), self.roughness, self.metallic, earthshine]
        self._bounced = _bounced(scene)

    def __call__(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """Return each view's radiance in full sunlight, and how many pixels wide its bars look."""
        level, cos_view = _shade(
            self._pois,
            self._bounced,
            _NEAREST_SUN,
            views.poi_id,
            views.normal,
            views.to_camera,
            views.to_sun,
            views.unshadowed,
            self._nadir,
        )
        return level, self._width_px_m * cos_view / views.range_m

    def cells(self, views: Views, room: np.ndarray) -> np.ndarray:
        """Return each view's place in the flattened table of the forecast.

        `room` is how many points of its most hidden bar are in sight.
        """
        level, bar_px = self(views)
        row = views.unshadowed * _SHAPE[1] + _LEVEL_EDGES.searchsorted(level)
        return (row * _SHAPE[2] + _BAR_EDGES_PX.searchsorted(bar_px)) * _SHAPE[3] + room


def fit_forecast(cells: np.ndarray, nu: np.ndarray) -> np.ndarray:
    """Return the table of mean nu in each cell. A cell far from all data holds zero."""
    total, count = (
        np.bincount(cells, weights, int(np.prod(_SHAPE))).reshape(_SHAPE).astype(float)
        for weights in (nu, None)
    )
    table = np.zeros(_SHAPE)
    for spread in ((0, 2.5, 1.0, 0.3), (0, 1.0, 0.3, 0)):
        near_total, near_count = (gaussian_filter(a, spread) for a in (total, count))
        table = (near_total + 0.5 * table) / (near_count + 0.5)
    return table.ravel().round(3)


def poi_finishes(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the colour, the roughness and the metallic at each POI."""
    pois, model, caster = scene.pois, scene.model, scene.caster
    hits = caster.first_hit(
        pois.r_target_m + caster.offset_m * pois.normal_target, -pois.normal_target
    )
    part_id = np.where(hits.part_id < 0, pois.part_id, hits.part_id)
    return finish_at(model, part_id, hits.face_id, pois.r_target_m)


def _bounced(scene: Scene) -> np.ndarray:
    """Return the share of sunlight that other parts reflect onto each POI, for each of `_SUNS`."""
    pois, caster = scene.pois, scene.caster
    rays = (_AROUND @ tangent_frames(pois.normal_target)).reshape(-1, 3)
    r_m = (pois.r_target_m + caster.offset_m * pois.normal_target).repeat(len(_AROUND), axis=0)
    hits = caster.first_hit(r_m, rays)
    r_m += np.where(hits.part_id >= 0, hits.distance_m, 0)[:, None] * rays
    albedo = finish_at(scene.model, hits.part_id, hits.face_id, r_m)[0].mean(axis=1)
    light = albedo[:, None] * (hits.normal @ _SUNS.T).clip(0)
    ray, sun = light.nonzero()
    light[ray, sun] *= ~caster.blocked((r_m + caster.offset_m * hits.normal)[ray], _SUNS[sun])
    return 2 * _AROUND[:, 2] / len(_AROUND) @ light.reshape(len(pois), len(_AROUND), -1)


@compiled(fastmath=True)
def _shade(
    pois: np.ndarray,
    bounced: np.ndarray,
    nearest_sun: np.ndarray,
    poi_id: np.ndarray,
    normal: np.ndarray,
    to_camera: np.ndarray,
    to_sun: np.ndarray,
    unshadowed: np.ndarray,
    nadir: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return Lambert's term plus a GGX lobe, with even light in the shade; and cos(view)."""
    level, cos_views = np.empty(len(poi_id)), np.empty(len(poi_id))
    for i, j in enumerate(poi_id):
        albedo, roughness, metallic, earthshine = pois[j, 0], pois[j, 1], pois[j, 2], pois[j, 3]
        cos_view = cos_sun = cos_phase = day = 0.0
        for k in range(3):
            cos_view += normal[i, k] * to_camera[i, k]
            cos_sun += normal[i, k] * to_sun[i, k]
            cos_phase += to_camera[i, k] * to_sun[i, k]
            day -= nadir[k] * to_sun[i, k]
        diffuse, gloss = albedo * (1 - metallic), _GLOSS + metallic * (albedo - _GLOSS)
        sun = nearest_sun[cell_of(to_sun[i, 0], to_sun[i, 1], to_sun[i, 2])]
        ambient = earthshine * max(day, 0) + bounced[j, sun] + _BOUNCED
        level[i], cos_views[i] = (diffuse + gloss) * ambient, cos_view
        if unshadowed[i] and cos_sun > 0:
            cos2_half = (cos_view + cos_sun) ** 2 / max(2 + 2 * cos_phase, 1e-9)
            alpha2 = max(roughness, 0.1) ** 4
            facets = alpha2 / (cos2_half * (alpha2 - 1) + 1) ** 2
            level[i] += diffuse * cos_sun + gloss * facets / (4 * max(cos_view, 0.1))
    return level, cos_views
