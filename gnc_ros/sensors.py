"""Between the navigation sensors' readings and standard messages, without changing a bit."""

from typing import Any

import numpy as np

from gnc_core.messages import Fix, Readings
from gnc_ros import convert, topics
from gnc_ros.wire import Packet, header, mission_time_s, msgs, pack

_UNSTATED, _ABSENT = np.zeros(9), -np.eye(1, 9)[0]


def packets_from_readings(readings: Readings) -> list[Packet]:
    """Return each reading, and then the status that says which of them came."""
    t_s, star, fix = readings.t_s, readings.q_eci_chaser_xyzw, readings.fix
    imu = msgs.Imu(
        header(t_s, "chaser"),
        msgs.Quaternion(*readings.q_gyro_xyzw.tolist()),
        _UNSTATED,
        msgs.Vector3(*readings.omega_radps.tolist()),
        _UNSTATED,
        msgs.Vector3(*convert.ZERO),
        _ABSENT,
    )
    packets = [pack(topics.GYRO, imu)]
    if star is not None:
        attitude = msgs.QuaternionStamped(header(t_s, "eci"), msgs.Quaternion(*star.tolist()))
        packets.append(pack(topics.STAR, attitude))
    if fix is not None:
        pose = convert.pose(fix.r_target_chaser_m.tolist(), fix.q_chaser_target_xyzw.tolist())
        pose = msgs.PoseWithCovariance(pose, fix.covariance.ravel())
        stamped = msgs.PoseWithCovarianceStamped(header(fix.t_s, "chaser"), pose)
        packets.append(pack(topics.FIX, stamped))
    status = convert.status(
        t_s, "sensors", "", star=star is not None, fix_stamp_s=fix.t_s if fix else None
    )
    return [*packets, pack(topics.SENSOR_STATUS, status)]


def readings_from_messages(imu: Any, star: Any, fix: Any) -> Readings:
    """Return the readings in an Imu, and in any QuaternionStamped and PoseWithCovarianceStamped."""
    return Readings(
        mission_time_s(imu),
        convert.xyzw(imu.orientation),
        convert.xyz(imu.angular_velocity),
        star and convert.xyzw(star.quaternion),
        fix
        and Fix(
            mission_time_s(fix),
            convert.xyz(fix.pose.pose.position),
            convert.xyzw(fix.pose.pose.orientation),
            np.array(fix.pose.covariance).reshape(6, 6),
        ),
    )
