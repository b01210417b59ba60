"""Small targets for tests of the surface map, and frames of them from chosen places."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, CameraSettings
from gnc_core.messages import State
from gnc_core.survey import CHANGE
from inspection_scene.limits import LimitSettings
from inspection_scene.model import Material, Part, Pois, TargetModel
from inspection_scene.rays import RayCaster
from inspection_scene.scene import Scene
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

FEATURE_M = 0.1
ERRORS = {"truth.pointing_error_px": 2, "truth.albedo_error": 0.2, "truth.sun_error_deg": 1}


def scene_of(*meshes, feature_m=FEATURE_M):
    parts = tuple(
        Part(f"part{k}", "hull", Material("grey"), m.vertices.astype("f4"), m.faces.astype("i4"))
        for k, m in enumerate(meshes)
    )
    model, none = TargetModel("test", parts, "test"), np.zeros((0, 3))
    limits = LimitSettings(feature_size_m=feature_m).resolved(model.radius_m, 0.1)
    camera = Camera.from_settings(CameraSettings(fov_deg=20))
    return Scene(model, RayCaster(model), Pois(none, none, none, none, ()), limits, camera)


def changes(ids, state, **fields):
    rows = np.zeros(len(ids), CHANGE)
    for name, value in ({"id": ids, "state": state, "score": 10} | fields).items():
        rows[name] = value
    return rows


def craft_mission(folder, **overrides):
    """A bus with a wing on either side and a box on top, facing the Sun with its file's +y."""
    scene = trimesh.Scene()
    for name, extents, middle, color in (
        ("bus", (1.6, 1.2, 1.6), (0, 0, 0), (0.6, 0.6, 0.6, 1)),
        ("radio", (0.5, 0.4, 0.5), (0.4, 0.8, 0.4), (0.7, 0.5, 0.1, 1)),
        ("solar_left", (2.0, 0.04, 1.2), (-2, 0, 0), (0.03, 0.05, 0.15, 1)),
        ("solar_right", (2.0, 0.04, 1.2), (2, 0, 0), (0.03, 0.05, 0.15, 1)),
    ):
        box = trimesh.creation.box(extents).apply_translation(middle)
        material = trimesh.visual.material.PBRMaterial(
            name, baseColorFactor=color, metallicFactor=0
        )
        box.visual = trimesh.visual.TextureVisuals(material=material)
        scene.add_geometry(box, node_name=name, geom_name=name)
    scene.export(folder / "craft.glb")
    settings = {
        "target.file": folder / "craft.glb",
        "target_motion": {"mode": "sun", "rpy_deg": [10, 70, 0]},
        "pois.count": 12,
        "metric": "shadow",
        "duration_orbits": 0.6,
        "orbit.phase_deg": -90,
        "camera": {"width_px": 128, "height_px": 96, "fov_deg": 40},
        "environment.drag_m2pkg": 0.0005,
        "limits.feature_size_m": 0.15,
        "planning": {"patches": 40, "lookahead": {"search_steps": 20_000}},
        "record.bag": False,
    }
    return load_mission("leo", settings | ERRORS | overrides)


def craft(folder, **overrides):
    return Sides(resolve(craft_mission(folder, **overrides)))


def state_at(sides, r_target_m, t_s=1000.0):
    """Return a state whose camera looks at the target's centre."""
    R_hill_target, zero = sides.world.ephemeris.R_hill_target(t_s), np.zeros(3)
    r_hill_m = R_hill_target.apply(r_target_m)
    R_hill_chaser = Rotation.align_vectors([-r_hill_m], [[1, 0, 0]])[0]
    return State(t_s, r_hill_m, R_hill_chaser.as_quat(), zero, zero, R_hill_target.as_quat(), zero)


def surveyed(sides, views=8):
    """Return the graded map after frames from a ring of places around the target's z."""
    inspector, grades = sides.flight.inspector(), sides.grading.area()
    for k, turn in enumerate(2 * np.pi * np.arange(views) / 8):
        r_m = 8 * np.array([0.4 * np.cos(turn), 0.65 * np.sin(turn), 0.75])
        state = state_at(sides, r_m, 1000.0 + 10 * k)
        grades.observe(
            state.t_s, inspector.step(state, sides.world.imager.frame(state)).survey.changes
        )
    return grades
