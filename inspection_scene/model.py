"""A spacecraft as triangles and materials, in metres, whatever file it came from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Material:
    """A metallic-roughness surface, as glTF defines it. Textures multiply the factors."""

    name: str
    base_color: tuple[float, float, float] = (0.5, 0.5, 0.5)
    """Linear RGB."""
    metallic: float = 0.0
    roughness: float = 0.6
    opacity: float = 1.0
    color_texture: np.ndarray | None = None
    """uint8 sRGB of shape (H, W, 3), or (H, W, 4) where alpha multiplies the opacity."""
    metallic_roughness_texture: np.ndarray | None = None
    """uint8, linear, of shape (H, W, 3): roughness in green, metallic in blue."""


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one node with one material. Either side of a triangle may face outward."""

    path: str
    """The node's place in the file's hierarchy, with "/" between names."""
    class_name: str
    material: Material
    vertices_m: np.ndarray
    """float32 of shape (V, 3), in the target frame."""
    faces: np.ndarray
    """int32 of shape (F, 3)."""
    normals: np.ndarray | None = None
    """float32 shading normals of shape (V, 3), or None for flat shading."""
    uv: np.ndarray | None = None
    """float32 of shape (V, 2). (0, 0) is a texture's top-left corner, and textures repeat."""


@dataclass(frozen=True, eq=False)
class TargetModel:
    """A whole spacecraft: z up, with the centre of its bounding sphere at the origin."""

    name: str
    parts: tuple[Part, ...]
    sha256: str
    """Changes whenever the geometry, scale, materials or classes do."""
    notes: tuple[str, ...] = ()
    """What the user should be told about the file, such as a missing texture."""
    T_target_file: np.ndarray = field(default_factory=lambda: np.eye(4))
    """The 4x4 transform from the file's own axes and units to the target frame."""

    @cached_property
    def radius_m(self) -> float:
        """The bounding radius R."""
        return max(float(np.linalg.norm(part.vertices_m, axis=1).max()) for part in self.parts)

    @cached_property
    def extents_m(self) -> np.ndarray:
        """The edges of the axis-aligned bounding box."""
        return np.ptp(np.concatenate([part.vertices_m for part in self.parts]), axis=0)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The class names, sorted. A class id is an index into these."""
        return tuple(sorted({part.class_name for part in self.parts}))

    @cached_property
    def material_of_part(self) -> np.ndarray:
        """Each part's material id. Materials are numbered as they first appear."""
        ids = {m: i for i, m in enumerate(dict.fromkeys(part.material for part in self.parts))}
        return np.array([ids[part.material] for part in self.parts])

    @cached_property
    def class_of_part(self) -> np.ndarray:
        """Each part's class id."""
        return np.array([self.classes.index(part.class_name) for part in self.parts])


@dataclass(frozen=True, eq=False)
class Pois:
    """Points of interest in the target frame. A POI's id is its index."""

    r_target_m: np.ndarray
    """float64 of shape (N, 3), on the surface."""
    normal_target: np.ndarray
    """Outward unit normals, float64 of shape (N, 3)."""
    class_id: np.ndarray
    part_id: np.ndarray
    names: tuple[str, ...]
    """The user's name for each POI; empty strings for sampled ones."""

    def __len__(self) -> int:
        return len(self.r_target_m)

    @cached_property
    def tree(self) -> KDTree:
        """For finding those near a place."""
        return KDTree(self.r_target_m, balanced_tree=False)
