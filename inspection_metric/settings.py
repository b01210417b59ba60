"""Settings of the metrics."""

from pydantic import Field

from gnc_core.settings import Settings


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
