"""The targets of the legibility benchmarks. The real ones are from NASA 3D Resources."""

from pathlib import Path

from sunward.mission.file import load_mission
from sunward.mission.settings import Mission

SIZES_M = {"iss": 112, "hubble": 13.3, "aqua": 16.7, "tdrs": 21}


def mission_for(
    target: str, models: Path, settings: dict[str, object], orbit: str = "leo"
) -> Mission:
    """Return a mission around `gateway`, or around a model in the folder."""
    if target != "gateway":
        file = str(models / f"{target}.glb")
        settings = {"target.file": file, "target.size_m": SIZES_M[target], **settings}
    return load_mission(orbit, {"metric": "legibility", "planner": "lookahead", **settings})
