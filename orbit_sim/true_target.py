"""How the true world differs from the flight software's model. Flight code never reads this."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from gnc_core.camera import CameraSettings
from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.rotations import unit
from gnc_core.settings import Settings, Vector3
from inspection_scene.load.patterns import first_matches
from inspection_scene.model import Material, Part, Pois, TargetModel
from inspection_scene.rays import tangent_frames

_Points = TypeVar("_Points", bound=Pois)


class TruthSettings(Settings):
    """What the flight software does not know. Only the simulator and the grading see it."""

    turn_parts: tuple[str, ...] = ()
    """Patterns on a part's path, material or class. The parts that match turn as one body."""
    turn_deg: float = Field(30.0, ge=-180, le=180)
    """How far they turn, about an axis through their middle."""
    turn_axis: Vector3 | None = None
    """That axis, in the target frame. Default: along their length, as a solar wing turns."""
    stray_size_m: float = Field(0.0, ge=0, le=2000)
    """Side of a stray square sheet that faces the target's centre and casts a shadow; 0 is none."""
    stray_position_m: Vector3 | None = None
    """Its centre, in the target frame. Default: half of the bounding radius toward the Sun's mean
    direction."""
    stray_albedo: float = Field(0.0, ge=0, le=1)
    """Its reflectance. A bright sheet can pass for the surface that it hides."""
    defocus_px: float = Field(0.0, ge=0, le=50)
    """Gaussian blur that adds in quadrature to `camera.blur_px`."""
    exposure_error_ev: float = Field(0.0, ge=-20, le=20)
    """Stops that add to `camera.exposure_ev`."""
    pointing_error_px: float = Field(0.0, ge=0, le=50)
    """Each frame is shifted by this much, in a direction of its own."""
    albedo_error: float = Field(0.0, ge=0, le=1)
    """Each material is brighter or darker by this share, at the toss of a coin."""
    sun_error_deg: float = Field(0.0, ge=0, le=30)
    """The sunlight in frames comes from this far off the ephemeris, to one side all mission."""
    attitude_error_deg: Vector3 = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw that add to `target_motion.rpy_deg`."""
    drag_scale: float | None = Field(None, ge=0, le=10)
    """True drag over what is believed. Default: off by `environment.model_error`."""

    @model_validator(mode="after")
    def _directions(self) -> "TruthSettings":
        for key in ("turn_axis", "stray_position_m"):
            if getattr(self, key) is not None and not 0 < math.hypot(*getattr(self, key)) < 1e6:
                raise ValueError(f"truth.{key} needs a length above 0 and under a million")
        return self

    def motion(self, nominal: TargetMotionSettings) -> TargetMotionSettings:
        """Return the target's attitude as it really is."""
        rpy_deg = np.add(nominal.resolved().rpy_deg or 0, self.attitude_error_deg)
        return nominal.model_copy(update={"rpy_deg": tuple(rpy_deg.tolist())})

    def camera(self, nominal: CameraSettings) -> CameraSettings:
        """Return the camera as it really is."""
        return nominal.model_copy(
            update={
                "blur_px": math.hypot(nominal.blur_px, self.defocus_px),
                "exposure_ev": nominal.exposure_ev + self.exposure_error_ev,
            }
        )


def true_target(
    model: TargetModel, pois: Pois, truth: TruthSettings, ephemeris: Ephemeris
) -> tuple[TargetModel, Pois]:
    """Return the target and its POIs as they really are: the same objects, if nothing differs.

    Parts, classes and POIs keep their ids.
    """
    model, pois = turned(model, pois, truth)
    if truth.stray_size_m:
        model = replace(model, parts=(*model.parts, _stray(model, truth, ephemeris)))
    return model, pois


def weathered(model: TargetModel, truth: TruthSettings, seed: int) -> TargetModel:
    """Return the model with each material's albedo off by `truth.albedo_error`."""
    rng, true = generator(seed, "albedo"), {}
    for material in dict.fromkeys(part.material for part in model.parts):
        red, green, blue = np.array(material.base_color) * (
            1 + truth.albedo_error * rng.choice([-1, 1])
        )
        true[material] = replace(material, base_color=(red, green, blue))
    return replace(model, parts=tuple(replace(p, material=true[p.material]) for p in model.parts))


def turned(model: TargetModel, pois: _Points, truth: TruthSettings) -> tuple[TargetModel, _Points]:
    """Return the model with `truth.turn_parts` turned, and the points that ride on it."""
    if not truth.turn_parts:
        return model, pois
    names = [(part.path, part.material.name, part.class_name) for part in model.parts]
    ids = np.flatnonzero(
        [bool(match) for match in first_matches(truth.turn_parts, names, "truth.turn_parts")]
    )
    triangles = np.concatenate([model.parts[i].vertices_m[model.parts[i].faces] for i in ids])
    area = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1)
    # A triangle has the same second moments as its corners with nine times its centroid.
    points_m = np.hstack([triangles, triangles.mean(axis=1, keepdims=True)]).reshape(-1, 3)
    weights = np.outer(area, [1, 1, 1, 9]).ravel()
    pivot_m = np.average(points_m, axis=0, weights=weights)
    length = np.linalg.eigh(np.cov(points_m.T, aweights=weights))[1][:, -1]
    axis = np.array(truth.turn_axis or length * np.sign(length[np.abs(length).argmax()]))
    turn = Rotation.from_rotvec(unit(axis) * truth.turn_deg, degrees=True).as_matrix().T

    parts = list(model.parts)
    for i in ids:
        normals = parts[i].normals
        parts[i] = replace(
            parts[i],
            vertices_m=((parts[i].vertices_m - pivot_m) @ turn + pivot_m).astype(np.float32),
            normals=None if normals is None else (normals @ turn).astype(np.float32),
        )
    moved = np.isin(pois.part_id, ids)[:, None]
    return replace(model, parts=tuple(parts)), replace(
        pois,
        r_target_m=np.where(moved, (pois.r_target_m - pivot_m) @ turn + pivot_m, pois.r_target_m),
        normal_target=np.where(moved, pois.normal_target @ turn, pois.normal_target),
    )


def _stray(model: TargetModel, truth: TruthSettings, ephemeris: Ephemeris) -> Part:
    if truth.stray_position_m:
        centre_m = np.array(truth.stray_position_m)
    else:
        t_s = np.linspace(0, ephemeris.duration_s, 181)
        sun = (ephemeris.sun_fraction(t_s) + 1e-6) @ ephemeris.sun_target(t_s)
        centre_m = unit(sun) * model.radius_m / 2
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * truth.stray_size_m / 2
    corners_m = centre_m + square @ tangent_frames(unit(centre_m)[None])[0, :2]
    if np.linalg.norm(corners_m[0]) > model.radius_m:
        raise InputError(
            f"The stray sheet reaches {np.linalg.norm(corners_m[0]):.4g} m from the target's "
            f"centre, outside its bounding radius of {model.radius_m:.4g} m, where the chaser "
            "could hit it. Lower 'truth.stray_size_m', or move 'truth.stray_position_m' inward."
        )
    albedo = truth.stray_albedo
    material = Material("stray", (albedo, albedo, albedo), metallic=1.0, roughness=1.0)
    faces = np.array([[0, 1, 2], [0, 2, 3]], np.int32)
    return Part("stray", model.classes[0], material, corners_m.astype(np.float32), faces)
