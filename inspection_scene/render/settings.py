"""How frames are rendered."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from gnc_core.settings import Settings


class RenderSettings(Settings):
    """The path tracer."""

    engine: Literal["mitsuba", "isaac"] = "mitsuba"
    """What renders the camera's frames, in flight and for training. `isaac` is Isaac Sim 6.2."""
    variant: Literal["auto", "cuda", "llvm", "scalar"] = "auto"
    """Mitsuba's backend. `auto` takes the first of the others that works on this machine."""
    samples: int = Field(4, ge=1, le=4096)
    """Rays per pixel, of which every fourth bounces on. Powers of 4 are stratified best."""
    bounces: int = Field(2, ge=1, le=8)
    """Reflections along a path. 1 gives sunlight and earthshine; more adds inter-reflection."""
    earth_texture: Path | None = None
    """A map of the Earth's albedo: equirectangular, north up, Greenwich in the middle.
    Default: generated oceans, land and cloud."""
    sky: bool = True
    """Show the Earth and Moon, and light the target with earthshine."""

    @property
    def bounced_samples(self) -> int:
        """How many of a pixel's rays gather earthshine and inter-reflection."""
        return (self.samples + 3) // 4
