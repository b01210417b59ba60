"""Frames and labelled patches, rendered along passive orbits around a target."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, brightness
from gnc_core.chance import generator
from gnc_core.orbits.elements import OrbitSettings
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.rotations import shortest_arc
from gnc_core.views import Views
from inspection_metric.learning import Progress
from inspection_metric.patches import PatchSet, cut_patches
from inspection_scene.pois.choose import make_pois
from inspection_scene.pois.settings import PoiSettings
from inspection_scene.rays import RayCaster
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.scene import Scene
from sunward.cluster.parcel import Parcel
from sunward.sides.nominal import Nominal
from sunward.training.pipeline import Columns, joined, render_set

if TYPE_CHECKING:
    from isaac_bridge.renderer import IsaacRenderer

_ALTITUDES_M = (400e3, 400e3, 35786e3)
"""Orbits take these in turn: with eclipse and strong earthshine, and with almost none."""
_ORBITS_PER_JOB = 5
"""Fewer would not repay a worker's start."""
_POIS = 3000
_FIRST_POI_SEED = 2**32
"""Above every mission's seed, so that no flight inspects a POI that was trained on."""
_UNLIT_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Exposure:
    """One frame before it is developed, and the POIs chosen from it."""

    validation: bool
    scene: Scene
    r_cam_target_m: np.ndarray
    R_target_cam: np.ndarray
    radiance: np.ndarray
    views: Views
    uv_px: np.ndarray


class Studio:
    """Renders the orbits of one data set. It travels to a worker without what it has built."""

    def __init__(self, nominal: Nominal, seed: int) -> None:
        self._mission, self._model, self._seed = nominal.mission, nominal.model, seed
        texture = self._mission.render.earth_texture
        self._earth = Parcel.of(texture, set()) if texture else None

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("_mission", "_model", "_seed", "_earth")}

    @cached_property
    def _scenes(self) -> list[Scene]:
        """For training and for validation, each with POIs of its own."""
        mission, model, first = self._mission, self._model, _FIRST_POI_SEED + 2 * self._seed
        caster, camera = RayCaster(model), Camera.from_settings(mission.camera)
        pois = (make_pois(model, caster, PoiSettings(count=_POIS), first + k) for k in range(2))
        return [Scene(model, caster, each, mission.limits, camera) for each in pois]

    @cached_property
    def _renderer(self) -> "Renderer | IsaacRenderer":
        mission = self._mission
        if mission.render.engine == "isaac":
            from isaac_bridge.renderer import IsaacRenderer

            return IsaacRenderer(
                self._model, mission.camera, mission.chaser.radius_m, mission.render
            )
        earth = {"earth_texture": self._earth and self._earth.unpack()}
        pinhole = self._scenes[0].camera.pinhole
        return Renderer(self._model, pinhole, mission.render.model_copy(update=earth))

    def columns(self, orbits: range) -> Columns:
        """Return the fields of these orbits' `PatchSet`, and those of its views."""
        return joined(frame for orbit in orbits for frame in self._frames(orbit))

    def _frames(self, orbit: int) -> Iterator[Columns]:
        rng = generator(self._seed, f"training noise {orbit}")
        for shot in self.shots(orbit):
            image = develop(shot.radiance, self._mission.camera, rng)
            yield vars(shot.views) | {
                "patches": cut_patches(shot.scene, shot.views, image, shot.uv_px),
                "label": vote(shot),
                "brightness": brightness(image, shot.uv_px),
                "validation": np.full(len(shot.views), shot.validation),
            }

    def shots(self, orbit: int) -> Iterator[Exposure]:
        """Yield frames of the nominal target around one orbit. Every fifth is for validation.

        The target has a new tilt on each orbit, so the frames serve any orbit and attitude.
        """
        mission, validation = self._mission, orbit % 5 == 4
        rng, scene = generator(self._seed, f"training orbit {orbit}"), self._scenes[validation]
        tilt = Rotation.from_quat(rng.normal(size=4)).as_euler("xyz", degrees=True)
        ephemeris = Ephemeris(
            OrbitSettings(altitude_m=_ALTITUDES_M[orbit % len(_ALTITUDES_M)]).resolved(0.0),
            mission.environment,
            TargetMotionSettings(rpy_deg=tuple(tilt)),
            duration_orbits=0.0,
        )
        motion = RelativeMotion(ephemeris)
        t_s, r_hill_m = _passive_orbit(motion, scene, mission.training.frames, rng)
        for t, r_m in zip(t_s, ephemeris.R_hill_target(t_s).inv().apply(r_hill_m), strict=True):
            light = ephemeris.lighting(t)
            sun, sun_fraction = light.sun_target[None], np.array([light.sun_fraction])
            views = scene.views(r_m[None], sun, sun_fraction, np.arange(_POIS), exact=True)
            if not len(views):
                continue
            R_target_cam = _aim(scene, views, rng)
            uv_px = scene.project(r_m, R_target_cam)
            views = views[scene.camera.pinhole.contains(uv_px[views.poi_id])]
            views = views[_choose(scene, views, mission.training.patches, rng)]
            noise = int(rng.integers(2**31))
            radiance = self._renderer.radiance(r_m, R_target_cam, light, noise)
            uv_px = uv_px[views.poi_id]
            yield Exposure(validation, scene, r_m, R_target_cam, radiance, views, uv_px)


