"""Quick missions with the camera off, and comparing what they give."""

import dataclasses

import numpy as np

import sunward
from gnc_core.errors import SolveError
from sunward.loop import fly

BLIND = {"metric": "shadow", "camera.enabled": False, "record.bag": False, "record.report": False}
QUICK = {"planning.lookahead.search_steps": 30_000}


def flown(folder, settings, mission="leo"):
    return sunward.run(sunward.load_mission(mission, BLIND | settings), folder / "run")


def no_answer(self, t_s, path, progress, fuel_mps):
    raise SolveError("The solver broke.")


def bits(value):
    """Return something that is equal only if every bit is."""
    if dataclasses.is_dataclass(value):
        return [bits(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.tobytes()
    return value.hex() if isinstance(value, float) else value


def steps_of(sides):
    return fly(sides.flight, sides.world)
