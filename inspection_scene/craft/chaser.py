"""A CloudSat-like chaser for the 3D views."""

import numpy as np

from inspection_scene.craft.gateway.shapes import X, Y, Z, box, dish, lathe, merge, rod
from inspection_scene.model import Material, Part


def chaser_parts(radius_m: float) -> tuple[Part, ...]:
    """Return the chaser in its body frame, within radius_m: the camera looks along +x, z is up."""
    wings = [box((0, s * y, 0), (1.5, 0.86, 0.04)) for s in (-1, 1) for y in (1.35, 2.27)]
    frame = [rod(-0.95 * Y, 0.95 * Y, 0.05, 6), rod(0.6 * Z, 1.45 * Z, 0.04, 6)]
    hood = lathe([(0.17, 0), (0.17, 0.25), (0.27, 0.55)], 12).placed(0.75 * X, X)
    reflector = dish(0.8, segments=20, rings=4).placed(0.78 * Z)
    pieces = [
        ("bus", "foil", (0.7, 0.43, 0.08), box((0, 0, 0), (1.5, 1.3, 1.4))),
        ("wings", "solar_array", (0.03, 0.06, 0.22), merge(wings)),
        ("dish", "antenna", (0.8, 0.8, 0.8), reflector),
        ("frame", "structure", (0.35, 0.35, 0.36), merge(frame)),
        ("camera", "camera", (0.03, 0.03, 0.03), hood),
    ]
    scale = radius_m / max(np.linalg.norm(mesh.vertices_m, axis=1).max() for *_, mesh in pieces)
    scale *= 1 - 1e-6  # Rounding to float32 must not push a corner outside.
    return tuple(
        Part(
            f"chaser/{name}",
            class_name,
            Material(name, color),
            (scale * mesh.vertices_m).astype(np.float32),
            mesh.faces.astype(np.int32),
        )
        for name, class_name, color, mesh in pieces
    )
