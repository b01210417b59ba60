"""A model cut down to what a browser turns smoothly: few triangles, and a mesh for each colour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from inspection_scene.model import Part
from inspection_scene.surface.decimate import decimate
from inspection_scene.surface.sampler import mean_color
from sunward.report.page import packed

MAX_TRIANGLES = 50_000
_MAX_COLORS = 24
_DISPLAY_GAMMA = 2.6
"""More than sRGB's, so that solar cells show against space."""


def mesh_data(parts: Sequence[Part], colors: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return the meshes for view3d.js. Each part has the colour given, or that of its material."""
    palette, group_of_part = np.unique(colors or _material_colors(parts), return_inverse=True)
    step_m = max(float(np.abs(part.vertices_m).max()) for part in parts) / 32767
    return [
        {
            "color": palette[group],
            "step": step_m,
            "xyz": packed(np.rint(vertices_m.T / step_m), "int16"),
            "ijk": packed(faces.T, "uint32"),
        }
        for group, vertices_m, faces in decimate(parts, group_of_part, MAX_TRIANGLES)
    ]


def _material_colors(parts: Sequence[Part]) -> list[str]:
    shades = 255 * np.clip([mean_color(part) for part in parts], 0, 1) ** (1 / _DISPLAY_GAMMA)
    strip = Image.fromarray(shades[None].round().astype(np.uint8))
    few = strip.quantize(_MAX_COLORS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    return ["#" + rgb.tobytes().hex() for rgb in np.asarray(few.convert("RGB"))[0]]
