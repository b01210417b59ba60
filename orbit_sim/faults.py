"""Failures that the simulator can stage."""

from pydantic import Field

from gnc_core.settings import Settings


class FaultSettings(Settings):
    """Failures that the simulator stages. The flight software is not told."""

    camera_blackout_s: float | None = Field(None, ge=0)
    """From this time on, no light reaches the camera's sensor. Default: never."""
