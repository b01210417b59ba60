"""Hardware that recurs across the station. Each piece is built at the origin, facing +z."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from inspection_scene.craft.gateway.shapes import (
    Mesh,
    Vector,
    X,
    Y,
    Z,
    box,
    capsule,
    dish,
    lathe,
    revolve,
    rod,
    sheet,
)

Pieces = list[tuple[str, Mesh]]
"""Meshes, each with the name of its finish."""

PORT_HEIGHT_M = 0.3
PORT_RADIUS_M = 0.86


def place(pieces: Pieces, origin_m: Vector, axis: Vector = Z, side: Vector | None = None) -> Pieces:
    """Move pieces together, as Mesh.placed moves one."""
    return [(finish, mesh.placed(origin_m, axis, side)) for finish, mesh in pieces]


def spokes(count: int, start_deg: float = 0.0) -> Iterator[np.ndarray]:
    """Evenly spaced unit vectors in the xy plane."""
    for angle in np.radians(start_deg + np.arange(count) * 360 / count):
        yield np.array([np.cos(angle), np.sin(angle), 0.0])


def on_hull(pieces: Pieces, radius_m: float, z_m: float, outward: np.ndarray) -> Pieces:
    """Stand pieces on a cylinder about z, with their x along its axis."""
    return place(pieces, radius_m * outward + z_m * Z, outward, Z)


def strut(start_m: Vector, end_m: Vector, radius_m: float = 0.04) -> Pieces:
    """A bare metal tube."""
    return [("structure_metal", rod(start_m, end_m, radius_m))]


def hoop(radius_m: float, z_m: float) -> Pieces:
    """A raised frame around a hull."""
    profile_m = np.array([(-0.02, -0.04), (0.04, -0.04), (0.04, 0.04), (-0.02, 0.04)])
    return [("structure_metal", lathe(list(profile_m + np.array([radius_m, z_m])), 48))]


def handrail() -> Pieces:
    """A spacewalker's rail along x, on two posts."""
    corners_m = [(-0.32, 0, -0.02), (-0.3, 0, 0.12), (0.3, 0, 0.12), (0.32, 0, -0.02)]
    return [("structure_handrail", rod(a, b, 0.02, 6)) for a, b in pairwise(corners_m)]


def window() -> Pieces:
    """A round pane in a raised frame."""
    frame = lathe([(0.33, -0.08), (0.31, 0.08), (0.24, 0.08), (0.22, 0.04)], 20)
    return [("structure_metal", frame), ("habitat_glazing", lathe([(0.22, 0.04), (0, 0.04)], 20))]


def equipment(finish: str, size_m: Vector, rng: np.random.Generator) -> Pieces:
    """A foil-wrapped box on a mounting plate."""
    plate = box((0, 0, -0.03), (size_m[0] + 0.12, size_m[1] + 0.12, 0.14))
    return [("structure_metal", plate), (finish, box((0, 0, size_m[2] / 2), size_m, rng))]


def tank(radius_m: float, length_m: float) -> Pieces:
    """A pressure vessel lying along x on two saddles."""
    saddles = [box((s * length_m / 4, 0, 0.04), (0.1, 1.5 * radius_m, 0.3)) for s in (-1, 1)]
    vessel = capsule(radius_m, length_m).placed((0, 0, radius_m + 0.04), X)
    return [("tank_overwrap", vessel)] + [("structure_metal", saddle) for saddle in saddles]


def antenna(radius_m: float, mast_m: float, aim: Vector) -> Pieces:
    """A dish with its feed on a tripod, on a gimbal at the top of a mast."""
    focus_m = 0.8 * radius_m * Z
    head = [dish(radius_m), rod(focus_m, 1.1 * focus_m, 0.13 * radius_m, 12)]
    head += [rod(radius_m * (0.9 * s + 0.2 * Z), focus_m, 0.018, 6) for s in spokes(3)]
    pieces = place([("antenna_white", mesh) for mesh in head], 0.2 * Z)
    pieces += strut(-0.15 * Z, 0.19 * Z, 0.15)
    return place(pieces, mast_m * Z, aim) + strut((0, 0, 0), mast_m * Z, 0.06)


def hall_thruster(radius_m: float) -> Pieces:
    """An electric thruster, with its annular channel around a central pole."""
    profile = [(0.5, 0), (0.5, 0.5), (1, 0.6), (1, 1.4), (0.8, 1.4), (0.8, 1), (0.5, 1)]
    profile += [(0.5, 1.4), (0, 1.5)]
    return [("thruster_alloy", lathe(list(radius_m * np.array(profile)), 24))]


def thruster_pod() -> Pieces:
    """Three attitude-control nozzles on a block."""
    bell = revolve([(0.04, 0.1), (0.09, 0.2), (0.125, 0.32), (0.14, 0.44)], 12)
    meshes = [bell.placed(0.14 * Z, axis) for axis in (Z, Y + 0.4 * Z, 0.4 * Z - Y)]
    return [("thruster_alloy", mesh) for mesh in [*meshes, box(0.14 * Z, (0.36, 0.36, 0.3))]]


