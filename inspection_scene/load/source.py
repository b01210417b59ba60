"""What the readers of model files return, and the little that they share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from gnc_core.errors import InputError
from inspection_scene.model import Material

MAX_TRIANGLES = 5_000_000
MAX_TEXTURE_PX = 1024
MAX_LISTED = 5
NO_MATERIAL = Material("")


@dataclass(frozen=True, eq=False)
class Mesh:
    """The makings of a Part, in the file's axes and units, neither checked nor cleaned."""

    path: str
    material: Material
    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray | None = None
    uv: np.ndarray | None = None

    def placed(self, transforms: np.ndarray) -> "Mesh":
        """Return one copy for each 4x4 transform, joined. Mirroring keeps the front in front."""
        transforms = np.reshape(transforms, (-1, 4, 4))
        linear = transforms[:, :3, :3].transpose(0, 2, 1)
        vertices = self.vertices @ linear + transforms[:, None, :3, 3]
        mirrored = (np.linalg.det(linear) < 0)[:, None, None]
        faces = np.where(mirrored, self.faces[:, ::-1], self.faces)
        faces = faces + len(self.vertices) * np.arange(len(linear))[:, None, None]
        normals = None
        if self.normals is not None:
            normals = (self.normals @ np.linalg.pinv(linear).transpose(0, 2, 1)).reshape(-1, 3)
        uv = None if self.uv is None else np.tile(self.uv, (len(linear), 1))
        return Mesh(
            self.path, self.material, vertices.reshape(-1, 3), faces.reshape(-1, 3), normals, uv
        )


@dataclass(frozen=True)
class Unread:
    """Geometry that a reader met and could not turn into triangles."""

    path: str
    material_name: str
    kind: str
    has_surface: bool
    """False for bare lines and points, which have no width."""


@dataclass(eq=False)
class Source:
    """A model file as read so far."""

    file: Path
    up_axis: str = "z"
    metres_per_unit: float | None = None
    meshes: list[Mesh] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    side_files: set[Path] = field(default_factory=set)
    """Every other file that was read, or looked for and not found."""
    triangles: int = 0

    def count_triangles(self, count: int) -> None:
        """Refuse a model past the limit. Readers call this before they decode or copy a mesh."""
        self.triangles += count
        if self.triangles > MAX_TRIANGLES:
            raise InputError(
                f"{self.file} has more than {MAX_TRIANGLES:,} triangles, which is the limit. "
                "Decimate it, or export it without its inner parts."
            )

    def find(self, name: str) -> Path | None:
        """Find a side file where the model says, or else by its bare name beside the model."""
        bare = PureWindowsPath(name).name
        for relative in (name.replace("\\", "/"), bare, f"textures/{bare}"):
            path = self.file.parent / relative
            self.side_files.add(path)
            if path.is_file():
                return path
        return None

    def texture(self, name: str, content: bytes | None = None) -> np.ndarray | None:
        """Decode an image to RGBA, from the side file of that name if no content is given."""
        stream = self.find(name) if content is None else BytesIO(content)
        if stream is None:
            self.notes.append(f"Texture {name} is missing, so its surfaces are plain.")
            return None
        try:
            with Image.open(stream) as image:
                image.draft("RGB", (MAX_TEXTURE_PX, MAX_TEXTURE_PX))
                rgba = eight_bit(image).convert("RGBA")
        except (OSError, ValueError, Image.DecompressionBombError):
            self.notes.append(f"Texture {name} cannot be decoded, so its surfaces are plain.")
            return None
        size = (min(rgba.width, MAX_TEXTURE_PX), min(rgba.height, MAX_TEXTURE_PX))
        # Band by band, or the colour under zero alpha is lost even where alpha is not used.
        return np.dstack([np.asarray(b.resize(size, Image.Resampling.BOX)) for b in rgba.split()])


def listed(names: Iterable[str]) -> str:
    """Return the first few names for a message, and a count of the others."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - MAX_LISTED:,} more" if len(unique) > MAX_LISTED else ""
    return ", ".join(unique[:MAX_LISTED]) + more


def eight_bit(image: Image.Image) -> Image.Image:
    """Scale 16-bit grey to 8 bits, which Pillow's own conversion would clip."""
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image


def stack_bands(bands: list[np.ndarray | None]) -> np.ndarray | None:
    """Join one-channel images of any sizes. An absent one is white, which leaves its factor."""
    given = [band for band in bands if band is not None]
    if not given:
        return None
    height, width = max((band.shape[:2] for band in given), key=np.prod)
    white = np.full((height, width), 255, np.uint8)
    return np.dstack(
        [
            white if b is None else np.asarray(Image.fromarray(b).resize((width, height)))
            for b in bands
        ]
    )


def make_material(
    name: str,
    base_color: np.ndarray,
    metallic: float,
    roughness: float,
    opacity: float,
    color_texture: np.ndarray | None = None,
    metallic_roughness_texture: np.ndarray | None = None,
) -> Material:
    """Return a Material with its factors forced into 0..1, which real files do stray from."""
    factors = np.clip(np.nan_to_num([*base_color[:3], metallic, roughness, opacity]), 0.0, 1.0)
    red, green, blue, metallic, roughness, opacity = factors.tolist()
    if color_texture is not None:
        opaque = color_texture[..., 3:].min(initial=255) == 255
        color_texture = np.ascontiguousarray(color_texture[..., : 3 if opaque else 4])
    if metallic_roughness_texture is not None:
        metallic_roughness_texture = np.ascontiguousarray(metallic_roughness_texture[..., :3])
    return Material(
        name,
        (red, green, blue),
        metallic,
        roughness,
        opacity,
        color_texture,
        metallic_roughness_texture,
    )


def texels(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    """Return the texel at each of the coordinates."""
    height, width = texture.shape[:2]
    column, row = np.floor(uv * [width, height]).astype(np.int64).T
    return texture[row % height, column % width]
