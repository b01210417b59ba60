"""What became of each POI: pois.csv, and the frames that it names."""

from pathlib import Path

import numpy as np
from PIL import Image

from gnc_core.camera import brightness
from gnc_core.chance import admitted
from gnc_core.messages import Observations, Truth
from sunward.assembly import Assembly
from sunward.record.damage_log import DamageLog
from sunward.record.folder import csv_text, write_whole

_SIGHTING = ("t_s", "frame", "u_px", "v_px", "brightness", "score", "legible")


class PoiLog:
    """Admits POIs by the same draw as the planner, and grades each against the truth."""

    def __init__(self, assembly: Assembly, folder: Path) -> None:
        self._assembly, self._folder, count = assembly, folder, len(assembly.scene.pois)
        self.inspected_s = np.full(count, np.inf)
        self.frames = 0
        self._damage = DamageLog(assembly, folder)
        searched = assembly.mission.record.can_be_legible
        self._can_be_legible = assembly.can_be_legible if searched else None
        self._pictured = np.zeros(count, bool)
        self._sightings: dict[int, dict[str, object]] = {}
        self._header, self._lines, self._stale = "", [""] * count, set(range(count))

    def observe(self, truth: Truth, observations: Observations) -> bool:
        """Take in a frame and its answer. Return whether they told anything new."""
        assert truth.frame is not None
        assembly, image, t_s = self._assembly, truth.frame.image, truth.frame.t_s
        self.frames += 1
        views = assembly.true_scene.in_frame(truth.state, assembly.ephemeris)[0]
        self._pictured[views.poi_id[views.unshadowed & (views.sun_fraction > 0)]] = True
        new = admitted(assembly.mission.seed, observations)
        new &= np.isinf(self.inspected_s[observations.poi_id])
        name = f"frames/{self.frames:05d}.png" if image.size else None
        searched = name and self._damage.observe(observations, image, name)
        self._stale.update(views.poi_id.tolist(), observations.poi_id.tolist())
        if not (new.any() or searched):
            return False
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
        return True

    def save(self, ending: str) -> None:
        """Write pois.csv, spelling out again only the rows that may have changed."""
        ids = range(len(self.inspected_s)) if ending else sorted(self._stale)
        for i in ids:
            self._header, self._lines[i] = csv_text([self._row(i, ending)]).split("\n", 1)
        if ids:
            write_whole(self._folder / "pois.csv", "".join([self._header, "\n", *self._lines]))
        self._stale.clear()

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
        if obstacle := self._assembly.lightable.obstacle(i):
            return obstacle
        if self._pictured[i]:
            return "pictures not good enough"
        return "out of fuel" if ending == "out_of_fuel" else "out of time"

    def summary(self) -> dict[str, object]:
        """Return the entries of summary.json that are about POIs."""
        inspected, lightable = np.isfinite(self.inspected_s), self._assembly.lightable
        legible = sum(s.get("legible") == 1 for s in self._sightings.values())
        can = self._can_be_legible
        return {
            "pois": len(inspected),
            "lightable": int(lightable.mask.sum()),
            "inspected": int(inspected.sum()),
            "inspected_lightable": int((inspected & lightable.mask).sum()),
            "legible": legible if self._assembly.mission.camera.enabled else None,
            "can_be_legible": None if can is None else int(can.sum()),
            "inspected_can_be_legible": None if can is None else int((can & inspected).sum()),
            **self._damage.summary(inspected),
            "t95_s": lightable.t95_s(self.inspected_s),
            "t95_bound_s": lightable.t95_s(lightable.first_lit_s),
        }