def render_patches(
    nominal: Nominal,
    seed: int,
    progress: Progress,
    scheduler: str | None = None,
    workers: int | None = None,
) -> PatchSet:
    """Return the data set that the mission's `training` section asks for, whoever renders it."""
    orbits = range(nominal.mission.training.orbits)
    if nominal.mission.render.engine == "isaac":  # It takes a whole GPU.
        scheduler, workers = None, 1
    jobs = [orbits[first : first + _ORBITS_PER_JOB] for first in orbits[::_ORBITS_PER_JOB]]
    columns = render_set(Studio(nominal, seed).columns, jobs, scheduler, workers, progress)
    views = Views(*(columns.pop(field.name) for field in fields(Views)))
    return PatchSet(views=views, **columns)


def vote(shot: Exposure) -> np.ndarray:
    """Return the class that most rays meet, of the 3x3 a pixel apart. The POI's own wins a tie."""
    model, pinhole = shot.scene.model, shot.scene.camera.pinhole
    uv_px = (shot.uv_px[:, None] + np.mgrid[-1:2, -1:2].reshape(2, 9).T).reshape(-1, 2)
    rays_cam = pinhole.directions(uv_px)
    part_id = shot.scene.caster.first_hit(
        shot.r_cam_target_m, rays_cam @ shot.R_target_cam.T
    ).part_id
    ballots = np.eye(len(model.classes))
    votes = ballots[model.class_of_part[part_id]] * (part_id >= 0)[:, None]
    totals = votes.reshape(-1, 9, len(ballots)).sum(axis=1) + ballots[shot.views.class_id] / 2
    return totals.argmax(axis=1)


def _passive_orbit(
    motion: RelativeMotion, scene: Scene, frames: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return times over one period and positions, on an orbit outside the keep-out sphere."""
    shape = rng.uniform(0, [1, 2 * np.pi, 2, 2 * np.pi]) + np.array([0.7, 0, 0, 0])
    t_s = (np.arange(frames) + rng.random()) * motion.period_s / frames
    r_m = motion.coast(t_s, motion.closed_orbits(0.0, shape[None])[0])[:, :3]
    closest_m = rng.uniform(1.05, 1.3) * scene.keep_out_radius_m
    return t_s, r_m * closest_m / np.linalg.norm(r_m, axis=1).min()


def _sunlit(views: Views) -> np.ndarray:
    return views.unshadowed & (views.sun_fraction > 0)


def _rarity(scene: Scene, views: Views) -> np.ndarray:
    """Return weights that give each class the same chance, however few POIs it has."""
    return 1 / np.bincount(scene.pois.class_id)[views.class_id]


def _aim(scene: Scene, views: Views, rng: np.random.Generator) -> np.ndarray:
    """Return R_target_cam toward one POI, most likely a sunlit one, at any roll."""
    weights = _rarity(scene, views) * np.where(_sunlit(views), 1, _UNLIT_SHARE)
    boresight = -views.to_camera[rng.choice(len(views), p=weights / weights.sum())]
    turn = Rotation.from_quat(shortest_arc(np.array([0.0, 0.0, 1.0]), boresight))
    return (turn * Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)])).as_matrix()


def _choose(scene: Scene, views: Views, most: int, rng: np.random.Generator) -> np.ndarray:
    """Return rows that favour small classes. Few are unlit, as those teach little."""
    order = np.argsort(rng.exponential(size=len(views)) / _rarity(scene, views))
    sunlit, unlit = _sunlit(views)[order], int(np.ceil(_UNLIT_SHARE * most))
    return np.r_[order[sunlit][: most - unlit], order[~sunlit][:unlit]]
