"""The geometry of looking at POIs, and the Protocol of a metric that judges it."""

from dataclasses import dataclass, fields
from typing import Protocol, TypeVar

import numpy as np

from gnc_core.lighting import Lighting
from gnc_core.rotations import unit

_Views = TypeVar("_Views", bound="Views")


@dataclass(frozen=True, eq=False)
class Views:
    """One row for each look at a POI that is in range, within the incidence limit and unoccluded.

    Vectors are unit vectors in the target frame, with shape (N, 3).
    """

    sample: np.ndarray
    """Which of the camera positions that were asked about the row belongs to; never decreasing."""
    poi_id: np.ndarray
    class_id: np.ndarray
    range_m: np.ndarray
    normal: np.ndarray
    to_camera: np.ndarray
    to_sun: np.ndarray
    sun_fraction: np.ndarray
    """0 in the Earth's umbra, 1 in full sunlight."""
    unshadowed: np.ndarray
    """Whether the POI faces the Sun with no part of the target in the way."""

    def __len__(self) -> int:
        return len(self.poi_id)

    def __getitem__(self: _Views, rows: np.ndarray | slice) -> _Views:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def cos_view(self) -> np.ndarray:
        """Cosine of the camera's angle from the normal."""
        return np.einsum("ij,ij->i", self.normal, self.to_camera)

    @property
    def cos_sun(self) -> np.ndarray:
        """Cosine of the Sun's angle from the normal."""
        return np.einsum("ij,ij->i", self.normal, self.to_sun)

    @property
    def cos_half(self) -> np.ndarray:
        """Cosine of the angle between the normal and the half vector: 1 in a mirror's glint."""
        return np.einsum("ij,ij->i", self.normal, unit(self.to_camera + self.to_sun))


@dataclass(frozen=True, eq=False)
class FrameViews(Views):
    """The views in one frame, which also say how the camera was turned."""

    R_target_cam: np.ndarray
    """The same matrix in each row, shape (N, 3, 3)."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, with roughly where it was taken from and how it was lit."""

    t_s: float
    """Tells it from the other pictures, in their random draws."""
    image: np.ndarray
    pose: tuple[np.ndarray, np.ndarray]
    """The camera's position in the target frame, and the matrix R_target_cam."""
    light: Lighting


class Metric(Protocol):
    """Gives nu, the probability that a frame inspects a POI.

    A class registered under the entry-point group `sunward.metrics` is called with the
    `inspection_scene.scene.Scene` and the `inspection_metric.settings.MetricSettings`.
    """

    needs_image: bool

    def forecast(self, views: Views) -> np.ndarray:
        """Return the nu expected of each view, before any frame is taken."""

    def score(self, views: FrameViews, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
        """Return nu for each view in one frame, where its POI is at uv_px."""
