"""A campaign's folder: one file for each finished run, so that it can be resumed."""

import json
from pathlib import Path
from typing import Any

from gnc_core.errors import InputError
from sunward.campaign.jobs import Job
from sunward.campaign.origin import libraries, ours
from sunward.record.folder import FORMAT, check_unused, write_whole

_MANIFEST = "campaign.json"


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but a campaign that this installation made."""
    if not (folder / _MANIFEST).is_file():
        check_unused(folder)
        return
    then = _read(folder / _MANIFEST).get("made_with", {})
    if changed := [what for what, now in _made_with().items() if then.get(what) != now]:
        cause = (
            f"The installation that flew '{folder}' differs in its {' and '.join(changed)}"
            if then
            else f"'{folder}' does not record which code flew it"
        )
        kept = (
            f"results.csv holds its table, and `sunward report {folder}` shows it"
            if (folder / "results.parquet").is_file()
            else "its finished runs are in runs/, and the installation that began it can finish it"
        )
        raise InputError(
            f"{cause}, so it is not resumed. It is left as it is: {kept}. To fly the study again, "
            "give --out a new folder."
        )


def _made_with() -> dict[str, str]:
    return ours() | libraries()


class Store:
    """Takes a new folder, or one whose runs are all in this study, which may have grown."""

    def __init__(self, folder: Path, jobs: list[Job]) -> None:
        self._runs, manifest = folder / "runs", folder / _MANIFEST
        keys = [job.key for job in jobs]
        if manifest.is_file() and not set(_read(manifest).get("runs", [None])) <= set(keys):
            raise InputError(
                f"'{folder}' was made by a different study, or with other files, weights or "
                "plug-ins. "
                "Choose another with --out."
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot create '{folder}': {error.strerror}. Choose another with --out."
            ) from error
        write_whole(
            manifest, json.dumps({"format": FORMAT, "made_with": _made_with(), "runs": keys})
        )
        self._runs.mkdir(exist_ok=True)

    def finished(self, job: Job) -> bool:
        """Return whether the job has flown to its end. One that met an error is tried again."""
        result = self.load(job)
        return bool(result) and "error" not in result

    def load(self, job: Job) -> dict[str, Any]:
        """Return a job's result, which is empty if there is none."""
        return _read(self._runs / f"{job.key}.json")

    def save(self, job: Job, result: dict[str, Any]) -> None:
        """Keep a job's result."""
        write_whole(self._runs / f"{job.key}.json", json.dumps(result))


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # A power cut can leave a file empty.
        return {}
