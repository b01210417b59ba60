"""The folder that `sunward inspect` writes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from PIL import Image

from gnc_core.errors import InputError
from inspection_metric.photos.shading import sides_of
from inspection_metric.registration.registrar import Unregistered
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.surface.findings import Finding
from orbit_sim.grading.area import AreaGrades
from sunward.mission.file import save_mission
from sunward.photos.baseline import Baseline
from sunward.photos.survey import Survey, Track
from sunward.record.folder import FORMAT, csv_text, write_png, write_whole
from sunward.record.surface_log import SurfaceLog
from sunward.report.surface import MAX_PICTURES

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw", "sun_x", "sun_y", "sun_z")
_ERRORS = ("x", "y", "z", "rx", "ry", "rz")
_PAIRS = list(combinations_with_replacement(range(6), 2))
_GREEN, _RED, _KNOWN_WEIGHT = (60, 255, 120), (255, 60, 50), 0.1


def write_results(survey: Survey, folder: Path, baseline: Path | None, track: Track) -> None:
    """Write all but the report. summary.json comes last, so a folder that has it is whole."""
    elements, model, everywhere = survey.elements, survey.model, np.ones(len(survey.elements), bool)
    grades = AreaGrades(
        survey.surface, elements, (everywhere, ~everywhere), [], survey.scene.feature_size_m
    )
    log, shots = SurfaceLog(grades, model, folder), survey.album.shots
    log.frames.update((k, shot.name) for k, shot in enumerate(shots))
    log.save(("compared_with", [_compared_with(survey, finding) for finding in grades.findings]))
    Baseline(survey.examiner.appearance, survey.response.finish).save(folder, model)
    save_mission(survey.settings, folder / "settings.yaml")
    (folder / "overlays").mkdir()
    for k in track(list(range(min(len(grades.findings), MAX_PICTURES))), "Picturing the findings"):
        with suppress(InputError, Unregistered):
            _write_look(survey, grades.findings[k], folder / f"looks/{k}.png")
    rows = [_row(survey, k, folder) for k in track(list(range(len(shots))), "Drawing overlays")]
    blank = dict.fromkeys(rows[0])
    rows += [
        blank | {"file": name, "reason": "poses.csv has no row for it"}
        for name in survey.album.unlisted
    ]
    write_whole(folder / "poses.csv", csv_text(rows))
    summary = {
        "format": FORMAT,
        "pictures": len(rows),
        "pictures_used": len(survey.placed),
        "baseline": baseline and str(baseline.absolute()),
        **{k: v for k, v in grades.summary().items() if not re.search("pieces|false", k)},
        "tone_curve": survey.response.tone,
        "vignetting": round(1 - float(np.exp(-survey.response.vignetting)), 3),
        "channels": survey.response.channels,
        "target": model.name,
        "target_size_m": float(model.extents_m.max()),
        "model_sha256": model.sha256,
        "versions": {name: version(name) for name in ("sunward", "mitsuba")},
    }
    write_whole(folder / "summary.json", json.dumps(summary, indent=2) + "\n")


def _compared_with(survey: Survey, finding: Finding) -> str:
    """A baseline speaks for a finding if it saw most of the surface there."""
    elements = survey.elements
    if not survey.baseline or not (own := finding.ids[finding.ids < len(elements)]).size:
        return "model"
    side = sides_of(elements.normal_target[own]).argmax(axis=0)
    weight = survey.baseline.appearance.at(elements.r_target_m[own], side)[2]
    return "baseline" if np.median(weight) > _KNOWN_WEIGHT else "model"


def _write_look(survey: Survey, finding: Finding, path: Path) -> None:
    if np.isfinite(k := survey.surface.shown_s[finding.middle]):
        known = survey.photo(int(k)), survey.placed[int(k)], survey.response
        pair = survey.examiner.close_up(*known, finding.r_target_m, finding.size_m)
        write_png(path, srgb_from_linear(pair))


def _row(survey: Survey, k: int, folder: Path) -> dict[str, object]:
    """Return a picture's row of poses.csv, having written its overlay."""
    pose: Sequence[float | None] = [None] * len(_POSE)
    errors: Sequence[float | None] = [None] * (len(_PAIRS) + 2)
    if placed := survey.placed.get(k):
        covariance = survey.axes.covariance(placed.fix.covariance)
        sigmas = np.sqrt(np.diag(covariance).reshape(2, 3).sum(axis=1)) * [1, np.degrees(1)]
        pose = [float(f"{x:.9g}") for x in survey.axes.row(placed.fix.pose, placed.sun_target)]
        errors = [float(f"{x:.9g}") for x in (*sigmas, *(covariance[pair] for pair in _PAIRS))]
    names = ("sigma_place", "sigma_deg", *(f"cov_{_ERRORS[i]}_{_ERRORS[j]}" for i, j in _PAIRS))
    return {
        "file": survey.album.shots[k].name,
        **dict(zip(_POSE, pose, strict=True)),
        "reason": survey.reasons.get(k),
        "overlay": _write_overlay(survey, k, folder),
        "agreement": placed and round(placed.agreement, 2),
        **dict(zip(names, errors, strict=True)),
    }


def _write_overlay(survey: Survey, k: int, folder: Path) -> str | None:
    """Draw the model's edges in green at the pose that was found, or else in red at that given."""
    try:
        photo, placed = survey.photo(k), survey.placed.get(k)
        grey, edges = survey.placer.overlay(photo, (placed.fix if placed else photo.rough).pose)
    except (InputError, Unregistered):
        return None
    cover, name = 0.6 * (2 * edges - 0.5).clip(0, 1)[..., None], f"overlays/{k:05d}.jpg"
    pixels = 255 * grey[..., None] * (1 - cover) + cover * (_GREEN if placed else _RED)
    Image.fromarray(pixels.astype(np.uint8)).save(folder / name, quality=88)
    return name
