"""Reading a plain bag: pictures, their CameraInfo, and a pose or TF."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import cv2
import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from scipy.spatial.transform import Rotation

from gnc_core.calibration import Calibration
from gnc_core.errors import InputError
from gnc_ros.convert import xyz, xyzw
from sunward.mission.validation import validate
from sunward.photos.album import Album, Lens, Shot, as_codes, check_size, decoded
from sunward.photos.frames import STATIC, Frames
from sunward.photos.settings import PhotoSettings

_IMAGES = ("Image", "CompressedImage")
_POSES = ("PoseStamped", "PoseWithCovarianceStamped", "Odometry")
_CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerRGGB2RGB,
    "bayer_bggr": cv2.COLOR_BayerBGGR2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGBRG2RGB,
    "bayer_grbg": cv2.COLOR_BayerGRBG2RGB,
}


def read_bag(reader: AnyReader, settings: PhotoSettings, metres_per_unit: float) -> Album:
    """Return a bag's pictures, which can be read for as long as it is open."""
    topic = _topic(reader, _IMAGES, settings.image_topic, "image_topic")
    calibration = _calibration(reader, topic)
    pictures, camera = pictures_on(reader, topic, calibration)
    frames, target = _frames(reader, settings, camera)

    def pose(stamp_ns: int) -> np.ndarray:
        matrix = frames.matrix(target, camera, stamp_ns)
        q = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        return np.r_[matrix[:3, 3] / metres_per_unit, q, np.zeros(3)]

    name = "{}.{:09d}".format
    shots = [Shot(name(*divmod(ns, 10**9)), pictures[ns], partial(pose, ns)) for ns in pictures]
    return Album(calibration, shots)


def pictures_on(
    reader: AnyReader, topic: str, calibration: Calibration
) -> tuple[dict[int, Callable[[], np.ndarray]], str]:
    """Return what reads each picture on a topic, by its stamp, and the pictures' frame."""

    def codes(stamp_ns: int, logged_ns: int) -> np.ndarray:
        logged = _messages(reader, topic, start=logged_ns, stop=logged_ns + 1)
        return _codes(next(m for _, m in logged if _ns(m) == stamp_ns), calibration)

    stamps = [(_ns(m), logged_ns, m.header.frame_id) for logged_ns, m in _messages(reader, topic)]
    if not stamps:
        raise InputError(f"The bag has nothing on {topic}. Record the pictures.")
    if len(stamps) > 1 and len({stamp[0] for stamp in stamps}) == 1:
        raise InputError(f"The pictures on {topic} all have one stamp. Stamp each with its time.")
    return {stamp[0]: partial(codes, *stamp[:2]) for stamp in stamps}, stamps[0][2]


def _topics(reader: AnyReader, kinds: tuple[str, ...]) -> list[str]:
    return sorted({c.topic for c in reader.connections if c.msgtype.split("/")[-1] in kinds})


def _topic(reader: AnyReader, kinds: tuple[str, ...], given: str | None, setting: str) -> str:
    topics = _topics(reader, kinds)
    if given in topics or (len(topics) == 1 and not given):
        return given or topics[0]
    if not topics:
        raise InputError(f"The bag has no topic of {' or '.join(kinds)}. Record one.")
    raise InputError(f"Set photos.{setting} to one of the bag's: {', '.join(topics)}.")


def _messages(reader: AnyReader, topic: str, **times_ns: int) -> Iterator[tuple[int, Any]]:
    connections = [c for c in reader.connections if c.topic == topic]
    for connection, logged_ns, data in reader.messages(connections, **times_ns):
        with suppress(AnyReaderError):  # One broken message must not lose the rest.
            yield logged_ns, reader.deserialize(data, connection.msgtype)


