"""Settings of the damage on the true target."""

from typing import Literal, get_args

from pydantic import ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

from gnc_core.settings import Settings, Vector3

SurfaceKind = Literal["puncture", "cracked_cell", "missing_cell", "torn_foil", "stain"]
ShapeKind = Literal["missing_part", "bent_part", "stowed_wing", "through_hole", "foreign_object"]
Kind = Literal[SurfaceKind, ShapeKind]
SHAPE_KINDS = get_args(ShapeKind)
MAX_SITES, MAX_SHAPE_FAULTS = 1000, 50


@dataclass(frozen=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class DamageSite:
    """One piece of damage, placed by the user. It is an entry of a list, not a section."""

    kind: Kind
    poi: int | None = Field(default=None, ge=0)
    point: Vector3 | None = None
    size_m: float | None = Field(default=None, gt=0, le=100)

    @model_validator(mode="after")
    def _one_place(self) -> "DamageSite":
        if (self.poi is None) == (self.point is None):
            raise ValueError("each of damage.sites needs either 'poi' or 'point'")
        return self


class DamageSettings(Settings):
    """Damage on the true target. The chaser's own model never has it."""

    count: int = Field(0, ge=0, le=MAX_SITES)
    """How many pieces to put at random."""
    at: Literal["area", "pois"] = "area"
    """Where they go: anywhere on the outer surface, evenly by area, or each within one feature size
    of a POI of its own."""
    kinds: tuple[Kind, ...] = Field(get_args(SurfaceKind), min_length=1)
    """What they are drawn from. Cell damage goes on `solar_array` and the like. The faults of shape
    are `missing_part`, `bent_part`, `stowed_wing`, `through_hole` and `foreign_object`."""
    size_features: tuple[float, float] = (1.0, 30.0)
    """Their least and greatest width, in units of `limits.feature_size_m`. Widths are drawn evenly
    in their logarithm."""
    sites: tuple[DamageSite, ...] = Field((), max_length=MAX_SITES)
    """Damage that you place. Each has a `kind`; a `poi` (its id) or a `point` (in the model file's
    own axes and units); and a width `size_m`, by default two feature sizes."""

    @model_validator(mode="after")
    def _within_limits(self) -> "DamageSettings":
        if not 0.01 <= self.size_features[0] <= self.size_features[1] <= 100:
            raise ValueError("damage.size_features must be [least, greatest], from 0.01 to 100")
        drawn = self.count * any(kind in SHAPE_KINDS for kind in self.kinds)
        if drawn + sum(site.kind in SHAPE_KINDS for site in self.sites) > MAX_SHAPE_FAULTS:
            raise ValueError(
                f"at most {MAX_SHAPE_FAULTS} pieces may be faults of shape; lower damage.count"
            )
        return self
