"""The recorder component: grades the flight against the truth, and writes the run folder."""

import hashlib
import json
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gnc_core.messages import ENDINGS, FAILURES, Observations, Step, Truth
from inspection_metric.damage.reader import SHIPPED_WEIGHTS
from orbit_sim.grading.margins import FlownMargins
from orbit_sim.grading.track import COLUMNS, Track
from sunward.record.folder import FORMAT, write_png, write_whole
from sunward.record.poi_log import PoiLog
from sunward.record.surface_log import SurfaceLog
from sunward.sides.grading import Grading
from sunward.sides.together import Sides

MAPPED_BY = "damage_weights_sha256"
"""The entry of a run's provenance that says that it has a surface map."""
_SAVE_EVERY_S, _MAP_EVERY_S = 1.0, 10.0
_MAX_EVENTS = 100


class Recorder:
    """Saves about once a second, as `incomplete` until the flight ends, so a crash loses little."""

    def __init__(self, grading: Grading, folder: Path, provenance: dict[str, Any]) -> None:
        world = grading.world
        self._world, self._folder, self._provenance = world, folder, provenance
        self._track = Track(world.ephemeris, world.mission.chaser)
        self._margins = FlownMargins(world.monitor, world.ephemeris)
        self._events: list[dict[str, object]] = []
        self._pois = PoiLog(grading, folder)
        self.inspected_s = self._pois.grades.inspected_s
        """When each POI was inspected."""
        self.area = grading.area() if provenance.get(MAPPED_BY) else None
        self._surface = self.area and SurfaceLog(self.area, world.model, folder)
        self._for_pois: set[object] = set()
        self._surface_summary: dict[str, object] = {}
        self._t_s, self._frames, self._saved_at, self._mapped_at = 0.0, 0, -np.inf, -np.inf
        (folder / "trajectory.csv").write_text(",".join(COLUMNS) + "\n")
        self.save()

    def step(self, step: Step) -> str:
        """Take in one step. Return why the run ends here, if it does."""
        self._t_s = step.plan.t_s
        self._track.add(step.truth)
        news = step.observations is not None and self._observe(step.truth, step.observations)
        if step.plan.note and (len(self._events) < _MAX_EVENTS or step.decision.ending):
            self._events.append({"t_s": self._t_s, "event": step.plan.note})
        # The next step may be long in coming, so a POI is saved as soon as it is admitted.
        if news or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save(whole=time.monotonic() - self._mapped_at > _MAP_EVERY_S)
        return step.plan.ending

    def _observe(self, truth: Truth, observations: Observations) -> bool:
        """Take in a frame, and keep it if a table may name it. Return whether a POI has news."""
        assert truth.frame is not None
        self._frames, image = self._frames + 1, truth.frame.image
        name = f"frames/{self._frames:05d}.png"
        if kept := self._pois.observe(truth, observations, name if image.size else None):
            self._for_pois.add(name)
        if self._surface and observations.survey:
            kept |= self._surface.observe(truth.frame.t_s, observations.survey, name)
        if kept and image.size:
            write_png(self._folder / name, image)
        return name in self._for_pois

    def save(self, ending: str = "", whole: bool = True) -> dict[str, Any]:
        """Bring the files up to date and return the summary. An ending completes the run.

        The surface map is large, so it and its figures wait for a whole save.
        """
        if self._surface and whole:
            self._surface.save()
            self._surface.drop_frames(self._for_pois, bool(ending))
            self._surface_summary = self._surface.grades.summary()
            self._mapped_at = time.monotonic()
        with (self._folder / "trajectory.csv").open("a") as file:
            np.savetxt(file, rows := self._track.take(), "%.10g", ",")
        self._margins.add(rows)
        if ending:
            self._margins.end()
        self._pois.save(ending)
        summary = self._summary(ending)
        write_whole(self._folder / "summary.json", json.dumps(summary, indent=2) + "\n")
        self._saved_at = time.monotonic()
        return summary

    def _summary(self, ending: str) -> dict[str, Any]:
        world, mission, track = self._world, self._world.mission, self._track
        broken = [
            f"it broke the margin {name} by {-m:.3g}" for name, m in self._margins.broken.items()
        ]
        failed = broken or ending in FAILURES
        causes = [ENDINGS[ending]] if ending in FAILURES or (ending and not broken) else []
        return {
            "format": FORMAT,
            "status": "failed" if failed else "flown" if ending else "incomplete",
            "ending": ", and ".join(causes + broken) or None,
            "metric": mission.metric,
            "planner": mission.planner,
            "seed": mission.seed,
            "goal": mission.goal,
            **self._pois.summary(mapped=bool(self._surface)),
            **self._surface_summary,
            "delta_v_mps": round(track.delta_v_mps, 9),
            "keep_out_radius_m": world.scene.keep_out_radius_m,
            "min_range_m": track.min_range_m if np.isfinite(track.min_range_m) else None,
            "margins": self._margins.worst,
            "margins_enforced": self._margins.enforced,
            "safe_orbits": self._margins.safe_orbits,
            "events": self._events,
            "mean_motion_radps": world.ephemeris.mean_motion_radps,
            "sim_time_s": self._t_s,
            "frames": self._frames,
            "target": world.model.name,
            "target_size_m": float(world.model.extents_m.max()),
            "model_sha256": world.model.sha256,
            **self._provenance,
        }


def provenance(sides: Sides) -> dict[str, Any]:
    """Return what, besides the mission file, decides a run's result."""
    packages = ("sunward", "mitsuba", "numpy", "scipy", "onnxruntime", "osqp")
    return {
        "renderer": sides.world.imager.variant,
        "weights_sha256": getattr(
            sides.flight.metric(sides.mission.metric), "weights_sha256", None
        ),
        MAPPED_BY: hashlib.sha256(SHIPPED_WEIGHTS.read_bytes()).hexdigest()
        if sides.mission.surveys
        else None,
        "elements": len(sides.world.elements) if sides.mission.surveys else None,
        "versions": {"python": platform.python_version()} | {n: version(n) for n in packages},
    }
