"""Damage to a surface: a thin shell that follows it, whatever its materials."""

import numpy as np

from inspection_scene.model import Material, Part
from inspection_scene.rays import tangent_frames
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.scene import Scene
from inspection_scene.surface.finish import finish_at
from orbit_sim.damage.marks import LEAST_SIDE, REACH, draw_mark, grid
from orbit_sim.damage.piece import Damage, Site

_STANDOFF, _LEAST_HEADROOM_FEATURES = 0.5, 1.5
"""A mark is projected from this many of its widths above its centre, to as far below. Under
another part it starts lower."""
_MAX_STRETCH = 4.0
"""A face of the shell that is stretched more than this would bridge two surfaces."""
_POINTS_PER_FEATURE, _SIDES = 4, (LEAST_SIDE, 160)


def lay(scene: Scene, kind: str, site: Site, size_m: float, rng: np.random.Generator) -> Damage:
    """Project a mark onto the surface, as a grid of triangles with a texture of its own."""
    caster, normal, feature_m = scene.caster, site.normal, scene.feature_size_m
    side = int(np.clip(_POINTS_PER_FEATURE * 2 * REACH * size_m / feature_m, *_SIDES))
    x, y = grid(side)
    headroom_m = caster.first_hit(site.r_target_m + caster.offset_m * normal, normal).distance_m[0]
    above_m = min(_STANDOFF * size_m, max(0.9 * headroom_m, _LEAST_HEADROOM_FEATURES * feature_m))
    across_m = size_m * (x + 1j * y).ravel() * np.exp(1j * rng.uniform(0, 2 * np.pi))
    local_m = np.c_[across_m.real, across_m.imag, np.full(x.size, above_m)]
    origins_m = site.r_target_m + local_m @ tangent_frames(normal[None])[0]
    hits = caster.first_hit(origins_m, -normal)
    landed = hits.distance_m <= above_m + _STANDOFF * size_m
    depth_m = np.where(landed, hits.distance_m, 0)
    points_m = origins_m - depth_m[:, None] * normal
    color = finish_at(scene.model, hits.part_id, hits.face_id, points_m)[0]
    mark = draw_mark(kind, color.reshape(side, side, 3), rng)

    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1, 1)
    faces = (corner + np.array([[0, 1, side], [1, side + 1, side]])).reshape(-1, 3)
    whole = np.ptp(depth_m[faces], axis=1) < _MAX_STRETCH * 2 * REACH * size_m / side
    whole &= landed[faces].all(axis=1)
    faces = faces[whole & (mark.covered.ravel()[faces].sum(axis=1) >= 2)]

    lift_m = caster.offset_m + size_m * mark.height.reshape(-1, 1)
    material = Material(
        kind,
        base_color=(1.0, 1.0, 1.0),
        metallic=1.0,
        roughness=1.0,
        color_texture=srgb_from_linear(mark.color),
        metallic_roughness_texture=np.rint(
            255 * np.dstack([0 * x, mark.roughness, mark.metallic])
        ).astype(np.uint8),
    )
    vertices_m, used = points_m + lift_m * hits.normal, np.unique(faces)
    shell = Part(
        f"damage/{kind}",
        scene.model.classes[0],
        material,
        np.where(landed[:, None], vertices_m, site.r_target_m).astype(np.float32),
        faces.astype(np.int32),
        uv=((np.indices(x.shape)[::-1].reshape(2, -1).T + 0.5) / side).astype(np.float32),
    )
    return Damage(kind, site, size_m, vertices_m[used], hits.normal[used], shell)
