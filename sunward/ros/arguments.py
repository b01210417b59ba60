"""The arguments of mission.launch.py, and the mission that they describe."""

import shlex
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from gnc_core.errors import InputError
from gnc_core.settings import Settings
from sunward.mission.file import mission_from_command
from sunward.mission.settings import Mission
from sunward.ros.nodes import SIMULATORS, TIMEOUT_S


class LaunchArguments(Settings):
    """Those that are left out take the mission file's value."""

    mission: str = "leo"
    """A YAML file, or leo, meo, geo, noisy or atmos."""
    target: Path | None = None
    """Your spacecraft's model."""
    size: float | None = None
    """The target's longest extent, in metres."""
    metric: str | None = None
    """What judges a frame."""
    forecast: str | None = None
    """The metric whose forecast the planner uses."""
    planner: str | None = None
    """What chooses the path."""
    seed: int | None = None
    """Draws the POIs, the start and all noise."""
    set: str = ""
    """Any settings, as KEY=VALUE with spaces between."""
    out: Path | None = None
    """A new folder for the results."""
    simulator: str = "builtin"
    """What gives the truth and the frames."""
    network: Literal["loopback", "lab"] = "loopback"
    """With simulator:=testbed only, `lab` lets the nodes reach other machines."""
    rviz: bool = False
    """Show the flight in RViz."""
    inspection_package: str | None = None
    """The package of your own inspection node."""
    inspection_executable: str | None = None
    """The executable of your own inspection node."""
    timeout: float = Field(TIMEOUT_S, ge=1)
    """Seconds of silence from a node after which the run fails."""

    @classmethod
    def read(cls, values: Mapping[str, str], argv: Iterable[str]) -> "LaunchArguments":
        """Check launch's configurations, and the command line that they came from."""
        typed = [argument.partition(":=")[::2] for argument in argv]
        for name, _ in typed:
            if name in values and name not in cls.model_fields:
                choices = get_close_matches(name, cls.model_fields) or cls.model_fields
                raise InputError(
                    f"There is no launch argument {name!r}. Choose from: {', '.join(choices)}. "
                    "Other settings go in set:=KEY=VALUE."
                )
        given = {name: values[name] for name in cls.model_fields if values.get(name)}
        if len(sets := [value for name, value in typed if name == "set"]) > 1:
            given["set"] = " ".join(sets)  # launch itself keeps only the last.
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}:={first['input']}: {first['msg']}.") from error

    @property
    def wall_clock(self) -> bool:
        """Whether the flight goes by the wall clock, not in lock-step."""
        return "testbed" in SIMULATORS[self.simulator]

    def load(self) -> Mission:
        """Return the mission. With a user's inspection node it needs only the forecast's metric."""
        if self.simulator not in SIMULATORS:
            raise InputError(f"simulator:={self.simulator}: choose from {', '.join(SIMULATORS)}.")
        if self.network == "lab" and self.simulator != "testbed":
            raise InputError(
                "network:=lab is for simulator:=testbed. Simulations stay on loopback."
            )
        if bool(self.inspection_package) != bool(self.inspection_executable):
            raise InputError("Give both inspection_package:= and inspection_executable:=.")
        if self.inspection_package and self.metric:
            raise InputError("Your inspection node replaces metric:=. Did you mean forecast:=?")
        try:
            assignments = shlex.split(self.set)
        except ValueError as error:
            raise InputError(f"set:={self.set}: {error}. Quote a value that has spaces.") from error
        named = self.model_dump(include={"metric", "forecast", "planner", "seed"})
        named |= {"target.file": self.target, "target.size_m": self.size}
        named["render.engine"] = "isaac" if self.simulator == "isaac" else None
        mission = mission_from_command(self.mission, assignments, named)
        if self.wall_clock and not mission.testbed.enabled:
            raise InputError(
                f"simulator:={self.simulator} needs a mission that describes the testbed, with "
                "'testbed.enabled' true. Start from mission:=atmos."
            )
        if self.inspection_package:
            if mission.goal == "surface":
                raise InputError("Your inspection node makes no surface map. Set 'goal' to pois.")
            forecast = mission.forecast or "shadow"
            own = {"metric": forecast, "forecast": forecast, "goal": "pois"}
            return mission.model_copy(update=own)
        return mission
