"""Move a user's POIs onto the target's surface."""

import numpy as np
from trimesh.triangles import closest_point

from gnc_core.errors import InputError
from inspection_scene.load.settings import METRES_PER_UNIT
from inspection_scene.model import Pois, TargetModel
from inspection_scene.pois.sampling import open_share
from inspection_scene.pois.table import PoiTable
from inspection_scene.rays import RayCaster, cone_directions

REACH_SHARE = 0.02
"""How far a point may lie from the surface, over the bounding radius."""
_NEAREST_FACES = 8


def snap_pois(model: TargetModel, caster: RayCaster, table: PoiTable) -> Pois:
    """Return the nearest point to each row's that can be seen from outside."""
    linear, shift_m = model.T_target_file[:3, :3], model.T_target_file[:3, 3]
    unit_m = float(np.linalg.norm(linear[0]))
    frame = f"Give x, y, z in the model file's own axes and units (one unit is {unit_m:.4g} m)."
    for unit in table.units:
        if not np.isclose(METRES_PER_UNIT[unit], unit_m, rtol=0.2, atol=0):
            raise InputError(f"The header of {table.file} says {unit}. {frame}")
    reach_m = REACH_SHARE * model.radius_m
    snapped = []
    for row, r_file, normal_file in zip(table.rows, table.r_file, table.normal_file, strict=True):
        r_m = linear @ r_file + shift_m
        points, normals, part_ids = _nearby(model, caster, r_m)
        distance_m = np.linalg.norm(points - r_m, axis=1)
        where = f"Row {row} of {table.file}"
        if not np.any(distance_m <= reach_m):
            raise InputError(f"{where} is over {reach_m:.3g} m from the target's surface. {frame}")
        share = open_share(caster, points, normals)
        usable = (distance_m <= reach_m) & (share > 0)
        if not usable.any():
            raise InputError(f"{where} cannot be seen from outside. Move or delete that row.")
        # Among faces equally near, the row's normal decides, or else the side its point is on.
        if normal_file.any():
            wanted = linear @ normal_file
            preference = normals @ wanted / np.linalg.norm(wanted)
            usable &= preference > 0.1
            if not usable.any():
                raise InputError(
                    f"{where} has a normal that no visible surface there has. Point nx, ny, nz "
                    "outward, or leave them empty."
                )
        else:
            preference = share + (np.sum((r_m - points) * normals, axis=1) > caster.offset_m)
        best = np.where(usable, distance_m - caster.offset_m * preference, np.inf).argmin()
        snapped.append((points[best], normals[best], part_ids[best]))
    r_target_m, normal_target, part_id = map(np.array, zip(*snapped, strict=True))
    return Pois(r_target_m, normal_target, model.class_of_part[part_id], part_id, table.names)


_ALL_ROUND = cone_directions(256, np.pi)


def _nearby(
    model: TargetModel, caster: RayCaster, r_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the closest point, the normal and the part of each side of the faces round a point."""
    nothing = np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0, int)
    if not np.abs(r_m).max() < 2 * model.radius_m:
        return nothing
    # Rays start behind the point, so that they find a face on which it lies.
    hits = caster.first_hit(r_m - caster.offset_m * _ALL_ROUND, _ALL_ROUND)
    order = np.argsort(hits.distance_m)[: np.isfinite(hits.distance_m).sum()]
    first = np.unique(hits.part_id[order] << 32 | hits.face_id[order], return_index=True)[1]
    rays = order[np.sort(first)[:_NEAREST_FACES]]
    if not len(rays):
        return nothing
    part_ids, normals = hits.part_id[rays], hits.normal[rays]
    corners = [
        model.parts[part].vertices_m[model.parts[part].faces[face]]
        for part, face in zip(part_ids, hits.face_id[rays], strict=True)
    ]
    # In units of the offset, as closest_point has tolerances that are fixed.
    scaled = (np.array(corners, float) - r_m) / caster.offset_m
    points = r_m + caster.offset_m * closest_point(scaled, np.zeros((len(rays), 3)))
    return np.tile(points, (2, 1)), np.vstack([normals, -normals]), np.tile(part_ids, 2)
