"""Between the components' dataclasses and standard messages, without changing a bit.

The functions that read a message take rclpy's classes as well as those of `rosbags`.
"""

import json
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.chance import observed
from gnc_core.errors import InputError
from gnc_core.findings import FINDING
from gnc_core.messages import Frame, Observations, Path, Shot, Slew, State
from gnc_ros.wire import header, mission_time_s, msgs, ros_ns

CAMERA_FRAME = "camera_optical"
IDENTITY = (0.0, 0.0, 0.0, 1.0)
ZERO = (0.0, 0.0, 0.0)

_NO_COVARIANCE = (np.zeros(36),) * 4
_FIELD_TYPES = (None, "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # By PointField.datatype
_FINDING_FIELDS = FINDING.names or ()


def xyz(vector: Any) -> np.ndarray:
    """Return a Vector3 or Point as an array."""
    return np.array([vector.x, vector.y, vector.z])


def xyzw(quaternion: Any) -> np.ndarray:
    """Return a Quaternion as an array."""
    return np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])


def pose(r_m: Iterable[float] = ZERO, q_xyzw: Iterable[float] = IDENTITY) -> Any:
    """Return a Pose."""
    return msgs.Pose(msgs.Point(*r_m), msgs.Quaternion(*q_xyzw))


def transform(r_m: Iterable[float] = ZERO, q_xyzw: Iterable[float] = IDENTITY) -> Any:
    """Return a Transform."""
    return msgs.Transform(msgs.Vector3(*r_m), msgs.Quaternion(*q_xyzw))


def _twist(linear: Iterable[float] = ZERO, angular: Iterable[float] = ZERO) -> Any:
    return msgs.Twist(msgs.Vector3(*linear), msgs.Vector3(*angular))


def odometry_from_state(state: State) -> tuple[Any, Any]:
    """Return the chaser's Odometry and the target's: pose in `hill`, twist in the body's axes."""
    head = header(state.t_s, "hill")
    blocks = _NO_COVARIANCE if state.covariance is None else tuple(state.covariance.reshape(4, 36))

    def odometry(body: str, covariance: tuple, body_pose: Any, twist: Any) -> Any:
        return msgs.Odometry(
            head,
            body,
            msgs.PoseWithCovariance(body_pose, covariance[0]),
            msgs.TwistWithCovariance(twist, covariance[1]),
        )

    return (
        odometry(
            "chaser",
            blocks[:2],
            pose(state.r_hill_m.tolist(), state.q_hill_chaser_xyzw.tolist()),
            _twist(state.v_chaser_mps.tolist(), state.omega_chaser_radps.tolist()),
        ),
        odometry(
            "target",
            blocks[2:],
            pose(ZERO, state.q_hill_target_xyzw.tolist()),
            _twist(ZERO, state.omega_target_radps.tolist()),
        ),
    )


def state_from_odometry(chaser: Any, target: Any) -> State:
    """Return the state in the two Odometry messages of one stamp."""
    covariance = None
    if chaser.pose.covariance[0]:
        parts = chaser.pose, chaser.twist, target.pose, target.twist
        covariance = np.reshape([part.covariance for part in parts], (4, 6, 6))
    return State(
        mission_time_s(chaser),
        xyz(chaser.pose.pose.position),
        xyzw(chaser.pose.pose.orientation),
        xyz(chaser.twist.twist.linear),
        xyz(chaser.twist.twist.angular),
        xyzw(target.pose.pose.orientation),
        xyz(target.twist.twist.angular),
        covariance,
    )


def wrench(t_s: float, force_n: Iterable[float] = ZERO, torque_nm: Iterable[float] = ZERO) -> Any:
    """Return a WrenchStamped in the chaser's axes."""
    return msgs.WrenchStamped(
        header(t_s, "chaser"), msgs.Wrench(msgs.Vector3(*force_n), msgs.Vector3(*torque_nm))
    )


