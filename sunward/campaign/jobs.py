"""Checking every run of a study, and turning each into a job that any worker can fly."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property, reduce
from operator import attrgetter, getitem
from pathlib import Path
from typing import Any

from gnc_core.errors import InputError
from gnc_core.plugins import load_plugin
from inspection_scene.load.prepare import prepare
from sunward.campaign.origin import ours, plugin_digest
from sunward.campaign.study import PATH_KEYS, Study, Trial
from sunward.cluster.parcel import Parcel
from sunward.console import progress_bar
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.preflight import preflight, refuse
from sunward.sides.flight import Flight
from sunward.sides.together import Sides
from sunward.training.train import ensure_trained
from sunward.training.trained import metrics_in_use, weights_of

_FLIGHT = {
    *("seed", "duration_orbits", "orbit", "environment", "target_motion", "start", "chaser"),
    *("navigation", "planning", "safety", "control"),
}
"""Every run's preflight checks these. Runs that differ in nothing else share the slower checks."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that decides a run's result."""

    settings: dict[str, Any]
    """The mission, without its paths."""
    files: dict[str, str]
    """The digest of the parcel for each path setting."""
    score: tuple[str, ...]
    details: bool
    """Whether to bring back each POI and a few frames."""
    identity: dict[str, str | None]
    """What a worker must find the same as we do."""
    duration_s: float

    @cached_property
    def key(self) -> str:
        """Names the result in a campaign's folder."""
        facts = asdict(self) | {"duration_s": None}  # It follows from the rest.
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]


def identity(flight: Flight, score: tuple[str, ...]) -> dict[str, str | None]:
    """Return the hashes of the code, the model and the weights in use."""
    mission = flight.mission
    found: dict[str, str | None] = {**ours(), "model": flight.model.sha256}
    found[f"'{mission.planner}' planner"] = plugin_digest("planner", mission.planner)
    for name in metrics_in_use(mission, score):
        found[f"'{name}' metric"] = plugin_digest("metric", name)
        found[f"'{name}' weights"] = getattr(flight.metric(name), "weights_sha256", None)
    return found


def make_jobs(
    study: Study,
    trials: list[Trial],
    verbose: bool,
    scheduler: str | None = None,
    workers: int | None = None,
) -> tuple[list[Job], dict[str, Parcel]]:
    """Return the jobs, and their parcels by digest. Refuse the study if any run would be refused.

    Weights that are missing are trained here, once, and travel with the other files.
    """
    with progress_bar(verbose) as bar:  # Nothing trains until every run's settings have passed.
        passed: set[str] = set()
        checked = [
            _check(trial, study, passed, renders_here=not scheduler)
            for trial in bar.track(trials, description="Checking")
        ]
    jobs, parcels, read = [], dict[str, Parcel](), dict[Path, Parcel]()
    scenes: dict[str, tuple[dict[str, str | None], dict[str, str]]] = {}
    for trial, (mission, scene, duration_s) in zip(trials, checked, strict=True):
        if scene not in scenes:
            with _naming(trial):
                flight = Flight(resolve(mission))
                ensure_trained(flight, verbose, study.score, scheduler, workers)
                found, packed = identity(flight, study.score), _pack(flight, study.score, read)
            parcels |= {parcel.digest: parcel for parcel in packed.values()}
            scenes[scene] = found, {key: parcel.digest for key, parcel in packed.items()}
        found, files = scenes[scene]
        settings = with_paths(mission.model_dump(mode="json"), dict.fromkeys(files))
        jobs.append(Job(settings, files, study.score, study.paper_figures, found, duration_s))
    return jobs, parcels


def with_paths(settings: dict[str, Any], paths: Mapping[str, Path | None]) -> dict[str, Any]:
    """Return a copy of a mission's settings with these dotted keys replaced."""
    settings = deepcopy(settings)
    for key, path in paths.items():
        *sections, name = key.split(".")
        reduce(getitem, sections, settings)[name] = path
    return settings


def _check(
    trial: Trial, study: Study, passed: set[str], renders_here: bool
) -> tuple[Mission, str, float]:
    """Return a run's mission, the key of its scene, and the longest that it may last."""
    with _naming(trial):
        mission = trial.mission()
        for name in study.score:
            if load_plugin("metric", name).needs_image and not mission.camera.enabled:
                raise InputError(f"'score' has '{name}', which needs 'camera.enabled'.")
        if study.paper_figures and not (mission.camera.enabled and study.score):
            raise InputError("'paper_figures' needs 'camera.enabled', and metrics in 'score'.")
        sides = Sides(resolve(mission))
        refuse(preflight(sides.flight))
        scene = sides.mission.model_dump_json(exclude=_FLIGHT)
        if scene not in passed:
            sides.world.check(renders_here)
            passed.add(scene)
        return mission, scene, sides.flight.ephemeris.duration_s


@contextmanager
def _naming(trial: Trial) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the case '{trial.case}', seed {trial.seed}: {error}") from None


def _pack(flight: Flight, score: tuple[str, ...], read: dict[Path, Parcel]) -> dict[str, Parcel]:
    """Return a parcel for each path setting. Learned metrics' weights travel as one folder."""
    mission, parcels = flight.mission, {}
    paths = {key: path for key in PATH_KEYS if (path := attrgetter(key)(mission))}
    if not mission.metrics.weights or mission.metrics.weights.is_dir():
        own = {n: weights_of(n, mission, flight.model) for n in metrics_in_use(mission, score)}
        files = {f"{name}.onnx": path.read_bytes() for name, path in own.items() if path}
        if paths.pop("metrics.weights", None) or files:
            parcels["metrics.weights"] = Parcel(".", files)
    for path in set(paths.values()) - set(read):  # Many scenes may share one large model.
        side_files = prepare(path, mission.target)[1] if path == mission.target.file else set()
        read[path] = Parcel.of(path, side_files)
    return parcels | {key: read[path] for key, path in paths.items()}
