"""What became of each POI, beside what the truth allowed."""

import numpy as np

from gnc_core.camera import brightness
from gnc_core.messages import Observations, Truth
from gnc_core.orbits.ephemeris import Ephemeris
from inspection_scene.pois.lightable import Lightable
from inspection_scene.scene import Scene
from orbit_sim.grading.judge import Judge
from orbit_sim.imager import Imager


class PoiGrades:
    """Grades the frame that first admits each POI, and knows why the others were missed."""

    def __init__(
        self,
        scene: Scene,
        ephemeris: Ephemeris,
        imager: Imager,
        lightable: Lightable,
        can_be_legible: np.ndarray | None,
    ) -> None:
        self._scene, self._ephemeris, self._imager = scene, ephemeris, imager
        self.lightable, self.can_be_legible = lightable, can_be_legible
        self.inspected_s = np.full(len(scene.pois), np.inf)
        self.sightings: dict[int, dict[str, object]] = {}
        """The cells of pois.csv that describe the frame that admitted a POI."""
        self._pictured = np.zeros(len(scene.pois), bool)

    def observe(self, truth: Truth, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
        """Take in a frame and its answer. Return the POIs that it admits anew, and all in view."""
        assert truth.frame is not None
        scene, image = self._scene, truth.frame.image
        views = scene.in_frame(truth.state, self._ephemeris)[0]
        self._pictured[views.poi_id[views.unshadowed & (views.sun_fraction > 0)]] = True
        new = observations.admitted & np.isinf(self.inspected_s[observations.poi_id])
        ids = observations.poi_id[new]
        if ids.size:
            self.inspected_s[ids] = truth.frame.t_s
            pixels = scene.project(*self._imager.pose(truth.state))[ids]
            inside = scene.camera.pinhole.contains(pixels)
            legible = Judge(scene, self._imager).legible(truth.state, ids) if image.size else None
        for k, (i, nu) in enumerate(zip(ids.tolist(), observations.nu[new], strict=True)):
            sighting = self.sightings[i] = {"t_s": truth.frame.t_s, "score": round(nu, 4)}
            if inside[k]:
                sighting["u_px"], sighting["v_px"] = pixels[k].round(2)
            if legible is not None:
                sighting["legible"] = int(legible[k])
                sighting["brightness"] = (
                    brightness(image, pixels[[k]])[0].round(4) if inside[k] else None
                )
        return ids, views.poi_id

    def reason(self, i: int, ending: str) -> str:
        """Return why a POI was missed."""
        if obstacle := self.lightable.obstacle(i):
            return obstacle
        if self._pictured[i]:
            return "pictures not good enough"
        return "out of fuel" if ending == "out_of_fuel" else "out of time"

    def summary(self) -> dict[str, object]:
        """Return the entries of summary.json that are about POIs."""
        inspected, lightable, can = (
            np.isfinite(self.inspected_s),
            self.lightable,
            self.can_be_legible,
        )
        legible = sum(s.get("legible") == 1 for s in self.sightings.values())
        return {
            "pois": len(inspected),
            "lightable": int(lightable.mask.sum()),
            "inspected": int(inspected.sum()),
            "inspected_lightable": int((inspected & lightable.mask).sum()),
            "legible": legible if self._imager.settings.enabled else None,
            "can_be_legible": None if can is None else int(can.sum()),
            "inspected_can_be_legible": None if can is None else int((can & inspected).sum()),
            "t95_s": lightable.t95_s(self.inspected_s),
            "t95_bound_s": lightable.t95_s(lightable.first_lit_s),
        }