def docking_port() -> Pieces:
    """A NASA Docking System port: tunnel, hatch, capture ring on six actuators, three petals."""
    top_m, outer_m = PORT_HEIGHT_M, PORT_RADIUS_M
    tunnel_m = [(0.78, -0.5), (0.78, 0.1), (outer_m, 0.1), (outer_m, top_m), (0.68, top_m)]
    meshes = [lathe([*tunnel_m, (0.68, 0.06), (0.42, 0.06), (0.4, 0.12), (0, 0.16)])]
    meshes.append(lathe([(0.55, 0.3), (0.63, 0.3), (0.63, 0.36), (0.55, 0.36), (0.55, 0.3)]))
    petal = box((0, 0, 0.12), (0.03, 0.36, 0.26))
    meshes += [petal.placed(0.58 * s + 0.33 * Z, Z - 0.7 * s, s) for s in spokes(3, 60)]
    meshes += [
        rod(0.6 * foot + 0.06 * Z, 0.59 * head + 0.32 * Z, 0.025, 6)
        for foot, head in zip(spokes(6), spokes(6, 30), strict=True)
    ]
    meshes += [box((0, 0, 0.2), (0.1, 0.12, 0.16)).placed(outer_m * s, Z, s) for s in spokes(12)]
    return [("docking_port_anodised", mesh) for mesh in meshes]


def shutter(open_deg: float) -> Pieces:
    """A port's debris cover, swung open about a hinge on the port's +x side."""
    cos, sin = np.cos(np.radians(open_deg)), np.sin(np.radians(open_deg))
    hinge_m = np.array([PORT_RADIUS_M + 0.1, 0, PORT_HEIGHT_M])
    towards_centre = sin * Z - cos * X
    lid = lathe([(0, 0), (0.84, 0), (0.84, 0.06), (0.7, 0.1), (0, 0.14)])
    return [
        ("shutter_cloth", lid.placed(hinge_m + 0.88 * towards_centre, cos * Z + sin * X, Y)),
        *strut(hinge_m - 0.3 * Y, hinge_m + 0.3 * Y, 0.08),
    ]


def robot_arm(joints_m: Sequence[Vector], radius_m: float) -> Pieces:
    """Sleeved booms between the joints, with a drum at each joint and a gripper at the end."""
    points_m = np.array(joints_m, float)
    meshes = [rod(a, b, radius_m, 16) for a, b in pairwise(points_m)]
    for before, joint, after in zip(points_m, points_m[1:], points_m[2:], strict=False):
        pin_m = np.cross(joint - before, after - joint)
        pin_m *= 1.9 * radius_m / np.linalg.norm(pin_m)
        meshes.append(rod(joint - pin_m, joint + pin_m, 1.45 * radius_m, 16))
    for end, neighbour in (points_m[:2], points_m[:-3:-1]):
        meshes.append(rod(1.02 * end - 0.02 * neighbour, (end + neighbour) / 2, 1.3 * radius_m, 16))
    return [("arm_sleeve", mesh) for mesh in meshes]


def radiator_wing(root_m: float, tip_m: float, width_m: float, count: int, fold_m: float) -> Pieces:
    """Hinged panels that reach along +x, left in a shallow zigzag by their deployment."""
    stations_m = np.linspace(root_m, tip_m, count + 1)
    hinges_m = [x_m * X + fold_m * (-1) ** k * Z for k, x_m in enumerate(stations_m)]
    pieces: Pieces = []
    for a, b in pairwise(hinges_m):
        panel = box((0, 0, 0), (0.04, width_m, float(np.linalg.norm(b - a)) - 0.07))
        pieces.append(("radiator_face", panel.placed((a + b) / 2, b - a, Z)))
        pieces += strut(a - width_m / 2 * Y, a + width_m / 2 * Y, 0.03)
    return pieces


def solar_wing() -> Pieces:
    """A roll-out array that reaches along +x: two blankets stretched between two booms."""
    root_m, tip_m, half_m, blanket_m = 4.75, 21.32, 4.76, 4.4
    length_m = tip_m - root_m - 0.4
    ripple_m = 0.025 * np.outer(np.sin(np.linspace(0, 9 * np.pi, 46)), np.linspace(0.2, 1, 7))
    pieces = strut((1.3, 0, 0), (root_m, 0, 0), 0.11) + strut((1.3, 0, 0), (1.9, 0, 0), 0.19)
    for s in (-1, 1):
        centre_m = np.array([(root_m + tip_m) / 2, s * (blanket_m / 2 + 0.13), 0])
        front = sheet(length_m, blanket_m, ripple_m)
        back = sheet(length_m, blanket_m, -ripple_m[:, ::-1])
        pieces.append(("solar_array_cells", front.placed(centre_m + 0.01 * Z, Z, X)))
        pieces.append(("solar_array_back", back.placed(centre_m - 0.01 * Z, -Z, X)))
        pieces += strut((root_m, s * half_m, 0), (tip_m, s * half_m, 0), 0.11)
        pieces += strut((1.9, 0, 0), (root_m, s * 2.8, 0), 0.06)
    for x_m in (root_m, tip_m):
        pieces += strut((x_m, -4.9, 0), (x_m, 4.9, 0), 0.16)
    for x_m in np.linspace(root_m + 0.21, tip_m - 0.21, 8):
        pieces += strut((x_m, -half_m, -0.07), (x_m, half_m, -0.07), 0.025)
    return pieces