def image_from_frame(frame: Frame) -> Any:
    """Return an rgb8 Image."""
    height, width, _ = frame.image.shape
    head = header(frame.t_s, CAMERA_FRAME)
    return msgs.Image(head, height, width, "rgb8", 0, 3 * width, frame.image.ravel())


def frame_from_image(image: Any) -> Frame:
    """Return the frame in an rgb8 Image, whose rows may be padded."""
    if image.encoding != "rgb8":
        raise InputError(f"A frame is encoded as {image.encoding!r}. Publish it as 'rgb8'.")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    pixels = rows[:, : 3 * image.width].reshape(image.height, image.width, 3)
    return Frame(mission_time_s(image), pixels.copy())


def camera_info(t_s: float, pinhole: Pinhole) -> Any:
    """Return the CameraInfo of a camera with no distortion."""
    f, (u, v) = pinhole.focal_px, pinhole.centre_px
    projection = np.array([[f, 0, u, 0], [0, f, v, 0], [0, 0, 1, 0]])
    return msgs.CameraInfo(
        header=header(t_s, CAMERA_FRAME),
        height=pinhole.height_px,
        width=pinhole.width_px,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=projection[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
        binning_x=0,
        binning_y=0,
        roi=msgs.RegionOfInterest(0, 0, 0, 0, False),
    )


def cloud(t_s: float, frame: str, **columns: np.ndarray) -> Any:
    """Return a PointCloud2 with a field for each column."""
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    table: Any = np.rec.fromarrays(list(columns.values()), np.dtype(layout))  # type: ignore
    fields = [
        msgs.PointField(name, offset, _FIELD_TYPES.index(dtype.base.str[1:]), prod(dtype.shape))
        for name, (dtype, offset) in table.dtype.fields.items()
    ]
    data = np.frombuffer(table.tobytes(), np.uint8)
    head = header(t_s, frame)
    return msgs.PointCloud2(
        head, 1, len(table), fields, False, table.itemsize, data.size, data, True
    )


def cloud_from_observations(observations: Observations) -> Any:
    """Return a PointCloud2 with the fields `id` and `nu`, and those of any findings."""
    ids, nu = observations.poi_id.astype("<u4"), observations.nu.astype("<f8")
    findings = observations.findings
    extra = {} if findings is None else {name: findings[name] for name in _FINDING_FIELDS}
    return cloud(observations.t_s, "target", nu=nu, id=ids, **extra)


def cloud_column(message: Any, name: str) -> np.ndarray:
    """Return a field of a PointCloud2, flat, whatever the layout and number type."""
    if not message.height * message.width:
        return np.zeros(0)
    field = next(field for field in message.fields if field.name == name)
    dtype = np.dtype(f"{'>' if message.is_bigendian else '<'}{_FIELD_TYPES[field.datatype]}")
    shape = message.height, message.width, max(field.count, 1)
    strides = message.row_step, message.point_step, dtype.itemsize
    return np.ndarray(shape, dtype, message.data, field.offset, strides).ravel()


def cloud_table(message: Any, dtype: np.dtype) -> np.ndarray:
    """Return some fields of a PointCloud2 as a structured array."""
    table = np.zeros(message.height * message.width, dtype)
    for name in dtype.names or ():
        table[name] = cloud_column(message, name).reshape(table[name].shape)
    return table


def observations_from_cloud(message: Any, seed: int) -> Observations:
    """Return the observations in a PointCloud2, whatever its layout and number types."""
    fields = {field.name: field for field in message.fields if 1 <= field.datatype <= 8}
    if not {"id", "nu"} <= set(fields) or fields["id"].datatype > 6:
        raise InputError(
            f"Observations have the fields {sorted(fields)}. The inspection node must publish "
            "an integer field 'id' and a field 'nu'."
        )
    ids, nu = (cloud_column(message, name) for name in ("id", "nu"))
    findings = cloud_table(message, FINDING) if set(_FINDING_FIELDS) <= set(fields) else None
    return observed(seed, mission_time_s(message), ids.astype(np.int64), nu.astype(float), findings)


def _trajectory(stamp_s: float, frame: str, knots: Iterable[tuple[float, list, list, list]]) -> Any:
    start_ns = ros_ns(stamp_s)
    points = [
        msgs.MultiDOFJointTrajectoryPoint(
            *motion, msgs.Duration(*divmod(ros_ns(t_s) - start_ns, 10**9))
        )
        for t_s, *motion in knots
    ]
    return msgs.MultiDOFJointTrajectory(header(stamp_s, frame), ["chaser"], points)


def _knots_s(message: Any) -> np.ndarray:
    return np.array([mission_time_s(message, point.time_from_start) for point in message.points])


def trajectory_from_path(path: Path) -> Any:
    """Return a MultiDOFJointTrajectory whose translation and its rates are in Hill axes."""
    rows = np.c_[path.t_s, path.state_hill, path.accel_hill_mps2].tolist()
    knots = ((r[0], [transform(r[1:4])], [_twist(r[4:7])], [_twist(r[7:])]) for r in rows)
    return _trajectory(path.stamp_s, "hill", knots)


def path_from_trajectory(message: Any) -> Path:
    """Return the path in a MultiDOFJointTrajectory."""
    points = message.points
    states = [(xyz(p.transforms[0].translation), xyz(p.velocities[0].linear)) for p in points]
    accel_mps2 = np.array([xyz(point.accelerations[0].linear) for point in points])
    return Path(mission_time_s(message), _knots_s(message), np.reshape(states, (-1, 6)), accel_mps2)


def trajectory_from_slew(slew: Slew) -> Any:
    """Return a MultiDOFJointTrajectory of attitudes in `eci`, with rates in the chaser's axes."""
    rows = np.c_[slew.t_s, slew.q_eci_chaser_xyzw, slew.omega_chaser_radps].tolist()
    knots: Any = ((r[0], [transform(ZERO, r[1:5])], [_twist(ZERO, r[5:])], []) for r in rows)
    return _trajectory(slew.stamp_s, "eci", knots)


def slew_from_trajectory(message: Any) -> Slew:
    """Return the slew in a MultiDOFJointTrajectory."""
    q = np.array([xyzw(point.transforms[0].rotation) for point in message.points])
    omega_radps = np.array([xyz(point.velocities[0].angular) for point in message.points])
    return Slew(mission_time_s(message), _knots_s(message), q, omega_radps)


def trajectory_from_shot(shot: Shot) -> Any:
    """Return a shot as a slew of one knot, at rest. Its joint is `turn` if it takes no frame."""
    q = shot.q_eci_chaser_xyzw[None]
    message = trajectory_from_slew(Slew(shot.stamp_s, np.array([shot.t_s]), q, np.zeros((1, 3))))
    if not shot.capture:
        message.joint_names[0] = "turn"
    return message


def shot_from_trajectory(message: Any) -> Shot:
    """Return the shot in a MultiDOFJointTrajectory."""
    slew = slew_from_trajectory(message)
    return Shot(
        slew.stamp_s,
        float(slew.t_s[0]),
        slew.q_eci_chaser_xyzw[0],
        "turn" not in message.joint_names,
    )


def status(t_s: float, name: str, text: str, level: int = 0, **values: float | str | None) -> Any:
    """Return a DiagnosticArray of one status. Values are JSON, which keeps every bit of a float."""
    texts = json.dumps(list(values.values()), separators=("\n", ":"))[1:-1].split("\n")
    pairs = list(map(msgs.KeyValue, values, texts))
    return msgs.DiagnosticArray(
        header(t_s, ""), [msgs.DiagnosticStatus(level, name, text, "", pairs)]
    )


def read_status(message: Any) -> tuple[str, dict[str, Any]]:
    """Return the text and the values of `status`."""
    first = message.status[0]
    return first.message, {pair.key: json.loads(pair.value) for pair in first.values}
