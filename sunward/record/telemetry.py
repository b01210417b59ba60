"""What a run publishes for people and their tools. Nothing in the flight depends on it."""

import json
from typing import Any

import numpy as np

from gnc_core.messages import State, Step
from gnc_ros import convert, topics
from gnc_ros.markers import ARROW, LINE_STRIP, SPHERE_LIST, marker
from gnc_ros.wire import Packet, header, msgs, pack
from orbit_sim.grading.area import AreaGrades
from sunward.record.scene_markers import scene_markers
from sunward.record.surface_topics import surface_packets
from sunward.sides.grading import Grading

_POSE_EVERY_S = 10.0
_DRAWINGS_PER_ORBIT, _MAPS_PER_ORBIT = 60, 10
_SUNLIGHT_LX = 133_000.0
_POI_COLOURS = {
    "inspected": (0.2, 0.9, 0.3, 1.0),
    "wanted": (1.0, 0.6, 0.1, 1.0),
    "not_lightable": (0.4, 0.4, 0.4, 1.0),
}


class Telemetry:
    """Thins its topics, so that they cost little beside the flight."""

    def __init__(self, grading: Grading) -> None:
        self._world, self._lightable = grading.world, grading.lightable.mask
        self._pose_due_s = self._drawing_due_s = self._map_due_s = 0.0
        self._flown_m: list[np.ndarray] = []
        self._inspected = -1

    def first(self, mission_yaml: str, provenance: dict[str, Any]) -> list[Packet]:
        """Return what is sent once."""
        pois, camera = self._world.scene.pois, self._world.camera
        names = "x", "y", "z", "normal_x", "normal_y", "normal_z"
        values = np.c_[pois.r_target_m, pois.normal_target].astype("<f4")
        columns = dict(zip(names, values.T, strict=True), id=np.arange(len(pois), dtype="<u4"))
        mount = convert.transform(camera.r_cam_chaser_m, camera.R_chaser_cam.as_quat())
        static = msgs.TransformStamped(header(0.0, "chaser"), convert.CAMERA_FRAME, mount)
        facts = provenance | {"model_sha256": self._world.model.sha256}
        return [
            pack(topics.MISSION, msgs.String(mission_yaml)),
            pack(topics.PROVENANCE, msgs.String(json.dumps(facts))),
            pack(topics.POIS, convert.cloud(0.0, "target", **columns)),
            pack(topics.TF_STATIC, msgs.TFMessage([static])),
            pack(topics.SCENE_MARKERS, msgs.MarkerArray(scene_markers(self._world))),
        ]

    def step(self, step: Step, inspected_s: np.ndarray, area: AreaGrades | None) -> list[Packet]:
        """Return what is due at a step, given when each POI was inspected, and any surface map."""
        state, last = step.truth.state, bool(step.plan.ending)
        if state.t_s < self._pose_due_s and step.truth.frame is None and not last:
            return []
        t_s, ephemeris = state.t_s, self._world.ephemeris
        self._pose_due_s = t_s + _POSE_EVERY_S
        sun_hill, fraction = ephemeris.sun_hill(t_s), float(ephemeris.sun_fraction(t_s))
        head = header(t_s, "hill")
        packets = [
            self._transforms(state),
            pack(topics.SUN, msgs.Vector3Stamped(head, msgs.Vector3(*sun_hill.tolist()))),
            pack(topics.SUNLIGHT, msgs.Illuminance(head, fraction * _SUNLIGHT_LX, 0.0)),
        ]
        if t_s >= self._drawing_due_s or last:
            self._drawing_due_s = t_s + ephemeris.period_s / _DRAWINGS_PER_ORBIT
            packets += [self._flight(step, sun_hill, fraction), *self._pois(inspected_s < np.inf)]
        if area and (t_s >= self._map_due_s or last):
            self._map_due_s = t_s + ephemeris.period_s / _MAPS_PER_ORBIT
            packets += surface_packets(t_s, area)
        return packets

    def _transforms(self, state: State) -> Packet:
        q_hill_eci = self._world.ephemeris.q_eci_hill(state.t_s) * (-1, -1, -1, 1)
        children = {
            "chaser": convert.transform(state.r_hill_m.tolist(), state.q_hill_chaser_xyzw.tolist()),
            "target": convert.transform(q_xyzw=state.q_hill_target_xyzw.tolist()),
            "eci": convert.transform(q_xyzw=q_hill_eci.tolist()),
        }
        head = header(state.t_s, "hill")
        transforms = [msgs.TransformStamped(head, *child) for child in children.items()]
        return pack(topics.TF, msgs.TFMessage(transforms))

    def _flight(self, step: Step, sun_hill: np.ndarray, fraction: float) -> Packet:
        """Draw the last two orbits flown, the next half orbit as planned, and the Sun."""
        world, state = self._world, step.truth.state
        self._flown_m = [*self._flown_m[-2 * _DRAWINGS_PER_ORBIT :], state.r_hill_m]
        flown_m = np.array([self._flown_m[0], *self._flown_m])  # A strip needs two points.
        ahead_s = state.t_s + np.linspace(0, world.ephemeris.period_s / 2, 30)
        planned_m = world.motion.along(step.plan.path, ahead_s)[:, :3]
        radius_m = world.scene.keep_out_radius_m
        line, arrow = (radius_m / 100, 0, 0), (radius_m / 30, radius_m / 12, 0)
        ray_m = np.outer([1.6 * radius_m, 1.1 * radius_m], sun_hill)
        markers = [
            marker("hill", "flown", LINE_STRIP, (0.3, 0.7, 1.0, 1.0), line, flown_m),
            marker("hill", "planned", LINE_STRIP, (1.0, 1.0, 1.0, 0.5), line, planned_m),
            marker("hill", "sun", ARROW, (1.0, 0.9, 0.2, 0.15 + 0.85 * fraction), arrow, ray_m),
        ]
        return pack(topics.FLIGHT_MARKERS, msgs.MarkerArray(markers))

    def _pois(self, inspected: np.ndarray) -> list[Packet]:
        if inspected.sum() == self._inspected:
            return []
        self._inspected = int(inspected.sum())
        world, lightable = self._world, self._lightable
        r_m, size_m = world.scene.pois.r_target_m, [world.model.radius_m / 50] * 3
        masks = inspected, ~inspected & lightable, ~inspected & ~lightable
        markers = [
            marker("target", name, SPHERE_LIST, rgba, size_m, r_m[mask])
            for (name, rgba), mask in zip(_POI_COLOURS.items(), masks, strict=True)
        ]
        return [pack(topics.POI_MARKERS, msgs.MarkerArray(markers))]
