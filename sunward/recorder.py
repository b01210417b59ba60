"""The recorder component: grades the flight against the truth, and writes the run folder."""

import json
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gnc_core.camera import brightness
from gnc_core.chance import admitted
from gnc_core.messages import ENDINGS, Observations, Step, Truth
from sunward.assembly import Assembly
from sunward.camera_watch import CameraWatch
from sunward.damage_log import DamageLog
from sunward.margins import FlownMargins
from sunward.run_folder import FORMAT, csv_text, write_whole
from sunward.track import COLUMNS, Track

_SAVE_EVERY_S = 1.0
_MAX_EVENTS = 100
_SIGHTING = ("t_s", "frame", "u_px", "v_px", "brightness", "score", "legible")


class Recorder:
    """Saves about once a second, as `incomplete` until the flight ends, so a crash loses little."""

    def __init__(self, assembly: Assembly, folder: Path, provenance: dict[str, Any]) -> None:
        self._assembly, self._folder, self._provenance = assembly, folder, provenance
        self._track = Track(assembly.ephemeris, assembly.mission.chaser)
        self._margins = FlownMargins(assembly.monitor, assembly.ephemeris)
        self._damage = DamageLog(assembly, folder)
        self._watch = CameraWatch(assembly.mission.camera)
        self._events: list[dict[str, object]] = []
        count = len(assembly.scene.pois)
        self.inspected_s = np.full(count, np.inf)
        """When each POI was inspected."""
        searched = assembly.mission.record.can_be_legible
        self._can_be_legible = assembly.can_be_legible if searched else None
        self._pictured = np.zeros(count, bool)
        self._sightings: dict[int, dict[str, object]] = {}
        self._t_s, self._frames, self._saved_at, self._pois_stale = 0.0, 0, 0.0, True
        (folder / "trajectory.csv").write_text(",".join(COLUMNS) + "\n")
        self.save()

    def step(self, step: Step) -> str:
        """Take in one step. Return why the run ends here, if it does."""
        self._t_s = step.plan.t_s
        self._track.add(step.truth)
        if step.observations is not None:
            self._observe(step.truth, step.observations)
        if step.plan.note and len(self._events) < _MAX_EVENTS:
            self._events.append({"t_s": self._t_s, "event": step.plan.note})
        # The next step may be long in coming, so a POI is saved as soon as it is admitted.
        if self._pois_stale or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save()
        return "camera_black" if self._watch.failed else step.plan.ending

    def save(self, ending: str = "") -> dict[str, Any]:
        """Bring the files up to date and return the summary. An ending completes the run."""
        with (self._folder / "trajectory.csv").open("a") as file:
            np.savetxt(file, rows := self._track.take(), "%.10g", ",")
        self._margins.add(rows)
        if self._pois_stale or ending:
            pois = (self._row(i, ending) for i in range(len(self.inspected_s)))
            write_whole(self._folder / "pois.csv", csv_text(pois))
        summary = self._summary(ending)
        write_whole(self._folder / "summary.json", json.dumps(summary, indent=2) + "\n")
        self._saved_at, self._pois_stale = time.monotonic(), False
        return summary

    def _observe(self, truth: Truth, observations: Observations) -> None:
        assert truth.frame is not None
        assembly, image, t_s = self._assembly, truth.frame.image, truth.frame.t_s
        self._frames += 1
        views = assembly.true_scene.in_frame(truth.state, assembly.ephemeris)[0]
        self._pictured[views.poi_id[views.unshadowed & (views.sun_fraction > 0)]] = True
        self._watch.see(image, views)
        new = admitted(assembly.mission.seed, observations)
        new &= np.isinf(self.inspected_s[observations.poi_id])
        name = f"frames/{self._frames:05d}.png" if image.size else None
        searched = name and self._damage.observe(observations, image, name)
        if not (new.any() or searched):
            return
        if name:
            Image.fromarray(image).save(self._folder / name, compress_level=1)
        pixels = assembly.true_scene.project(*assembly.imager.pose(truth.state))
        inside = assembly.camera.pinhole.contains(pixels)
        for i, nu in zip(observations.poi_id[new].tolist(), observations.nu[new], strict=True):
            self.inspected_s[i] = t_s
            sighting = self._sightings[i] = {"t_s": t_s, "frame": name, "score": round(nu, 4)}
            if inside[i]:
                sighting["u_px"], sighting["v_px"] = pixels[i].round(2)
                if name:
                    sighting["brightness"] = brightness(image, pixels[[i]])[0].round(4)
        if name and new.any():
            ids = observations.poi_id[new]
            for i, legible in zip(ids, assembly.judge.legible(truth.state, ids), strict=True):
                self._sightings[i]["legible"] = int(legible)
        self._pois_stale = True

    def _row(self, i: int, ending: str) -> dict[str, object]:
        scene, sighting = self._assembly.scene, self._sightings.get(i, {})
        pois, lightable, can = scene.pois, self._assembly.lightable, self._can_be_legible
        return {
            "id": i,
            "name": pois.names[i],
            "class": scene.model.classes[pois.class_id[i]],
            "part": scene.model.parts[pois.part_id[i]].path,
            **dict(zip(("x_m", "y_m", "z_m"), pois.r_target_m[i].round(5).tolist(), strict=True)),
            "lightable": int(lightable.mask[i]),
            "can_be_legible": None if can is None else int(can[i]),
            "inspected": int(bool(sighting)),
            **{column: sighting.get(column) for column in _SIGHTING},
            "reason": None if sighting else self._reason(i, ending),
            **self._damage.columns(i, bool(sighting)),
        }

    def _reason(self, i: int, ending: str) -> str:
        lightable = self._assembly.lightable
        if not lightable.visible[i]:
            return "never visible"
        if not lightable.mask[i]:
            return "never lit"
        if self._pictured[i]:
            return "pictures not good enough"
        return "out of fuel" if ending == "out_of_fuel" else "out of time"

    def _legibility(self, inspected: np.ndarray) -> dict[str, int | None]:
        legible = sum(s.get("legible") == 1 for s in self._sightings.values())
        can = self._can_be_legible
        return {
            "legible": legible if self._assembly.mission.camera.enabled else None,
            "can_be_legible": None if can is None else int(can.sum()),
            "inspected_can_be_legible": None if can is None else int((can & inspected).sum()),
        }

    def _summary(self, ending: str) -> dict[str, Any]:
        assembly, track = self._assembly, self._track
        mission, lightable = assembly.mission, assembly.lightable
        inspected = np.isfinite(self.inspected_s)
        failed = (
            ending in ("no_safe_path", "navigation_lost", "camera_black") or self._margins.broken
        )
        return {
            "format": FORMAT,
            "status": "failed" if failed else "flown" if ending else "incomplete",
            "ending": ENDINGS.get(ending),
            "metric": mission.metric,
            "planner": mission.planner,
            "seed": mission.seed,
            "pois": len(inspected),
            "lightable": int(lightable.mask.sum()),
            "inspected": int(inspected.sum()),
            "inspected_lightable": int((inspected & lightable.mask).sum()),
            **self._legibility(inspected),
            **self._damage.summary(inspected),
            "t95_s": lightable.t95_s(self.inspected_s),
            "t95_bound_s": lightable.t95_s(lightable.first_lit_s),
            "delta_v_mps": round(track.delta_v_mps, 9),
            "keep_out_radius_m": assembly.keep_out_radius_m,
            "min_range_m": track.min_range_m if np.isfinite(track.min_range_m) else None,
            "margins": self._margins.worst,
            "margins_enforced": self._margins.enforced,
            "events": self._events,
            "mean_motion_radps": assembly.ephemeris.mean_motion_radps,
            "sim_time_s": self._t_s,
            "frames": self._frames,
            "target": assembly.model.name,
            "target_size_m": float(assembly.model.extents_m.max()),
            "model_sha256": assembly.model.sha256,
            **self._provenance,
        }


def provenance(assembly: Assembly) -> dict[str, Any]:
    """Return what, besides the mission file, decides a run's result."""
    packages = ("sunward", "mitsuba", "numpy", "scipy", "onnxruntime", "osqp")
    return {
        "renderer": assembly.imager.variant,
        "weights_sha256": getattr(assembly.metric(assembly.mission.metric), "weights_sha256", None),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in packages},
    }
