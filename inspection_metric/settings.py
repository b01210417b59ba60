"""Settings of the metrics and of their training."""

from pathlib import Path

from pydantic import Field, model_validator

from gnc_core.settings import Settings

MAX_PATCHES = 500_000


class MetricSettings(Settings):
    """Constants of the built-in metrics."""

    full_range_m: float | None = Field(None, gt=0)
    """d0 of `geometric`: the range within which nu is one. Default: half of the longest range."""
    diffuse: float = Field(0.7, ge=0, le=1)
    """Blinn-Phong diffuse weight, for `illumination` and `shadow`."""
    specular: float = Field(0.3, ge=0, le=1)
    """Blinn-Phong specular weight."""
    shininess: float = Field(20.0, ge=1, le=1000)
    """Blinn-Phong exponent."""
    band: tuple[float, float] = (0.2, 0.83)
    """The Blinn-Phong intensities that count as well lit."""
    weights: Path | None = None
    """A file from `sunward train`, or a folder with NAME.onnx for each learned metric. Default:
    the shipped one if it fits the target, or else one that is trained on first use and cached."""
    min_brightness: float = Field(0.05, ge=0, le=1)
    """`legibility` and `vae` give zero to a POI that is darker than this. The paper has no such
    floor."""
    min_probability: float = Field(0.95, ge=0, le=1)
    """`legibility` gives zero to a POI that the judge is less likely than this to pass."""


class DetectionSettings(Settings):
    """The search of every frame for damage, and the errors of the model that it allows for."""

    enabled: bool = True
    """Search the frames, if the camera is on."""
    pointing_error_px: float = Field(2.0, ge=0, le=20)
    """How far a frame may be shifted from where the state puts it."""
    albedo_error: float = Field(0.2, ge=0, le=0.7)
    """The share by which a material's albedo may be wrong."""
    sun_error_deg: float = Field(1.0, ge=0, le=10)
    """How wrong the Sun's direction may be."""


class TrainingSettings(Settings):
    """How much is rendered and learned when a metric such as `vae` is trained."""

    orbits: int = Field(75, ge=5, le=1000)
    """Passive orbits to render along. Every fifth is kept for validation."""
    frames: int = Field(24, ge=2, le=1000)
    """Frames on each orbit."""
    patches: int = Field(40, ge=4, le=500)
    """The most patches cut from one frame. Each takes 12 kB of memory."""
    max_sun_deg: float | None = Field(None, ge=20, le=70)
    """Learn only from well-lit patches with the Sun this near their normal. It refuses more
    shadow, and misses more POIs. Default: learn from all patches."""
    refused: float = Field(0.05, ge=0, le=0.9)
    """The share of each class's well-lit validation patches that score under its threshold."""
    epochs: int = Field(12, ge=1, le=1000)
    """Passes over the training patches."""
    beta: float = Field(0.1, gt=0, le=100)
    """Weight of the KL term in Eq. 15. A lower one raises every score."""
    class_weight: float = Field(100.0, gt=0, le=1e4)
    """Weight of the classification term in Eq. 15."""

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "TrainingSettings":
        if self.orbits * self.frames * self.patches > MAX_PATCHES:
            raise ValueError(f"orbits x frames x patches must be at most {MAX_PATCHES}; lower one")
        return self
