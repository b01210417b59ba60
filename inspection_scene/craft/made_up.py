"""Made-up spacecraft of every shape and finish, to train on."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gnc_core.rotations import unit
from inspection_scene.craft.gateway import patterns, shapes
from inspection_scene.craft.gateway.shapes import Mesh, X, Y, Z
from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.render.sensor import srgb_from_linear


def random_target(rng: np.random.Generator, radius_m: float, rigged: bool = False) -> TargetModel:
    """Return a row of hulls with wings, trusses, dishes and boxes. Its first part is a wing.

    A rigged one has handrails and lattice booms too.
    """
    blank = float(rng.choice([0.1, 0.5, 1.0]))
    materials = [_material(rng, rng.random() < blank) for _ in range(8)]
    girth = np.exp(rng.uniform(np.log(0.08), np.log(0.4)))
    ends = np.sort(np.r_[-1, rng.uniform(-0.8, 0.8, rng.integers(0, 4)), 1]) * rng.uniform(0.3, 1)
    wings = [_wing(rng, rng.choice(ends), side, girth) for side in (1, -1, 1, -1)]
    meshes = wings[: rng.integers(1, 5)]
    for start, end in pairwise(ends):
        meshes.append(_hull(rng, start, end, girth * rng.uniform(0.5, 1)))
    for _ in range(rng.choice([4, 20, 70])):
        outward = unit(rng.normal(size=3) * [0.1, 1, 1])
        root = rng.uniform(ends[0], ends[-1]) * X + 0.7 * girth * outward
        meshes.append(_fitting(rng, root, outward))
    for _ in range(rng.integers(3, 9) if rigged else 0):
        meshes.append(_rails(rng, shapes.merge(meshes[:8])))
        meshes.append(_lattice(rng, rng.uniform(ends[0], ends[-1]) * X))

    points = np.concatenate([mesh.vertices_m for mesh in meshes])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    scale = radius_m / np.linalg.norm(points - centre, axis=1).max()
    parts = []
    for index, mesh in enumerate(meshes):
        kind = int(rng.integers(len(materials)))
        parts.append(
            Part(
                f"part{index}",
                f"finish{kind}",
                materials[kind],
                ((mesh.vertices_m - centre) * scale).astype(np.float32),
                mesh.faces.astype(np.int32),
                mesh.normals.astype(np.float32),
                (mesh.uv_m * rng.uniform(1, 8)).astype(np.float32),
            )
        )
    return TargetModel("random", tuple(parts), "")


def _material(rng: np.random.Generator, blank: bool) -> Material:
    albedo = rng.choice([np.exp(rng.uniform(np.log(0.004), 0)), rng.uniform(0.2, 1)])
    tint = np.exp(rng.normal(size=3) * rng.choice([0, 0.1, 0.5, 1.2]))
    red, green, blue = (albedo * tint / tint.max()).tolist()
    metallic = float(rng.choice([0, 0, rng.random(), 1]))
    material = Material("random", (red, green, blue), metallic, rng.uniform(0.1, 1))
    if blank:
        return material
    across, down = (int(n) for n in rng.integers(1, 14, 2))
    mottle = [
        lambda: patterns.noise(rng, rng.uniform(1, 15)),
        lambda: patterns.tiles(rng, across, down),
        lambda: patterns.tiles(rng, 48, 48),
    ][rng.integers(3)]()
    seams = np.maximum(*(patterns.lines(c, across, 0.1 / down) for c in (patterns.U, patterns.V)))
    shade = np.exp(rng.uniform(0, 0.7) * mottle + rng.choice([0, -3, -1, 1.5]) * seams)
    texture = srgb_from_linear(shade[..., None] * [red, green, blue])
    return replace(material, base_color=(1.0, 1.0, 1.0), color_texture=texture)


def _hull(rng: np.random.Generator, start: float, end: float, girth: float) -> Mesh:
    if rng.random() < 0.5:
        return shapes.rod(start * X, end * X, girth, int(rng.choice([6, 32])))
    size = np.array([end - start, 2 * girth, rng.uniform(1, 2) * girth])
    foil = shapes.box(np.zeros(3), 6 * size, rng if rng.random() < 0.4 else None)
    return replace(foil, vertices_m=foil.vertices_m / 6 + (start + end) / 2 * X, uv_m=foil.uv_m / 6)


def _wing(rng: np.random.Generator, x: float, side: int, girth: float) -> Mesh:
    width, length, turn = rng.uniform(0.12, 0.5), rng.uniform(0.4, 1.2), rng.uniform(0, np.pi)
    centre = x * X + side * (girth + 0.1 + length / 2) * Y
    panel = shapes.box(np.zeros(3), (length, width, 0.006))
    boom = shapes.rod(x * X, centre - side * length / 2 * Y, 0.01)
    return shapes.merge([panel.placed(centre, np.cos(turn) * Z + np.sin(turn) * X, Y), boom])


def _fitting(rng: np.random.Generator, root: np.ndarray, outward: np.ndarray) -> Mesh:
    size, kind = np.exp(rng.uniform(np.log(0.03), np.log(0.25))), rng.integers(5)
    if kind == 0:
        tip = root + 2 * size * outward
        dish = shapes.dish(size).placed(tip, outward + 0.5 * rng.normal(size=3))
        return shapes.merge([dish, shapes.rod(root, tip, 0.008)])
    if kind == 1:
        knots = root + size * (np.arange(9)[:, None] * outward / 3 + rng.normal(0, 0.3, (9, 3)))
        radius = rng.uniform(0.002, 0.015)
        return shapes.merge(
            shapes.rod(knots[i], knots[j], radius) for j in range(9) for i in range(j)[-2:]
        )
    if kind == 2:
        return shapes.capsule(size / 3, 1.5 * size).placed(
            root + size / 2 * outward, rng.normal(size=3)
        )
    return shapes.box(size / 3 * Z, size * rng.uniform(0.2, 1.5, 3)).placed(root, outward)


def _rails(rng: np.random.Generator, body: Mesh) -> Mesh:
    """Return thin bars, each along a face of a body and on two legs."""
    corners, radius, bars = body.vertices_m[body.faces], rng.uniform(0.002, 0.008), []
    across = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    area = np.linalg.norm(across, axis=1)
    for face in rng.choice(len(area), 10, p=area / area.sum()):
        feet = rng.dirichlet(np.ones(3), 2) @ corners[face]
        tops = feet + rng.uniform(2, 8) * radius * across[face] / area[face]
        bars += [shapes.rod(a, b, radius, 6) for a, b in (tops, *zip(feet, tops, strict=True))]
    return shapes.merge(bars)


def _lattice(rng: np.random.Generator, root: np.ndarray) -> Mesh:
    """Return a square boom of braced bays, some of which hold a box."""
    side, radius = rng.uniform(0.03, 0.12), rng.uniform(0.0015, 0.007)
    ring = side / 2 * np.array([X + Y, Y - X, -X - Y, X - Y])
    bars = []
    for bay in range(int(rng.uniform(0.4, 0.9) / side)):
        low, high = ring + bay * side * Z, ring + (bay + 1) * side * Z
        for starts, ends in ((low, high), (low, np.roll(high, 1, 0)), (high, np.roll(high, 1, 0))):
            bars += [shapes.rod(a, b, radius, 4) for a, b in zip(starts, ends, strict=True)]
        if rng.random() < 0.4:
            bars.append(shapes.box((bay + 0.5) * side * Z, side * rng.uniform(0.3, 1.1, 3)))
    return shapes.merge(bars).placed(root, unit(rng.normal(size=3)))
