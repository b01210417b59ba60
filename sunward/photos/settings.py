"""The settings of `sunward inspect`."""

from typing import Literal

from pydantic import Field

from gnc_core.settings import Settings
from inspection_scene.load.settings import TargetSettings
from inspection_scene.render.settings import RenderSettings


class PhotoSettings(Settings):
    """The pictures, and how wrong their poses may be. Each error is one standard deviation."""

    turn_error_deg: float = Field(4.0, gt=0, le=10)
    """Of the camera's place around the target, and of its roll."""
    range_error: float = Field(0.05, gt=0, le=0.15)
    """Of the range, as a share of it."""
    pointing_error_deg: float = Field(1.0, gt=0, le=5)
    """Of the direction in which the camera looks."""
    sun_error_deg: float = Field(2.0, ge=0, le=20)
    """Of the Sun's direction, where that is given."""
    every: int = Field(1, ge=1)
    """Use only one picture in this many."""
    image_topic: str | None = None
    """In a bag. Default: its only topic of Image or CompressedImage."""
    pose_topic: str | None = None
    """In a bag: a topic of PoseStamped, PoseWithCovarianceStamped or Odometry. Default: TF, or else
    the only such topic."""
    target_frame: str | None = None
    """In a bag: the frame that has the model file's origin and axes. Default: `target`, or else
    the root of the camera's tree."""


class SurfaceSettings(Settings):
    """What to look for."""

    feature_size_m: float | None = Field(None, gt=0, le=100)
    """The smallest damage of interest. Default: the target's radius over 110, or 2.5 px in the
    median picture if that is more."""
    max_incidence_deg: float = Field(70.0, ge=10, le=85)
    """Largest angle between the surface's normal and the direction to the camera."""


class Inspection(Settings):
    """All that `sunward inspect` can be told with `--set`."""

    format: Literal[1] = 1
    """The version of this layout."""
    target: TargetSettings = TargetSettings()
    limits: SurfaceSettings = SurfaceSettings()
    photos: PhotoSettings = PhotoSettings()
    render: RenderSettings = RenderSettings()
