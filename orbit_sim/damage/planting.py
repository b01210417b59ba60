"""Damage on the true target: thin shells that follow its surface, whatever its materials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import InputError
from inspection_scene.model import Material, Part, Pois, TargetModel
from inspection_scene.pois.table import PoiTable
from inspection_scene.rays import tangent_frames
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.scene import Scene
from inspection_scene.surface.finish import finish_at
from orbit_sim.damage.marks import REACH, SIDE, X, Y, draw_mark
from orbit_sim.damage.settings import DamageSettings, DamageSite
from orbit_sim.true_target import TruthSettings, turned

_STANDOFF = 0.5
"""A mark is projected from this many of its widths above its centre, to as far below."""
_MAX_STRETCH = 4.0
"""A face of the shell that is stretched more than this would bridge two surfaces."""


@dataclass(frozen=True, eq=False)
class Damage:
    """One piece of damage."""

    kind: str
    poi_id: int | None
    """The POI that it was put at, if any."""
    size_m: float
    shell: Part
    normal_target: np.ndarray
    """The surface's outward normal under each of the shell's vertices."""

    def touches(self, pois: Pois, radius_m: float) -> np.ndarray:
        """Return which POIs have some of it within a radius, and not on the surface's far side."""
        used = np.unique(self.shell.faces)
        offsets_m = self.shell.vertices_m[used] - pois.r_target_m[:, None]
        near = np.linalg.norm(offsets_m, axis=2) <= radius_m
        return np.any(near & (pois.normal_target @ self.normal_target[used].T > -0.5), axis=1)


def plant_damage(
    settings: DamageSettings, nominal: Scene, scene: Scene, truth: TruthSettings, seed: int
) -> list[Damage]:
    """Return the damage that the user placed, then the random damage, on the true `scene`."""
    pois, feature_m, rng = scene.pois, scene.feature_size_m, generator(seed, "damage")
    if settings.count > len(pois):
        raise InputError(
            f"'damage.count' is {settings.count}, but there are only {len(pois)} POIs to damage. "
            "Lower it, or raise 'pois.count'."
        )
    planted, places = [], _places(settings.sites, nominal, scene, truth)
    for site, (r_m, normal) in zip(settings.sites, places, strict=True):
        size_m = site.size_m or 2 * feature_m
        planted.append(_lay(scene, site.kind, site.poi, r_m, normal, size_m, rng))
    for i in rng.permutation(len(pois))[: settings.count].tolist():
        on_cells = any(word in scene.model.classes[pois.class_id[i]] for word in ("solar", "cell"))
        unsuited = ("torn_foil",) if on_cells else ("cracked_cell", "missing_cell")
        kinds = [kind for kind in settings.kinds if kind not in unsuited] or settings.kinds
        size_m = feature_m * float(np.exp(rng.uniform(*np.log(settings.size_features))))
        planted.append(
            plant_near(scene, i, feature_m, kinds[rng.integers(len(kinds))], size_m, rng)
        )
    return planted


def plant_near(
    scene: Scene, i: int, reach_m: float, kind: str, size_m: float, rng: np.random.Generator
) -> Damage:
    """Return damage whose centre is within some reach of a POI."""
    r_m = _beside(scene, i, reach_m, rng)
    return _lay(scene, kind, i, r_m, scene.pois.normal_target[i], size_m, rng)


def damaged(model: TargetModel, pieces: list[Damage]) -> TargetModel:
    """Return the model with the damage on it."""
    shells = [piece.shell for piece in pieces if len(piece.shell.faces)]
    return replace(model, parts=(*model.parts, *shells))


