"""Inspection: a picture in, POIs with their nu and changes of the surface map out."""

from dataclasses import replace

import numpy as np

from gnc_core.camera import Camera
from gnc_core.chance import observed
from gnc_core.findings import FINDING
from gnc_core.messages import Frame, Observations, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.views import Metric, Picture
from inspection_metric.damage.detector import Detector
from inspection_metric.damage.examiner import Examiner
from inspection_metric.damage.poi_verdicts import PoiVerdicts
from inspection_scene.scene import Scene
from inspection_scene.surface.map import SurfaceMap


class Inspector:
    """Finds the POIs in a picture, has the metric judge them, and looks for damage.

    It needs no orbit, state or simulator.
    """

    def __init__(
        self,
        scene: Scene,
        metric: Metric,
        seed: int,
        search: tuple[Examiner, SurfaceMap] | None = None,
    ) -> None:
        self._scene, self._metric, self._seed = scene, metric, seed
        self._search = search and (
            search[0],
            Detector(search[1], scene.feature_size_m),
            PoiVerdicts(scene, search[1]),
        )

    def step(self, picture: Picture) -> Observations:
        """Return every POI in view, even those whose nu is zero."""
        sun = picture.light.sun_target[None], np.array([picture.light.sun_fraction])
        views, uv_px = self._scene.seen_from(*picture.pose, *sun)
        nu = self._metric.score(views, picture.image, uv_px) if len(views) else np.zeros(0)
        observations = observed(self._seed, picture.t_s, views.poi_id, nu)
        if not self._search:
            return observations
        examiner, detector, verdicts = self._search
        survey = detector.step(picture.t_s, look := examiner.examine(picture))
        ids, news = verdicts.step(look, views.poi_id[observations.admitted])
        listed = np.union1d(views.poi_id, ids)  # What is beside a POI may be in view without it.
        findings, all_nu = np.zeros(len(listed), FINDING), np.zeros(len(listed))
        findings[listed.searchsorted(ids)], all_nu[listed.searchsorted(views.poi_id)] = news, nu
        return replace(observed(self._seed, picture.t_s, listed, all_nu, findings), survey=survey)


class OnboardInspector:
    """The inspection component, which places a frame by the estimate and lights it by the orbit."""

    def __init__(self, inspector: Inspector, camera: Camera, ephemeris: Ephemeris) -> None:
        self._inspector, self._camera, self._ephemeris = inspector, camera, ephemeris

    def step(self, state: State, frame: Frame) -> Observations:
        """Return the answer to a frame that was taken in a state."""
        pose, light = self._camera.pose_in_target(state), self._ephemeris.lighting(frame.t_s)
        return self._inspector.step(Picture(frame.t_s, frame.image, pose, light))
