"""The recorder component: grades the flight against the truth, and writes the run folder."""

import json
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gnc_core.messages import ENDINGS, FAILURES, Step
from orbit_sim.grading.margins import FlownMargins
from orbit_sim.grading.track import COLUMNS, Track
from sunward.record.folder import FORMAT, write_whole
from sunward.record.poi_log import PoiLog
from sunward.sides.grading import Grading
from sunward.sides.together import Sides

_SAVE_EVERY_S = 1.0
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
        self._t_s = self._saved_at = 0.0
        (folder / "trajectory.csv").write_text(",".join(COLUMNS) + "\n")
        self.save()

    def step(self, step: Step) -> str:
        """Take in one step. Return why the run ends here, if it does."""
        self._t_s = step.plan.t_s
        self._track.add(step.truth)
        news = step.observations is not None and self._pois.observe(step.truth, step.observations)
        if step.plan.note and (len(self._events) < _MAX_EVENTS or step.decision.ending):
            self._events.append({"t_s": self._t_s, "event": step.plan.note})
        # The next step may be long in coming, so a POI is saved as soon as it is admitted.
        if news or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save()
        return step.plan.ending

    def save(self, ending: str = "") -> dict[str, Any]:
        """Bring the files up to date and return the summary. An ending completes the run."""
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
            **self._pois.summary(),
            "delta_v_mps": round(track.delta_v_mps, 9),
            "keep_out_radius_m": world.scene.keep_out_radius_m,
            "min_range_m": track.min_range_m if np.isfinite(track.min_range_m) else None,
            "margins": self._margins.worst,
            "margins_enforced": self._margins.enforced,
            "safe_orbits": self._margins.safe_orbits,
            "events": self._events,
            "mean_motion_radps": world.ephemeris.mean_motion_radps,
            "sim_time_s": self._t_s,
            "frames": self._pois.frames,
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
        "versions": {"python": platform.python_version()} | {n: version(n) for n in packages},
    }
