"""J_j(pi_i): the POIs that a flight's frames inspect under metrics that did not steer it."""

import numpy as np

from gnc_core.camera import brightness
from gnc_core.messages import Step
from sunward.sides.together import Sides

JUDGE = "judge"


class Scorer:
    """Applies Eq. 4 to every frame under each metric, with the same draws as the flight's own.

    If there are metrics and pictures, the judge scores too: a POI counts once it is legible.
    """

    def __init__(self, sides: Sides, metrics: tuple[str, ...]) -> None:
        self._sides, scene = sides, sides.world.scene
        self._inspectors = {name: sides.flight.inspector(name) for name in metrics}
        names = (*metrics, JUDGE) if metrics and sides.mission.camera.enabled else metrics
        self._first_s = {name: np.full(len(scene.pois), np.inf) for name in names}
        self.brightest = np.zeros(len(scene.pois))
        """Each POI's highest brightness in any frame that the judge was shown."""

    def step(self, step: Step) -> None:
        """Take in one step."""
        if (frame := step.truth.frame) is None:
            return
        mission = self._sides.mission
        for name, inspector in self._inspectors.items():
            own = step.observations if name == mission.metric else None
            observations = own or inspector.step(step.estimate, frame)
            passed = observations.poi_id[observations.admitted]
            np.minimum.at(self._first_s[name], passed, frame.t_s)
        if JUDGE in self._first_s:
            sides, state, first_s = self._sides, step.truth.state, self._first_s[JUDGE]
            views, uv_px = sides.world.true_scene.in_frame(state, sides.world.ephemeris)
            np.maximum.at(self.brightest, views.poi_id, brightness(frame.image, uv_px))
            if len(wanted := views.poi_id[np.isinf(first_s[views.poi_id])]):
                first_s[wanted[sides.grading.judge.legible(state, wanted)]] = frame.t_s

    def times_s(self) -> dict[str, list[float]]:
        """Return, for each metric, the times at which it gained a POI."""
        return {name: sorted(t[np.isfinite(t)].tolist()) for name, t in self._first_s.items()}
