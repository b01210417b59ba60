"""What has been inspected, which pictures have disappointed, and what can still be hoped for."""

import numpy as np

from gnc_core.findings import OTHER_GEOMETRY_RAD, Verdict
from gnc_core.messages import Observations
from gnc_core.rotations import dot
from gnc_core.storage.compiled import compiled
from gnc_core.views import FrameViews, Views
from gnc_planning.outlook import Outlook
from gnc_planning.safety.settings import SafetySettings

_REMEMBERED_FAILURES = 24
_SAME_GEOMETRY_RAD = 0.25
_IN_SHADE = 0.6
"""What a second look in shade is worth, beside one in sunlight."""
_SECOND_LOOK_NOVELTY = 1 - 0.9 * np.exp(-0.5 * (1.2 * OTHER_GEOMETRY_RAD / _SAME_GEOMETRY_RAD) ** 2)


class Progress:
    """The inspection state z, and the forecast corrected by what frames have shown."""

    def __init__(
        self, outlook: Outlook, min_nu: float, safety: SafetySettings, from_s: float = 0.0
    ) -> None:
        self._outlook, self._min_nu, count = outlook, min_nu, len(outlook.scene.pois)
        self.inspected = np.zeros(count, bool)
        self._doubted = np.zeros(count, bool)
        """Inspected, but waiting for a second look for damage."""
        self.trust = np.ones(count)
        """Falls for a POI each time that it scores below its forecast."""
        self.safety = safety
        """The constraints to plan within, widened by the estimate's errors at each routing."""
        self._failure_count = np.zeros(count, np.int64)
        self._failures = np.zeros((count, _REMEMBERED_FAILURES, 7))
        ephemeris = outlook.ephemeris
        samples = np.clip(ephemeris.duration_s * ephemeris.turn_radps / np.radians(5), 8, 400)
        self._hope_s, step_s = np.linspace(0, ephemeris.duration_s, int(samples), retstep=True)
        self._hope_s = self._hope_s[max(int(self._hope_s.searchsorted(from_s)) - 1, 0) :]
        best = outlook.at(self._hope_s, float(step_s))[0]
        self._hope = np.maximum.accumulate(best[::-1])[::-1]

    def take_over(self, other: "Progress", theirs: np.ndarray, ours: np.ndarray) -> None:
        """Remember how some POIs have disappointed, which had other ids before."""
        self.trust[ours], self._failures[ours] = other.trust[theirs], other._failures[theirs]
        self._failure_count[ours] = other._failure_count[theirs]

    @property
    def wanted(self) -> np.ndarray:
        """The ids of the POIs that are not yet inspected, or that need a second look."""
        return np.flatnonzero(~self.inspected | self._doubted)

    @property
    def disappointed(self) -> bool:
        """Whether any POI that is not yet inspected has scored below its forecast."""
        return bool(np.any(self.trust[~self.inspected] < 1))

    def update(self, views: FrameViews, uv_px: np.ndarray, observations: Observations) -> None:
        """Take in the answer to a frame, given the POIs that are in it and their pixels."""
        outlook = self._outlook
        self.inspected[observations.poi_id[observations.admitted]] = True
        nu = np.zeros(len(self.inspected))
        nu[observations.poi_id] = observations.nu
        if observations.findings is not None:
            self._note_doubts(observations.poi_id, observations.findings["verdict"], views)
        # A patch that the frame's edge cuts says little about that geometry.
        pinhole = outlook.scene.camera.pinhole
        inside_px = (pinhole.centre_px - np.abs(uv_px - pinhole.centre_px)).min(axis=1)
        whole = inside_px * views.range_m >= pinhole.focal_px * outlook.scene.patch_size_m / 2
        aimed = (
            -np.sum(views.to_camera * views.R_target_cam[:, :, 2], axis=1) >= pinhole.cos_half_field
        )
        views = views[~self.inspected[views.poi_id] & (whole | aimed)]
        if not len(views):
            return
        forecast = outlook.forecast(views)
        shortfall = forecast - nu[views.poi_id]
        failed = shortfall > self._min_nu / 2
        self._remember(views[failed], shortfall[failed], shortfall[failed] / forecast[failed])

    def _note_doubts(self, poi_id: np.ndarray, verdict: np.ndarray, views: Views) -> None:
        """A fresh look that leaves a POI in doubt counts as a failure, so the next one differs."""
        self._doubted[poi_id[verdict > 0]] = verdict[verdict > 0] == Verdict.NEEDS_SECOND_LOOK
        views = views[self._doubted[views.poi_id]]
        views = views[self.expected(views) > 0]
        self._remember(views, np.ones(len(views)), np.ones(len(views)))

    def _remember(self, views: Views, shortfall: np.ndarray, share: np.ndarray) -> None:
        poi_id = views.poi_id
        self.trust[poi_id] *= 1 - 0.1 * shortfall
        self._failures[poi_id, self._failure_count[poi_id] % _REMEMBERED_FAILURES] = np.c_[
            views.to_camera, views.to_sun, share
        ]
        self._failure_count[poi_id] += 1

    def expected(self, views: Views) -> np.ndarray:
        """Return the forecast, lowered near any geometry in which a POI has disappointed."""
        if not len(views):
            return np.zeros(0)
        novelty = _novelty(
            views.poi_id, views.to_camera, views.to_sun, self._failures, self._failure_count
        )
        fresh = (views.sun_fraction > 0) & (novelty >= _SECOND_LOOK_NOVELTY)
        doubted = self._doubted[views.poi_id]
        novelty[doubted] *= (fresh * np.where(views.unshadowed, 1, _IN_SHADE))[doubted]
        return self._outlook.forecast(views) * self.trust[views.poi_id] * novelty

    def failed_views(self, poi_id: int) -> np.ndarray:
        """Return the directions from which a POI has disappointed, shape (N, 3)."""
        return self._failures[poi_id, : self._failure_count[poi_id], :3]

    def hopeful(self, t_s: float) -> np.ndarray:
        """Return the ids of the wanted POIs that some later view could still inspect."""
        best = self._hope[max(int(self._hope_s.searchsorted(t_s)) - 1, 0)] * self.trust
        return self.wanted[best[self.wanted] >= self._min_nu]


@compiled()
def _novelty(
    poi_id: np.ndarray,
    to_camera: np.ndarray,
    to_sun: np.ndarray,
    failures: np.ndarray,
    failure_count: np.ndarray,
) -> np.ndarray:
    """Return 1 far from every failure, and down to 0.1 for each one in the same view and light."""
    novelty = np.ones(len(poi_id))
    for i, j in enumerate(poi_id):
        for failure in failures[j, : failure_count[j]]:
            likeness = dot(failure[:3], to_camera[i]) + dot(failure[3:], to_sun[i]) - 2
            novelty[i] *= 1 - 0.9 * failure[6] * np.exp(likeness / _SAME_GEOMETRY_RAD**2)
    return novelty
