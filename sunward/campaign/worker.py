"""What a worker does with a job: fly it in a scratch folder, and return plain data."""

import base64
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from gnc_core.errors import InputError
from gnc_core.orbits.ephemeris import Ephemeris
from sunward import runner
from sunward.campaign.jobs import Job, identity, with_paths
from sunward.campaign.scoring import Scorer
from sunward.cluster.parcel import Parcel
from sunward.mission.settings import Mission
from sunward.mission.validation import validate
from sunward.record.folder import Run

BRIGHT = 0.25
FRAME_TIMES_S = (5, 100, 800)
"""The columns of the paper's Fig. 4."""


def fly_job(job: Job, parcels: dict[str, Parcel]) -> dict[str, Any]:
    """Return the run's `figures`, with its details if the job asks, or else its `error`."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return _fly(job, parcels, Path(scratch))
        except Exception as error:
            return failure(error)


def failure(error: BaseException) -> dict[str, Any]:
    """Return the result of a run that did not reach its end."""
    return {"figures": {"status": "failed"}, "error": f"{type(error).__name__}: {error}"}


def _fly(job: Job, parcels: dict[str, Parcel], scratch: Path) -> dict[str, Any]:
    settings = with_paths(job.settings, {key: parcel.unpack() for key, parcel in parcels.items()})
    settings["record"] |= {"bag": False, "report": False}
    mission = validate(Mission, settings)
    sides, folder = runner.prepare(mission, scratch, verbose=False)
    for what, found in identity(sides.flight, job.score).items():
        if found != job.identity.get(what):
            raise InputError(
                f"The worker and the client differ in their {what}. Install the same Sunward and "
                "plug-ins on both, and have the model name its side files by relative paths."
            )
    if sides.world.imager.variant:  # That loads Dr.Jit, with the LLVM that the renderer chose.
        import drjit

        drjit.set_thread_count(1)
    scorer = Scorer(sides, job.score)
    run = runner.record(sides, folder, verbose=False, watch=scorer.step)
    figures = {
        key: value for key, value in run.summary.items() if not isinstance(value, dict | list)
    }
    del figures["format"]
    levels = np.array([poi["brightness"] for poi in run.pois if poi["brightness"] is not None])
    if len(levels):
        figures["mean_brightness"] = round(float(levels.mean()), 4)
        figures["bright_share"] = round(float(np.mean(levels > BRIGHT)), 4)
        figures["legible_share"] = round(figures["legible"] / figures["inspected"], 4)
    figures |= {f"reward_{name}": len(t_s) for name, t_s in scorer.times_s().items()}
    if not job.details:
        return {"figures": figures}
    scores = {"rewards": scorer.times_s(), "brightest": scorer.brightest.round(4).tolist()}
    return {"figures": figures, **scores, **_details(run, sides.world.ephemeris)}


def _details(run: Run, ephemeris: Ephemeris) -> dict[str, Any]:
    """Return each POI, and the next frame that admitted one from each of Fig. 4's times."""
    seen = sorted((poi for poi in run.pois if poi["frame"]), key=lambda poi: poi["t_s"])
    for poi in seen:
        poi["sun_fraction"] = float(ephemeris.sun_fraction(np.array([poi["t_s"]]))[0])
    names: list[str | None] = []
    for t_s in FRAME_TIMES_S:
        later = (poi["frame"] for poi in seen if poi["t_s"] >= t_s and poi["frame"] not in names)
        names.append(next(later, None))
    pngs = {n: base64.b64encode((run.folder / n).read_bytes()).decode() for n in names if n}
    return {"pois": run.pois, "frame_names": names, "pngs": pngs}
