"""Taking an album through both passes. A picture that cannot be used is left out, with a reason."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from statistics import mode

import numpy as np

from gnc_core.camera import Camera, CameraSettings
from gnc_core.errors import InputError
from inspection_metric.damage.detector import Detector
from inspection_metric.photos.examiner import PhotoExaminer
from inspection_metric.photos.photo import Photo
from inspection_metric.photos.placer import Placed, Placer
from inspection_metric.photos.response import Sample, fit_response
from inspection_metric.photos.shading import Response
from inspection_metric.registration.moves import rough_covariance
from inspection_metric.registration.registrar import Fix, Unregistered
from inspection_scene.limits import LimitSettings
from inspection_scene.model import Pois, TargetModel
from inspection_scene.rays import RayCaster
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements, outer_elements
from inspection_scene.surface.map import SurfaceMap
from inspection_scene.surface.space import Space
from sunward.photos.album import Album
from sunward.photos.axes import Axes
from sunward.photos.baseline import Baseline
from sunward.photos.conventions import misreadings
from sunward.photos.settings import Inspection

Track = Callable[[list[int], str], Iterable[int]]
"""Shows progress through some pictures."""
_PROBES, _SAMPLED, _FEATURE_PX = 5, 48, 2.5
_LIKE_THE_REST = 0.62
"""A picture must agree with the model by this share of what the median one does."""


class Survey:
    """The pictures go by their index in the album."""

    def __init__(self, album: Album, settings: Inspection, model: TargetModel) -> None:
        self.album, self.settings, self.model, self.axes = album, settings, model, Axes(model)
        self.placed: dict[int, Placed] = {}
        self.reasons: dict[int, str] = {}
        """Why each of the others is left out."""
        self.placer, self._colour = Placer(model, settings.render), True

    def photo(self, k: int) -> Photo:
        """Read a picture, or raise `InputError`."""
        row, codes = self.album.shots[k].pose(), self.album.shots[k].codes()
        return Photo(codes, self.album.calibration, self._rough(row), self.axes.sun(row))

    def place(self, track: Track) -> None:
        """Register every picture. Refuse the album if none will, or if its poses are misread."""
        count = len(self.album.shots)
        probes = _some(list(range(count)), _PROBES)
        for k in track(probes, "Trying the poses"):
            self._place(k)
        if 2 * len(self.placed) <= len(probes):
            self._check_convention(probes)
        for k in track([k for k in range(count) if k not in probes], "Registering"):
            self._place(k)
        if not self.placed:
            reason, same = Counter(self.reasons.values()).most_common(1)[0]
            name = next(self.album.shots[k].name for k in self.reasons if self.reasons[k] == reason)
            others = f" and {same - 1} more" * (same > 1)
            raise InputError(
                f"No picture can be used. For {name!r}{others}, {reason}. Check the poses, the "
                "calibration, and that the model and its size are right."
            )
        usual = np.median([placed.agreement for placed in self.placed.values()])
        for k in [k for k, p in self.placed.items() if p.agreement < _LIKE_THE_REST * usual]:
            self.reasons[k] = "it fits the model far worse than the other pictures do"
            del self.placed[k]

    def search(self, baseline: Baseline | None, track: Track) -> None:
        """Fit the response, and search the pictures that were placed."""
        self.baseline, known = baseline, baseline.finish if baseline else None
        earlier = baseline.appearance if baseline else None
        self.examiner = PhotoExaminer(self.scene, self.elements, self.placer, earlier)
        channels = 3 if self._colour and (known is None or known.shape[1] == 3) else 1
        samples, tones = list[Sample](), list[str]()
        for k in track(_some(sorted(self.placed), _SAMPLED), "Fitting the light"):
            with self._leaving_out(k):
                tones.append((photo := self.photo(k)).usual_tone)
                samples += filter(None, [self.examiner.sample(photo, self.placed[k], channels)])
        materials = int(self.model.material_of_part.max()) + 1
        self.response: Response = fit_response(
            samples, materials, channels, mode([*tones, "srgb"]), known
        )
        self.surface = SurfaceMap(self.elements, Space(self.model.radius_m))
        detector = Detector(self.surface, self.scene.feature_size_m)
        for k in track(sorted(self.placed), "Searching"):
            with self._leaving_out(k):
                places = []
                for look, own in self.examiner.looks(self.photo(k), self.placed[k], self.response):
                    detector.step(k, look)
                    places.append(own)
                if len(places) == 1:  # One of several tiles says too little of the whole pose.
                    self.placed[k] = places[0]

    @cached_property
    def scene(self) -> Scene:
        """The model, with a feature size that the placed pictures resolve."""
        model, limits, none = self.model, self.settings.limits, np.zeros((0, 3))
        range_m = np.median([placed.range_m for placed in self.placed.values()])
        resolved_m = float(f"{_FEATURE_PX * range_m / self.album.calibration.focal_px:.2g}")
        feature_m = limits.feature_size_m or max(model.radius_m / 110, resolved_m)
        anywhere = LimitSettings(
            max_range_m=1e5, max_incidence_deg=limits.max_incidence_deg, feature_size_m=feature_m
        )
        camera, pois = (
            Camera.from_settings(CameraSettings(fov_deg=20)),
            Pois(none, none, none, none, ()),
        )
        return Scene(model, RayCaster(model), pois, anywhere.resolved(model.radius_m, 0), camera)

    @cached_property
    def elements(self) -> Elements:
        """The model's outer surface."""
        return outer_elements(self.scene)

    def _place(self, k: int) -> None:
        with self._leaving_out(k):
            photo = self.photo(k)
            self.placed[k] = self.placer.place(
                photo, np.radians(self.settings.photos.sun_error_deg)
            )
            self._colour &= photo.codes.ndim == 3

    @contextmanager
    def _leaving_out(self, k: int) -> Iterator[None]:
        try:
            yield
        except (InputError, Unregistered) as error:
            self.placed.pop(k, None)
            self.reasons[k] = str(error).rstrip(".")

    def _check_convention(self, probes: list[int]) -> None:
        """Refuse poses that register clearly better when they are read in another way."""
        photos = []
        for k in probes:
            with suppress(InputError):
                photos.append((self.album.shots[k].pose(), self.photo(k)))
        usual = max([placed.agreement for placed in self.placed.values()], default=0)
        register = self.placer.registrar.register
        for words, mend in misreadings(self.axes.metres_per_unit):
            agreements: list[float] = []
            for tried, (row, photo) in enumerate(photos):
                if tried - len(agreements) < min(2, len(photos)):
                    with suppress(Unregistered):
                        agreements.append(register(photo.grey, self._rough(mend(row)))[1])
            if len(agreements) > max(len(photos) / 2, len(self.placed)) and max(agreements) > usual:
                raise InputError(f"The pictures fit the model if {words}. Mend the poses.")

    def _rough(self, row: np.ndarray) -> Fix:
        pose, errors = self.axes.pose(row), self.settings.photos
        turn_rad, pointing_rad = np.radians([errors.turn_error_deg, errors.pointing_error_deg])
        return Fix(pose, rough_covariance(pose, turn_rad, errors.range_error, pointing_rad))


def _some(pictures: list[int], most: int) -> list[int]:
    return sorted({pictures[round(k)] for k in np.linspace(0, len(pictures) - 1, most)})