def _places(
    sites: tuple[DamageSite, ...], nominal: Scene, scene: Scene, truth: TruthSettings
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each site's point on the true surface, and the normal there.

    A `point` is on the model as its file has it, so it turns with its part, as a POI does.
    """
    from inspection_scene.pois.snapping import snap_pois

    rows = {n: site.point for n, site in enumerate(sites, 1) if site.point}
    if rows:
        r_file, names = np.array([*rows.values()]), ("",) * len(rows)
        table = PoiTable(Path("'damage.sites'"), (*rows,), r_file, 0 * r_file, names, frozenset())
        points = turned(nominal.model, snap_pois(nominal.model, nominal.caster, table), truth)[1]
    point_ids = iter(range(len(rows)))
    for site in sites:
        pois, i = (points, next(point_ids)) if site.poi is None else (scene.pois, site.poi)
        if i >= len(pois):
            raise InputError(
                f"'damage.sites' names POI {i}, but the ids go from 0 to {len(pois) - 1}."
            )
        yield pois.r_target_m[i], pois.normal_target[i]


def _beside(scene: Scene, i: int, reach_m: float, rng: np.random.Generator) -> np.ndarray:
    """Return a point near a POI, on the same stretch of surface."""
    r_m, normal, feature_m = (
        scene.pois.r_target_m[i],
        scene.pois.normal_target[i],
        scene.feature_size_m,
    )
    radius_m, angle = reach_m * np.sqrt(rng.random(8)), rng.uniform(0, 2 * np.pi, 8)
    local_m = np.c_[radius_m * np.cos(angle), radius_m * np.sin(angle), np.full(8, feature_m / 2)]
    origins_m = r_m + local_m @ tangent_frames(normal[None])[0]
    hits = scene.caster.first_hit(origins_m, -normal)
    level = np.flatnonzero((hits.distance_m < feature_m) & (hits.normal @ normal > 0.8))
    return origins_m[level[0]] - hits.distance_m[level[0]] * normal if level.size else r_m


def _lay(
    scene: Scene,
    kind: str,
    poi_id: int | None,
    r_m: np.ndarray,
    normal: np.ndarray,
    size_m: float,
    rng: np.random.Generator,
) -> Damage:
    """Project a mark onto the surface, as a grid of triangles with a texture of its own."""
    across = (X + 1j * Y).ravel() * np.exp(1j * rng.uniform(0, 2 * np.pi))
    local = np.c_[across.real, across.imag, np.full(X.size, _STANDOFF)]
    origins_m = r_m + size_m * local @ tangent_frames(normal[None])[0]
    hits = scene.caster.first_hit(origins_m, -normal)
    landed = hits.distance_m <= 2 * _STANDOFF * size_m
    points_m = origins_m - np.where(landed, hits.distance_m, 0)[:, None] * normal
    color = finish_at(scene.model, hits.part_id, hits.face_id, points_m)[0]
    mark = draw_mark(kind, color.reshape(SIDE, SIDE, 3), rng)

    corner = np.arange(X.size).reshape(X.shape)[:-1, :-1].reshape(-1, 1, 1)
    faces = (corner + np.array([[0, 1, SIDE], [1, SIDE + 1, SIDE]])).reshape(-1, 3)
    depth = np.where(landed, hits.distance_m, 0)[faces] / size_m
    whole = landed[faces].all(axis=1) & (np.ptp(depth, axis=1) < _MAX_STRETCH * 2 * REACH / SIDE)
    faces = faces[whole & (mark.covered.ravel()[faces].sum(axis=1) >= 2)]

    lift_m = scene.caster.offset_m + size_m * mark.height.reshape(-1, 1)
    finish = np.dstack([0 * X, mark.roughness, mark.metallic])
    material = Material(
        kind,
        base_color=(1.0, 1.0, 1.0),
        metallic=1.0,
        roughness=1.0,
        color_texture=srgb_from_linear(mark.color),
        metallic_roughness_texture=np.rint(255 * finish).astype(np.uint8),
    )
    shell = Part(
        f"damage/{kind}",
        scene.model.classes[0],
        material,
        (points_m + lift_m * hits.normal).astype(np.float32),
        faces.astype(np.int32),
        uv=((np.indices(X.shape)[::-1].reshape(2, -1).T + 0.5) / SIDE).astype(np.float32),
    )
    return Damage(kind, poi_id, size_m, shell, hits.normal)
