"""The flight as the pages draw it: a path around the target, and curves over time."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera
from gnc_core.rotations import unit
from sunward.record.folder import Run
from sunward.report.page import packed

_PATH_SAMPLES = 2000
_CURVE_BUCKETS = 700


def path_data(run: Run) -> dict[str, Any] | None:
    """Return the chaser, the Sun and the Earth in the target's axes, or None before any step."""
    rows = run.trajectory
    if not len(rows):
        return None
    frames_s = np.unique([poi["t_s"] for poi in run.pois if poi["inspected"]])
    frames_s = frames_s[:: 1 + len(frames_s) // _PATH_SAMPLES]
    wanted_s = np.r_[np.linspace(0, rows["t_s"][-1], _PATH_SAMPLES), frames_s]
    rows = rows[np.unique(rows["t_s"].searchsorted(wanted_s).clip(max=len(rows) - 1))]
    R_target_hill = Rotation.from_quat(_vectors(rows, "target_q{}", "xyzw")).inv()
    R_target_chaser = R_target_hill * Rotation.from_quat(_vectors(rows, "q{}", "xyzw"))
    return {
        "t": packed(rows["t_s"], "float64"),
        "position": packed(R_target_hill.apply(_vectors(rows, "{}_m"))),
        "attitude": packed(R_target_chaser.as_quat()),
        "sun": packed(R_target_hill.apply(_vectors(rows, "sun_{}"))),
        "earth": packed(R_target_hill.apply([-1.0, 0.0, 0.0])),
        "sunFraction": packed(rows["sun_fraction"]),
        "boresight": Camera.from_settings(run.mission.camera).boresight_chaser.tolist(),
    }


def curves(run: Run) -> dict[str, Any]:
    """Return what plots.js draws for one run."""
    rows, summary = run.trajectory, run.summary
    t_s, r_hill_m = rows["t_s"], _vectors(rows, "{}_m")
    found_s = np.sort([poi["t_s"] for poi in run.pois if poi["inspected"] and poi["lightable"]])
    end_s = max(summary["sim_time_s"], *t_s[-1:], *found_s[-1:], 0.0)
    counts = np.r_[np.arange(len(found_s) + 1), len(found_s)]
    edges = np.diff(np.r_[0, rows["sun_fraction"] < 0.5, 0]).nonzero()[0]
    rate_radps = np.linalg.norm(_vectors(rows, "w{}_radps"), axis=1)
    return {
        "end": end_s,
        "eclipses": t_s[edges.clip(max=len(t_s) - 1)].reshape(-1, 2).tolist(),
        "coverage": _thinned(np.r_[0, found_s, end_s], 100 * counts / max(summary["lightable"], 1)),
        "range": _thinned(t_s, np.linalg.norm(r_hill_m, axis=1)),
        "fuel": _thinned(t_s, rows["delta_v_mps"]),
        "pointing": _thinned(t_s, _off_centre_deg(run) if len(rows) else t_s),
        "rate": _thinned(t_s, np.degrees(rate_radps)),
        "keepOut": summary["keep_out_radius_m"],
        "t95Bound": summary["t95_bound_s"],
    }


def _off_centre_deg(run: Run) -> np.ndarray:
    """Return the angle between the camera's axis and the target's centre."""
    R_hill_chaser = Rotation.from_quat(_vectors(run.trajectory, "q{}", "xyzw"))
    axis_hill = R_hill_chaser.apply(Camera.from_settings(run.mission.camera).boresight_chaser)
    cosine = -np.sum(axis_hill * unit(_vectors(run.trajectory, "{}_m")), axis=1)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def _vectors(rows: np.ndarray, name: str, axes: str = "xyz") -> np.ndarray:
    return np.column_stack([rows[name.format(axis)] for axis in axes])


def _thinned(t_s: np.ndarray, values: np.ndarray) -> dict[str, Any]:
    """Keep both ends, and the least and greatest of each stretch, so that no peak is lost."""
    if len(t_s) > 2 * _CURVE_BUCKETS:
        buckets = np.array_split(np.arange(len(t_s)), _CURVE_BUCKETS)
        peaks = [b[pick(values[b])] for b in buckets for pick in (np.argmin, np.argmax)]
        keep = np.unique([0, *peaks, len(t_s) - 1])
        t_s, values = t_s[keep], values[keep]
    return {"t": packed(t_s), "y": packed(values)}
