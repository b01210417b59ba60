"""A study file, and the runs that it asks for."""

import json
import math
import shlex
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.settings import Settings
from sunward.mission import file as mission_file
from sunward.mission.dotted_keys import SECTIONS, given_twice
from sunward.mission.settings import Mission
from sunward.mission.validation import validate, walk

SHIPPED = Path(__file__).parents[1] / "data" / "studies"
MAX_RUNS = 20_000
PATH_KEYS = [key for key, field in walk(Mission) if field.annotation == Path | None]

_Seeds = (
    Annotated[int, Field(ge=1, le=MAX_RUNS)]
    | Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)]
)
_Value = float | list[float]


class Dispersion(Settings):
    """How one setting is drawn. For a vector, give a list in place of each number."""

    uniform: tuple[_Value, _Value] | None = None
    """The least and the most."""
    normal: tuple[_Value, _Value] | None = None
    """The mean and the standard deviation."""
    choice: list[Any] | None = Field(None, min_length=1)
    """Values that are equally likely."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> "Dispersion":
        if len(self.model_fields_set) != 1:
            raise ValueError("give one of uniform: [least, most], normal: [mean, sd] or choice")
        self.draw(np.random.default_rng(0))
        return self

    def draw(self, rng: np.random.Generator) -> Any:
        """Return one value."""
        if self.choice:
            return self.choice[rng.integers(len(self.choice))]
        value = rng.uniform(*self.uniform) if self.uniform else rng.normal(*self.normal or ())
        return np.asarray(value).tolist()


class Study(Settings):
    """The top level of a study file. Each case flies at each point of the sweep, for each seed."""

    format: Literal[1] = 1
    """The version of this file's layout."""
    mission: str = "leo"
    """The mission that every run starts from: a shipped name, or a file."""
    set: dict[str, Any] = Field(default={})
    """Settings for every run."""
    cases: dict[str, dict[str, Any]] = Field(default={})
    """Named groups of settings. A case may also have its own `mission` and `seeds`."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})
    """Values for each of these settings. Every combination flies."""
    seeds: _Seeds = 1
    """How many seeds, counted from 0, or a list of them."""
    dispersions: dict[str, Dispersion] = Field(default={})
    """Settings that are drawn from each seed, the same in every case."""
    baseline: str | None = None
    """What the ratios are against: a case's name, or a swept value such as `planner=greedy`."""
    score: tuple[str, ...] = ()
    """Metrics that also score every frame, without steering the flight."""
    paper_figures: bool = False
    """Also draw the paper's Table I, Fig. 4 and Fig. 5."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of a study."""

    labels: tuple[str, ...]
    """The case's name, if there are cases, and then KEY=VALUE for each swept setting."""
    seed: int
    source: str
    overrides: dict[str, Any]
    varied: dict[str, Any]
    """The swept and drawn settings."""

    @property
    def case(self) -> str:
        """The name shared by the runs that differ only in seed."""
        return ", ".join(self.labels) or "all"

    @property
    def command(self) -> str:
        """The shell command that repeats the run."""
        words = ["sunward", "run", self.source, "--seed", str(self.seed)]
        for key, value in self.overrides.items():
            words += ["--set", f"{key}={as_yaml(value)}"]
        return shlex.join(words)

    def mission(self) -> Mission:
        """Return the mission that the command would fly."""
        return mission_file.load_mission(self.source, self.overrides | {"seed": self.seed})


def load_study(source: str | Path) -> tuple[Study, list[Trial]]:
    """Return the study in a YAML file, or the shipped one of that name, and its runs in order."""
    path = mission_file.find_yaml(source, SHIPPED, "study")
    tree = mission_file.read_yaml(path)
    if isinstance(tree.get("cases"), dict):
        tree["cases"] = {str(name): case or {} for name, case in tree["cases"].items()}
    study = validate(Study, tree)
    trials: list[Trial] = []
    for name, case in (tree.get("cases") or {"": {}}).items():
        try:
            trials += _case(study, tree.get("set") or {}, name, case, path.parent, len(trials))
        except InputError as error:
            raise InputError(f"In the case '{name}': {error}" if name else str(error)) from None
    if len({(trial.labels, trial.seed) for trial in trials}) < len(trials):
        raise InputError("A seed or a swept value is listed twice. Remove the repeat.")
    labels = dict.fromkeys(label for trial in trials for label in trial.labels)
    if study.baseline is not None and study.baseline not in labels:
        raise InputError(
            f"'baseline' is '{study.baseline}', but it must name a case or a swept value: "
            f"{', '.join(labels) or 'this study has none'}."
        )
    return study, trials


def as_yaml(value: Any) -> str:
    """Return a value as `--set` reads it, with quotes only where text would be misread."""
    if isinstance(value, str) and value.isidentifier():
        (parsed,) = mission_file.parse_overrides([f"key={value}"]).values()
        if parsed == value:
            return value
    return json.dumps(value, default=str, ensure_ascii=False)


def _case(
    study: Study, common: dict[str, Any], name: str, case: dict[str, Any], folder: Path, before: int
) -> list[Trial]:
    own = {key: case[key] for key in ("mission", "seeds") if key in case}
    chosen = validate(Study, {"mission": study.mission, "seeds": study.seeds} | own)
    seeds = range(chosen.seeds) if isinstance(chosen.seeds, int) else chosen.seeds
    if before + len(seeds) * math.prod(map(len, study.sweep.values())) > MAX_RUNS:
        raise InputError(f"The study has over {MAX_RUNS:,} runs, which is the limit. Split it.")
    source = chosen.mission
    if (beside := mission_file.anchored(source, folder)).is_file() or beside.suffix:
        source = str(beside)
    mine = _dotted({key: value for key, value in case.items() if key not in own}, folder)
    fixed = _dotted(common, folder) | mine
    if "seed" in (*fixed, *study.sweep, *study.dispersions):
        raise InputError("Give seeds as 'seeds': a count, or a list such as [3, 4].")
    keys = [*mine, *study.sweep, *study.dispersions]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"'{twice[0]}' is in two of 'cases', 'sweep' and 'dispersions'. Keep one.")
    trials = []
    for values, seed in product(product(*study.sweep.values()), seeds):
        swept = dict(zip(study.sweep, values, strict=True))
        labels = [name] * bool(name) + [f"{key}={as_yaml(v)}" for key, v in swept.items()]
        drawn = {k: d.draw(generator(seed, f"draw {k}")) for k, d in study.dispersions.items()}
        varied = swept | drawn
        trials.append(Trial(tuple(labels), seed, source, fixed | _dotted(varied, folder), varied))
    return trials


def _dotted(tree: dict[str, Any], folder: Path, prefix: str = "") -> dict[str, Any]:
    """Return settings by dotted key, however they were nested, with absolute paths."""
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict) and key in SECTIONS:
            more = _dotted(value, folder, f"{key}.")
        elif value and key in PATH_KEYS:
            more = {key: str(mission_file.anchored(value, folder))}
        else:
            more = {key: value}
        if twice := flat.keys() & more.keys():
            raise given_twice(min(twice))
        flat |= more
    return flat
