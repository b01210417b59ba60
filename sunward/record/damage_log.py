"""The verdicts on the POIs beside the damage that was planted, for the run folder."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from gnc_core.findings import CHECKED_FEATURES, PICTURE_PX, Verdict
from gnc_core.messages import Observations
from inspection_scene.surface.elements import around_pois
from sunward.record.folder import write_png
from sunward.sides.world import World

_SHOWN_PX = 128
_RING_PX, _RING_COLOR = 17, "#ff3b30"
_FOUND = (Verdict.NEEDS_SECOND_LOOK, Verdict.SUSPECT)
_COLUMNS = ("damage_score", "damage_frame", "damage_u_px", "damage_v_px")


class _Shown(NamedTuple):
    evidence: float
    frame: str
    finding: np.void
    seen: Image.Image


class DamageLog:
    """Keeps each POI's last verdict, and writes its most telling look to `looks/`."""

    def __init__(self, world: World, folder: Path) -> None:
        self._world, self._folder = world, folder
        pois = world.true_scene.pois  # Damage is where the parts really are.
        self._radius_m = CHECKED_FEATURES * world.scene.feature_size_m
        self._verdicts = np.zeros(len(pois), np.uint8)
        self._looks: dict[int, list[_Shown]] = {}
        self._cells: dict[int, tuple[object, ...]] = {}
        self._planted = np.full(len(pois), "", object)
        for damage in world.damage:
            self._planted[damage.touches(pois, self._radius_m) & (self._planted == "")] = (
                damage.kind
            )
            if damage.site.poi_id is not None:
                self._planted[damage.site.poi_id] = damage.kind

    def observe(self, observations: Observations, image: np.ndarray, frame: str) -> bool:
        """Take in the findings in a frame. Return whether there were any."""
        findings = observations.findings
        if findings is None or not findings["verdict"].any():
            return False
        (self._folder / "looks").mkdir(exist_ok=True)
        for i, finding in zip(observations.poi_id.tolist(), findings, strict=True):
            if finding["verdict"]:
                seen = Image.fromarray(image).crop(finding["window_px"].tolist())
                self._note(i, _Shown(float(finding["damage_score"]), frame, finding.copy(), seen))
        return True

    def _note(self, i: int, look: _Shown) -> None:
        """Show the look that speaks most for damage if any was found, and else most against."""
        was_found = self._verdicts[i] in _FOUND
        looks, self._verdicts[i] = self._looks.setdefault(i, []), look.finding["verdict"]
        looks.append(look)
        found = self._verdicts[i] in _FOUND
        shown = (max if found else min)(looks, key=lambda look: look.evidence)
        place = shown.finding["place_px"].tolist() if found else (None, None)
        self._cells[i] = round(sum(look.evidence for look in looks), 2), shown.frame, *place
        if shown is look or found != was_found:
            write_png(self._folder / f"looks/{i}.png", _side_by_side(shown, found))

    def columns(self, i: int, inspected: bool) -> dict[str, object]:
        """Return a POI's cells in pois.csv."""
        return {
            "damage_planted": int(bool(self._planted[i])),
            "damage_kind": self._planted[i],
            "damage_flagged": int(self._verdicts[i] == Verdict.SUSPECT),
            "verdict": Verdict(self._verdicts[i]).label if inspected else None,
            **dict(zip(_COLUMNS, self._cells.get(i, (None,) * 4), strict=True)),
        }

    def summary(self, inspected: np.ndarray) -> dict[str, object]:
        """Return the entries of summary.json."""
        verdicts, planted = self._verdicts, self._planted != ""
        flagged = verdicts == Verdict.SUSPECT
        return {
            "verdicts": {v.name.lower(): int(np.sum(inspected & (verdicts == v))) for v in Verdict},
            "damage_planted": int(planted.sum()),
            "damage_planted_inspected": int(np.sum(planted & inspected)),
            "damage_flagged": int(flagged.sum()),
            "damage_flagged_sound": int(np.sum(flagged & ~planted)),
            "checked_radius_m": self._radius_m,
        }

    def checked_share(self) -> float:
        """Return the share of the outer area around nominal and suspect POIs, for want of a map."""
        checked = np.isin(self._verdicts, (Verdict.NOMINAL, Verdict.SUSPECT))
        if not checked.any():
            return 0.0
        area_m2, (poi_id, element_id) = self._world.elements.area_m2, self._around
        return round(area_m2[np.unique(element_id[checked[poi_id]])].sum() / area_m2.sum(), 4)

    @cached_property
    def _around(self) -> tuple[np.ndarray, np.ndarray]:
        return around_pois(self._world.scene, self._world.elements)


def _side_by_side(look: _Shown, ringed: bool) -> np.ndarray:
    """Return the window as seen and as expected."""
    finding, seen, size = look.finding, look.seen, (_SHOWN_PX, _SHOWN_PX)
    expected = Image.fromarray(finding["expected"].reshape(PICTURE_PX, PICTURE_PX, 3))
    centre = _SHOWN_PX * (finding["place_px"] + 0.5 - finding["window_px"][:2]) / seen.size
    halves = [half.resize(size, Image.Resampling.BICUBIC) for half in (seen, expected)]
    for half in halves if ringed else ():
        ring = [*(centre - _RING_PX), *(centre + _RING_PX)]
        ImageDraw.Draw(half).ellipse(ring, outline=_RING_COLOR, width=2)
    return np.hstack([np.asarray(half) for half in halves])