def _ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def _calibration(reader: AnyReader, image_topic: str) -> Calibration:
    """Take the CameraInfo that lies beside the pictures, or else the only one."""
    topics = _topics(reader, ("CameraInfo",))
    beside = [t for t in topics if image_topic.startswith(t.rpartition("/")[0] + "/")]
    topics = sorted(beside, key=len)[-1:] or topics
    if len(topics) != 1 or not (first := next(_messages(reader, topics[0]), None)):
        raise InputError(f"The bag has no CameraInfo beside {image_topic}. Record it too.")
    info = {name.lower(): value for name, value in vars(first[1]).items()}  # ROS 1 has K and D.
    rectified = "image_rect" in image_topic
    lens = {
        "image_width": info["width"],
        "image_height": info["height"],
        "camera_matrix": (info["p"].reshape(3, 4)[:, :3] if rectified else info["k"])
        .ravel()
        .tolist(),
        "distortion_model": "plumb_bob" if rectified else info["distortion_model"],
        "distortion_coefficients": [] if rectified else info["d"].tolist(),
    }
    try:
        return validate(Lens, lens).calibration
    except InputError as error:
        raise InputError(f"{topics[0]} in the bag cannot be used. {error}") from error


def _frames(reader: AnyReader, settings: PhotoSettings, camera: str) -> tuple[Frames, str]:
    """Return the bag's frames, and the name of the target's."""
    frames = Frames()
    for topic in _topics(reader, ("TFMessage",)):
        for each in (t for _, message in _messages(reader, topic) for t in message.transforms):
            row = np.r_[xyz(each.transform.translation), xyzw(each.transform.rotation)]
            stamp_ns = STATIC if topic.endswith("_static") else _ns(each)
            frames.add(each.header.frame_id, each.child_frame_id, stamp_ns, row)
    moving = frames.moves(camera, settings.target_frame or "target")
    fixed = not _topics(reader, _POSES) and len(frames.chain(camera)) > 1
    if settings.pose_topic or not (moving or fixed):
        topic = _topic(reader, _POSES, settings.pose_topic, "pose_topic")
        for n, (_, message) in enumerate(_messages(reader, topic)):
            pose = getattr(message.pose, "pose", message.pose)
            child = getattr(message, "child_frame_id", "") or camera
            if n == 0:
                frames.drop(child)
            row = np.r_[xyz(pose.position), xyzw(pose.orientation)]
            frames.add(message.header.frame_id or "target", child, _ns(message), row)
    root = frames.chain(camera)[-1]
    target = settings.target_frame or ("target" if frames.chain("target")[-1] == root else root)
    if (
        frames.chain(target)[-1] != root
        or len(frames.chain(camera)) == len(frames.chain(target)) == 1
    ):
        raise InputError(
            f"The bag does not join the pictures' frame, '{camera}', to '{target}'. Record the "
            "transforms between them, or set photos.target_frame."
        )
    return frames, target


def _codes(message: Any, calibration: Calibration) -> np.ndarray:
    if not hasattr(message, "encoding"):
        return decoded(message.data.tobytes(), calibration)
    check_size(message.width, message.height, calibration)
    encoding = {"8UC1": "mono8", "16UC1": "mono16"}.get(message.encoding, message.encoding)
    kind, wide = encoding.rstrip("168"), encoding.endswith("16")
    if kind not in _CHANNELS | _BAYER:
        raise InputError(f"its encoding is {message.encoding}, and must be mono, rgb, bgr or bayer")
    number = np.dtype("><"[not message.is_bigendian] + "u2" if wide else "u1")
    shape = message.height, message.width, _CHANNELS.get(kind, 1)
    row_bytes = shape[1] * shape[2] * number.itemsize
    if len(message.data) != message.height * message.step or message.step < row_bytes:
        raise InputError("its data is cut short")
    rows = message.data.reshape(message.height, -1)[:, :row_bytes]
    pixels = rows.copy().view(number).reshape(shape).astype(number.newbyteorder("="))
    return as_codes(
        cv2.cvtColor(pixels, _BAYER[kind]) if kind in _BAYER else pixels, kind[:3] == "bgr"
    )
