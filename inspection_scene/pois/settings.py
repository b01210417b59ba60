"""Settings of the points of interest."""

from pathlib import Path

from pydantic import Field, model_validator

from gnc_core.settings import Settings

MAX_POIS = 5000


class PoiSettings(Settings):
    """The points of interest (POIs) to photograph."""

    count: int = Field(200, ge=1, le=MAX_POIS)
    """How many to sample, over surfaces that can be seen from outside."""
    parts: tuple[str, ...] = ()
    """Sample only parts whose path, material or class matches one of these patterns."""
    file: Path | None = None
    """A CSV table to use instead of sampling: `x`, `y` and `z` in the model file's own axes and
    units, and optionally `name`, `nx`, `ny` and `nz`."""

    @model_validator(mode="after")
    def _one_source(self) -> "PoiSettings":
        if self.file and self.parts:
            raise ValueError("pois.parts limits sampling, which pois.file replaces. Remove one.")
        return self
