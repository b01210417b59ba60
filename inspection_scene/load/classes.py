"""Sort a spacecraft's surfaces into classes, by their names and then by their looks."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from inspection_scene.load.clean import face_cross, without_unused_vertices
from inspection_scene.load.patterns import first_matches
from inspection_scene.load.source import Mesh
from inspection_scene.model import Material, Part
from inspection_scene.surface.sampler import mean_color

MAX_CLASSES = 12
MIN_AREA_SHARE = 0.002
"""A smaller class would give a classifier too few pictures, so it joins `structure`."""

# From the most specific to the least. Each is matched as whole words, singular or plural.
_KEYWORDS = {
    "solar_array": r"solar\w*|photovoltaic|pv|i?rosa",
    "radiator": r"radiator|osr",
    "shutter": r"shutter|window cover",
    "antenna": r"antennae?|dish|reflector|[hl]ga",
    "thruster": r"thruster|nozzle|engine|rcs",
    "tank": r"tank|copv",
    "foil": r"foil|mli|kapton|mylar|gold leaf|blanket",
    "arm": r"arm|canadarm|dextre|manipulator",
    "docking_port": r"dock|docking|berthing|mating|nds|pma|cbm",
    "airlock": r"airlock",
    "instrument": r"instrument|sensor|camera|tracker|spectrometer|radiometer|payload|experiment",
    "truss": r"truss|carrier|platform|boom|mast",
    "habitat": r"i?hab|habitat|habitation|module|laboratory|cupola|cargo block|[a-z]+ node \d",
    "structure": r"structure|bracket|handrail|strut",
}
_PATTERNS = {name: re.compile(rf"\b({words})(e?s)?\b") for name, words in _KEYWORDS.items()}
_VAGUE = (None, "truss", "habitat")
"""Names of whole assemblies, which often hold wings and radiators too."""


@dataclass(frozen=True)
class _Appearance:
    area: float
    flatness: float
    """1 when all triangles are parallel, 1/3 when they face every way alike."""
    color: np.ndarray


def classify(meshes: list[Mesh], overrides: dict[str, str]) -> list[tuple[Mesh, str]]:
    """Return each mesh with its class. A nameless model of one class has its planes split off."""
    looks = [_look(mesh) for mesh in meshes]
    named = [_by_keyword(mesh.path.rpartition("/")[2], mesh.material.name) for mesh in meshes]
    sheets = _sheets(meshes, looks, named)
    classes = [
        sheets.get(i) or named[i] or _inherited(mesh.path) or _by_color(looks[i])
        for i, mesh in enumerate(meshes)
    ]
    area: dict[str, float] = defaultdict(float)
    for name, look in zip(classes, looks, strict=True):
        area[name] += look.area
    least = MIN_AREA_SHARE * sum(area.values())
    ranked = sorted(area.keys() - {"structure"}, key=lambda name: (-area[name], name))
    kept = [name for name in ranked[: MAX_CLASSES - 1] if area[name] >= least]
    classes = [name if name in kept else "structure" for name in classes]

    names = [(mesh.path, mesh.material.name) for mesh in meshes]
    chosen = first_matches(list(overrides), names, "target.classes")
    classes = [overrides[key] if key else name for key, name in zip(chosen, classes, strict=True)]
    if len(set(classes)) == 1 and not overrides and not any(named):
        return _split_panels(meshes, classes[0], sum(area.values()))
    return list(zip(meshes, classes, strict=True))


def _by_keyword(*names: str) -> str | None:
    words = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name) for name in names)
    text = " / ".join(" ".join(found) for found in words).lower()
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(text)), None)


def _inherited(path: str) -> str | None:
    return next(filter(None, map(_by_keyword, reversed(path.split("/")))), None)


def _look(mesh: Mesh) -> _Appearance:
    cross = face_cross(mesh.vertices, mesh.faces).astype(float)
    weight = np.linalg.norm(cross, axis=1)
    flatness = np.linalg.eigvalsh(cross.T @ (cross / weight[:, None]))[-1] / weight.sum()
    color = mean_color(Part(mesh.path, "", mesh.material, mesh.vertices, mesh.faces, uv=mesh.uv))
    return _Appearance(weight.sum() / 2, flatness, color)


def _sheets(
    meshes: list[Mesh], looks: list[_Appearance], named: list[str | None]
) -> dict[int, str]:
    """Find wings and radiators that have no such name: large flat sheets, dark or pale."""
    large = 0.02 * sum(look.area for look in looks)
    free = [i for i, name in enumerate(named) if name in _VAGUE]
    cells = [
        i
        for i in free
        if looks[i].flatness > 0.9
        and (looks[i].color.max() < 0.15 or looks[i].color.min() < 0.4 * looks[i].color.max())
    ]
    material_area: dict[Material, float] = defaultdict(float)
    for i in cells:
        material_area[meshes[i].material] += looks[i].area
    found = {i: "solar_array" for i in cells if material_area[meshes[i].material] > large}
    front_area = {meshes[i].path: looks[i].area for i in found}
    has_wings = bool(found) or "solar_array" in named
    node_meshes = Counter(mesh.path for mesh in meshes)
    for i in free:
        look, path = looks[i], meshes[i].path
        is_back = node_meshes[path] <= 4 and 0.5 < look.area / front_area.get(path, np.inf) < 2
        if is_back and look.flatness > 0.75:
            found[i] = "solar_array"
        elif look.flatness > 0.95 and look.area > large:
            found.setdefault(i, "radiator" if has_wings and look.color.min() > 0.3 else "panel")
    return found


def _by_color(look: _Appearance) -> str:
    red, green, blue = look.color
    if red > 0.15 and red > green > 1.5 * blue and green > 0.4 * red:
        return "foil"
    if look.color.max() < 0.15:
        return "dark_structure"
    return "white_structure" if look.color.min() > 0.65 else "structure"


def _split_panels(meshes: list[Mesh], rest: str, total_area: float) -> list[tuple[Mesh, str]]:
    """Call each plane that holds 5% of the whole area a `panel`."""
    pieces = []
    for mesh in meshes:
        cross = face_cross(mesh.vertices, mesh.faces)
        twice_area = np.linalg.norm(cross, axis=1)
        normal = cross / twice_area[:, None]
        height = np.sum(normal * mesh.vertices[mesh.faces[:, 0]], axis=1) / np.sqrt(total_area)
        cells = np.rint(100 * np.column_stack([normal, height])).astype(np.int64)
        plane = np.unique(cells @ 256 ** np.arange(4), return_inverse=True)[1]
        flat = np.bincount(plane, twice_area / 2)[plane] > 0.05 * total_area
        if flat.all() or not flat.any():
            pieces.append((mesh, rest))
            continue
        for faces, name in ((mesh.faces[flat], "panel"), (mesh.faces[~flat], rest)):
            pieces.append((without_unused_vertices(replace(mesh, faces=faces)), name))
    return pieces
