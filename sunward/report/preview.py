"""What a mission will inspect, before anything flies or trains."""

from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from inspection_scene.load.clean import face_areas
from sunward.console import OUT, print_target
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.preflight import preflight, refuse
from sunward.report.answer import Figure, tally
from sunward.report.mesh import mesh_data
from sunward.report.page import page_path, write_page
from sunward.sides.together import Sides
from sunward.sides.world import World

_CLASS_COLORS = (
    *("#c9b38c", "#8d6fd1", "#d9704f", "#4fb0c6", "#e3d35b", "#b5537f"),
    *("#e8e8e8", "#7d8a3c", "#35508f", "#8791a0", "#8a5a3a", "#f0a8c0"),
)


def write_preview(mission: Mission, out: Path | None = None) -> Path:
    """Print the target's size, classes, limits and POIs, and write a page that shows them.

    After that, a mission that `run` would refuse is refused.
    """
    path = page_path(out, "preview")
    sides = Sides(resolve(mission))
    world, lightable = sides.world, sides.grading.lightable
    print_target(world.model)
    model, pois = world.model, world.scene.pois
    states = [lightable.obstacle(i) or "lightable" for i in range(len(pois))]
    classes, limits, checks = (
        _classes(world, lightable.mask),
        _limits(world),
        preflight(sides.flight),
    )
    lit = Figure("Lightable", f"{lightable.mask.sum()} of {len(pois)}", "POIs can be inspected")
    size = " x ".join(f"{extent_m:.3g}" for extent_m in model.extents_m) + " m"
    vertices_m = np.concatenate([part.vertices_m for part in model.parts])
    path = write_page(
        "preview.html",
        path,
        name=model.name,
        notes=model.notes,
        figures=[Figure("Size", f"{model.extents_m.max():.3g} m", size), lit, *limits],
        classes=classes,
        checks=checks,
        data={
            "pois": {
                "id": list(range(len(pois))),
                "name": pois.names,
                "class": [model.classes[k] for k in pois.class_id],
                "part": [model.parts[k].path for k in pois.part_id],
                **dict(
                    zip(("x_m", "y_m", "z_m"), pois.r_target_m.T.round(5).tolist(), strict=True)
                ),
                "state": states,
            },
            "states": tally(states),
            "byMaterial": mesh_data(model.parts),
            "byClass": mesh_data(model.parts, [classes[k]["color"] for k in model.class_of_part]),
            "box": [vertices_m.min(axis=0).tolist(), vertices_m.max(axis=0).tolist()],
            "radius": model.radius_m,
        },
    )
    _print_classes(classes)
    for limit in limits:
        OUT.print(f"{limit.label:<16}{limit.value} ({limit.detail})")
    others = (
        f"; {n} {state}" for state, n in Counter(states).most_common() if state != "lightable"
    )
    OUT.print(f"{'POIs':<16}{lit.value} are lightable{''.join(others)}")
    for check in checks:
        OUT.print(f"{check.subject:<16}{'Refused. ' * bool(check.fix)}{check.finding}")
    OUT.print(f"{'Page':<16}{path}")
    refuse(checks)
    return path


def _classes(world: World, lightable: np.ndarray) -> list[dict[str, Any]]:
    model, class_id = world.model, world.scene.pois.class_id
    areas_m2 = [face_areas(part.vertices_m, part.faces).sum() for part in model.parts]
    area_m2 = np.bincount(model.class_of_part, areas_m2)
    return [
        {
            "name": name,
            "color": color,
            "area": f"{float(f'{area_m2[k]:.3g}'):g}",
            "pois": int(np.sum(class_id == k)),
            "lightable": int(np.sum(lightable[class_id == k])),
        }
        for (k, name), color in zip(enumerate(model.classes), cycle(_CLASS_COLORS))
    ]


def _limits(world: World) -> list[Figure]:
    scene, fov_deg = world.scene, world.mission.camera.fov_deg
    pixel_m = scene.max_range_m / world.camera.pinhole.focal_px
    return [
        Figure(
            "Keep-out radius",
            f"{scene.keep_out_radius_m:.3g} m",
            f"target's radius {world.model.radius_m:.3g} m",
        ),
        Figure(
            "Longest range",
            f"{scene.max_range_m:.3g} m",
            f"{pixel_m:.2g} m a pixel, {fov_deg:.3g} degree field",
        ),
        Figure(
            "Feature size", f"{scene.feature_size_m:.2g} m", f"patch {scene.patch_size_m:.2g} m"
        ),
    ]


def _print_classes(classes: list[dict[str, Any]]) -> None:
    table = Table("Class", box=None, pad_edge=False)
    for heading in ("Area, m2", "POIs", "Lightable"):
        table.add_column(heading, justify="right")
    for row in classes:
        table.add_row(*(str(row[key]) for key in ("name", "area", "pois", "lightable")))
    OUT.print("", table, "", sep="")
