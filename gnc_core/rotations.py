"""Compiled quaternion algebra for the control loop. Quaternions are scalar-last."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.storage.compiled import compiled


@compiled()
def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross product of the first three elements of a and b."""
    return np.array(
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    )


@compiled()
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return the dot product of the first three elements of a and b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled()
def times(matrix: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return a 3x3 matrix times a vector, without the cost of a BLAS call."""
    return np.array([dot(matrix[0], v), dot(matrix[1], v), dot(matrix[2], v)])


@compiled()
def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return q_x_z from q_x_y and q_y_z."""
    return np.array(
        [
            a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
            a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
            a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
            a[3] * b[3] - dot(a, b),
        ]
    )


@compiled()
def inverse(q: np.ndarray) -> np.ndarray:
    """Return q_b_a from q_a_b."""
    return np.array([-q[0], -q[1], -q[2], q[3]])


@compiled()
def rotate(q: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return v in a coordinates, given q_a_b and v in b coordinates."""
    x = 2 * (q[1] * v[2] - q[2] * v[1])
    y = 2 * (q[2] * v[0] - q[0] * v[2])
    z = 2 * (q[0] * v[1] - q[1] * v[0])
    return np.array(
        [
            v[0] + q[3] * x + q[1] * z - q[2] * y,
            v[1] + q[3] * y + q[2] * x - q[0] * z,
            v[2] + q[3] * z + q[0] * y - q[1] * x,
        ]
    )


@compiled()
def from_rotvec(rotvec_rad: np.ndarray) -> np.ndarray:
    """Return the quaternion of a rotation vector."""
    angle_rad = np.sqrt(dot(rotvec_rad, rotvec_rad))
    scale = np.sin(angle_rad / 2) / angle_rad if angle_rad > 0 else 0.5
    x, y, z = rotvec_rad[0] * scale, rotvec_rad[1] * scale, rotvec_rad[2] * scale
    return np.array([x, y, z, np.cos(angle_rad / 2)])


@compiled()
def to_rotvec(q: np.ndarray) -> np.ndarray:
    """Return the rotation vector of a quaternion, the short way round."""
    sine = np.sqrt(dot(q, q))
    angle_rad = np.copysign(2 * np.arctan2(sine, abs(q[3])), q[3])
    return q[:3] * (angle_rad / sine if sine > 0 else 0.0)


@compiled()
def skew(v: np.ndarray) -> np.ndarray:
    """Return the matrix that crosses the first three elements of v with a vector."""
    return np.array(((0.0, -v[2], v[1]), (v[2], 0.0, -v[0]), (-v[1], v[0], 0.0)))


@compiled()
def matrix(q: np.ndarray) -> np.ndarray:
    """Return R_a_b, given q_a_b."""
    turn = skew(q)
    return np.eye(3) + 2 * (q[3] * turn + turn @ turn)


def unit(v: np.ndarray) -> np.ndarray:
    """Return v scaled to length one along its last axis."""
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def look_along(boresight: np.ndarray) -> np.ndarray:
    """Return the matrix of the smallest rotation that takes a camera's z axis to a unit vector."""
    return Rotation.from_quat(shortest_arc(np.array([0.0, 0.0, 1.0]), boresight)).as_matrix()


def shortest_arc(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return the quaternion of the smallest rotation that takes one unit vector to another."""
    q = np.append(cross(start, end), 1 + start @ end)
    if q[3] < 1e-12:  # Opposite vectors: any axis at right angles will do.
        q = np.append(cross(start, np.eye(3)[np.argmin(np.abs(start))]), 0.0)
    return unit(q)
