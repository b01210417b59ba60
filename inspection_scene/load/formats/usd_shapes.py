"""Turn USD's implicit shapes into triangles."""

import numpy as np
from pxr import Usd

SHAPES = ("Cube", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1", "Plane")
_SECTIONS = 48


def shape_triangles(prim: Usd.Prim, time: Usd.TimeCode) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and faces of a prim whose type is one of SHAPES."""
    from trimesh import creation

    def get(name: str) -> float:
        return prim.GetAttribute(name).Get(time)

    kind, axis = prim.GetTypeName(), prim.GetAttribute("axis")
    if kind == "Plane":
        vertices = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
        sides = [get("width"), get("length")]
        vertices[:, :2] *= sides if axis.Get() == "Z" else sides[::-1]
        faces = np.array([[0, 1, 2], [0, 2, 3]])
    elif kind in ("Cylinder_1", "Capsule_1"):
        outline = _cylinder_outline if kind == "Cylinder_1" else _capsule_outline
        sizes = np.array([get("radiusBottom"), get("radiusTop"), get("height")])
        scale = np.abs(sizes).max() or 1.0  # The tolerances of revolve are fixed.
        shape = creation.revolve(outline(*sizes / scale), sections=_SECTIONS)
        vertices, faces = scale * shape.vertices, np.array(shape.faces)
    else:
        shape = {
            "Cube": lambda: creation.box([get("size")] * 3),
            "Sphere": lambda: creation.icosphere(3, get("radius")),
            "Cylinder": lambda: creation.cylinder(get("radius"), get("height"), sections=_SECTIONS),
            "Cone": lambda: creation.cone(get("radius"), get("height"), sections=_SECTIONS),
            "Capsule": lambda: creation.capsule(get("height"), get("radius")),
        }[kind]()
        vertices, faces = shape.vertices - shape.bounds.mean(axis=0), np.array(shape.faces)
    return np.roll(vertices, "ZXY".index(axis.Get()) if axis else 0, axis=1), faces


def _cylinder_outline(bottom: float, top: float, height: float) -> np.ndarray:
    """Return the radius and the height of points along the side, from the bottom up."""
    return np.array([[0, -1], [bottom, -1], [top, 1], [0, 1]]) * [1, height / 2]


def _capsule_outline(bottom: float, top: float, height: float) -> np.ndarray:
    """Return the same for two spheres at the ends of the spine, and the cone tangent to both."""
    if abs(bottom - top) >= height:  # One sphere holds the other.
        latitude = np.copysign(np.pi / 2, bottom - top)
    else:
        latitude = np.arcsin((bottom - top) / height)
    caps = (bottom, -height / 2, -np.pi / 2, latitude), (top, height / 2, latitude, np.pi / 2)
    points = []
    for radius, centre, start, end in caps:
        if end > start:
            angle = np.linspace(start, end, 17)
            points.append(np.c_[radius * np.cos(angle), centre + radius * np.sin(angle)])
    return np.concatenate(points)
