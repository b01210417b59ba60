"""pois.csv."""

from pathlib import Path

import numpy as np

from gnc_core.messages import Observations, Truth
from sunward.record.damage_log import DamageLog
from sunward.record.folder import csv_text, write_whole
from sunward.sides.grading import Grading

_SIGHTING = ("t_s", "frame", "u_px", "v_px", "brightness", "score", "legible")


class PoiLog:
    """Writes what `PoiGrades` and `DamageLog` make of the frames."""

    def __init__(self, grading: Grading, folder: Path) -> None:
        self._scene, self._folder, count = grading.world.scene, folder, len(grading.lightable.mask)
        self.grades, self._damage = grading.pois(), DamageLog(grading.world, folder)
        self._header, self._lines, self._stale = "", [""] * count, set(range(count))

    def observe(self, truth: Truth, observations: Observations, name: str | None) -> bool:
        """Take in a frame, its answer and its file's name. Return whether it tells anything new."""
        assert truth.frame is not None
        image = truth.frame.image
        new, in_view = self.grades.observe(truth, observations)
        news = bool(name and self._damage.observe(observations, image, name)) or bool(new.size)
        self._stale.update(in_view.tolist(), observations.poi_id.tolist())
        for i in new.tolist():
            self.grades.sightings[i]["frame"] = name
        return news

    def save(self, ending: str) -> None:
        """Write pois.csv, spelling out again only the rows that may have changed."""
        ids = range(len(self._lines)) if ending else sorted(self._stale)
        for i in ids:
            self._header, self._lines[i] = csv_text([self._row(i, ending)]).split("\n", 1)
        if ids:
            write_whole(self._folder / "pois.csv", "".join([self._header, "\n", *self._lines]))
        self._stale.clear()

    def summary(self, mapped: bool) -> dict[str, object]:
        """Return the entries of summary.json that are about POIs and their damage."""
        entries = self.grades.summary() | self._damage.summary(np.isfinite(self.grades.inspected_s))
        return entries if mapped else entries | {"checked_area_share": self._damage.checked_share()}

    def _row(self, i: int, ending: str) -> dict[str, object]:
        model, pois, grades = self._scene.model, self._scene.pois, self.grades
        sighting, can = grades.sightings.get(i, {}), grades.can_be_legible
        return {
            "id": i,
            "name": pois.names[i],
            "class": model.classes[pois.class_id[i]],
            "part": model.parts[pois.part_id[i]].path,
            **dict(zip(("x_m", "y_m", "z_m"), pois.r_target_m[i].round(5).tolist(), strict=True)),
            "lightable": int(grades.lightable.mask[i]),
            "can_be_legible": None if can is None else int(can[i]),
            "inspected": int(bool(sighting)),
            **{column: sighting.get(column) for column in _SIGHTING},
            "reason": None if sighting else grades.reason(i, ending),
            **self._damage.columns(i, bool(sighting)),
        }
