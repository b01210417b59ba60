"""Sort a spacecraft's parts into classes."""

import re

from inspection_scene.source import Mesh

_KEYWORDS = {
    "solar_array": r"solar\w*|photovoltaics?|i?rosa",
    "radiator": r"radiators?",
    "foil": r"foils?|mli",
    "habitat": r"hab|habitat\w*",
    "airlock": r"airlocks?",
    "docking_port": r"dock\w*",
    "shutter": r"shutters?",
    "arm": r"arm",
    "antenna": r"antennas?",
    "thruster": r"thrusters?",
    "truss": r"truss",
    "tank": r"tanks?",
    "instrument": r"instruments?",
}


def classify(meshes: list[Mesh], overrides: dict[str, str]) -> list[str]:
    """Return each mesh's class."""
    found = []
    for mesh in meshes:
        words = re.findall("[a-z]+", f"{mesh.material.name} {mesh.path}".lower())[::-1]
        hits = (c for w in words for c, pattern in _KEYWORDS.items() if re.fullmatch(pattern, w))
        found.append(next(hits, "structure"))
    return found
