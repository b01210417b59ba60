"""Settings of the target."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from gnc_core.settings import Settings

MIN_SIZE_M, MAX_SIZE_M = 0.05, 2000.0
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
ClassName = Annotated[str, StringConstraints(min_length=1, max_length=60)]


class TargetSettings(Settings):
    """The spacecraft to inspect."""

    file: Path | None = None
    """A glTF, glb, USD, OBJ, STL or PLY model. Without one, the target is the built-in Gateway."""
    size_m: float | None = Field(None, ge=MIN_SIZE_M, le=MAX_SIZE_M)
    """The longest edge of the model's bounding box. It overrides `unit` and the file's units."""
    unit: Literal["m", "cm", "mm", "in", "ft"] | None = None
    """The unit of the file's coordinates, whatever the file itself says."""
    up_axis: Literal["x", "y", "z"] | None = None
    """The file's axis that becomes the target's z. By default, the one that its format says."""
    exclude: tuple[str, ...] = ()
    """Leave out the parts whose path or material matches one of these patterns, such as a floor.
    The size, the centre and the keep-out sphere are those of what is left."""
    classes: dict[str, ClassName] = Field(default={})
    """Classes by pattern on a node's path or a material's name, such as `"*wing*": solar_array`.
    The first match wins, and other parts are classed by their names and looks."""
