"""Choose the points of interest: sampled from the target's surface, or from the user's table."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, model_validator

from gnc_core.settings import Settings
from inspection_scene.model import Pois, TargetModel

if TYPE_CHECKING:
    from inspection_scene.rays import RayCaster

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


def make_pois(model: TargetModel, caster: "RayCaster", settings: PoiSettings, seed: int) -> Pois:
    """Return POIs on outward surfaces. The same seed gives the same ones."""
    if settings.file is None:
        from inspection_scene.poi_sampling import sample_pois

        return sample_pois(model, caster, settings.count, settings.parts, seed)
    from inspection_scene.poi_snapping import snap_pois
    from inspection_scene.poi_table import read_poi_table

    return snap_pois(model, caster, read_poi_table(settings.file))
