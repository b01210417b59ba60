"""Reading pictures, calibrations and poses from folders and from plain bags."""

from io import BytesIO

import cv2
import numpy as np
import pytest
from photo_helpers import CAMERA, CENTRE, FOCAL, HEIGHT, K1, WIDTH
from PIL import Image
from rosbags.rosbag2 import Writer
from scipy.spatial.transform import Rotation

from gnc_core.errors import InputError
from gnc_ros import convert
from gnc_ros.wire import STORE, msgs
from inspection_scene.model import TargetModel
from sunward.photos.settings import PhotoSettings
from sunward.photos.sources import opened

IN_CM = TargetModel("", (), "", T_target_file=np.diag([0.01, 0.01, 0.01, 1]))
RGB = np.random.default_rng(0).integers(2**16, size=(HEIGHT, WIDTH, 3), dtype="u2")
RGB8 = (RGB >> 8).astype("u1")
POSES = "file,x,y,z,qx,qy,qz,qw\na.png,1.5,2,3,0,0.6,0,0.8\n"


def read(source, **settings):
    with opened(source, PhotoSettings(**settings), IN_CM) as album:
        return album.calibration, album.shots[0].codes(), album.shots[0].pose()


def folder_of(folder, pixels=RGB8, suffix=".png", camera=CAMERA, poses=POSES):
    (folder / "camera.yaml").write_text(camera)
    (folder / "poses.csv").write_text(poses, "utf-8")
    (folder / "a.png").write_bytes(
        cv2.imencode(
            suffix, pixels[:, :, [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels
        )[1]
    )
    return folder


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("pixels", [RGB, RGB8, RGB[..., 0], RGB8[..., 0]], ids="abcd")
def test_every_bit_of_a_picture_is_read(tmp_path, pixels, suffix):
    np.testing.assert_array_equal(read(folder_of(tmp_path, pixels, suffix))[1], pixels, strict=True)


def test_grey_that_was_saved_as_colour_with_alpha_is_grey(tmp_path):
    pixels = np.dstack([RGB8[..., 0]] * 3 + [RGB8[..., 1]])
    np.testing.assert_array_equal(read(folder_of(tmp_path, pixels))[1], RGB8[..., 0], strict=True)


def test_a_spreadsheets_table_is_read(tmp_path):
    poses = (
        "\ufeffSurvey 3\r\n\r\nQW;File;X;Y;Z;QX;QY;QZ;Note\r\n0,8;.\\a.png;1,5;2;3;0;0,6;0;fine\r\n"
    )
    assert read(folder_of(tmp_path, poses=poses))[2].tolist() == [
        1.5,
        2,
        3,
        0,
        0.6,
        0,
        0.8,
        0,
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"camera": CAMERA.replace("plumb_bob", "fov")}, "must be one of plumb_bob"),
        ({"camera": CAMERA.replace(str(FOCAL), "0")}, "calibrate it"),
        ({"camera": CAMERA.replace("image_width", "width")}, "image_width"),
        ({"camera": CAMERA.replace(str(WIDTH), "256000")}, "30,000,000 pixels"),
        ({"poses": POSES.replace(",qw", ",w")}, "no column qw"),
        ({"poses": POSES.replace(",x,", ",x (mm),")}, "is in mm"),
        ({"poses": POSES + POSES.split("\n")[1]}, "Rows 2 and 3"),
        ({"poses": POSES.split("\n")[0]}, "no picture with a pose"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        read(folder_of(tmp_path, **change))


def header(t_s, frame):
    return msgs.Header(msgs.Time(int(t_s), round(t_s % 1 * 1e9)), frame)


def raw(pixels, encoding, big=False):
    data = np.pad(
        pixels.astype(">u2" if big else pixels.dtype).reshape(HEIGHT, -1).view("u1"),
        ((0, 0), (0, 4)),
    )
    return msgs.Image(
        header(10.25, "eye"), HEIGHT, WIDTH, encoding, big, data.shape[1], data.ravel()
    )


def compressed():
    Image.fromarray(RGB8).save(stream := BytesIO(), "PNG")
    return msgs.CompressedImage(header(10.25, "eye"), "png", np.frombuffer(stream.getvalue(), "u1"))


def tf(t_s, parent, child, r_m, yaw_deg):
    moved = convert.transform(r_m, Rotation.from_euler("z", yaw_deg, True).as_quat())
    return msgs.TFMessage([msgs.TransformStamped(header(t_s, parent), child, moved)])


def bag_of(path, image, poses):
    k = np.array([FOCAL, 0, CENTRE[0], 0, FOCAL, CENTRE[1], 0, 0, 1])
    lens = "plumb_bob", np.array([K1, 0, 0, 0, 0]), k, np.eye(3).ravel(), np.zeros(12)
    info = msgs.CameraInfo(
        header(10, "eye"), HEIGHT, WIDTH, *lens, 0, 0, msgs.RegionOfInterest(0, 0, 0, 0, False)
    )
    with Writer(path, version=8) as writer:
        connections = {}
        for n, (topic, m) in enumerate([("/cam/image", image), ("/cam/camera_info", info), *poses]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, m.__msgtype__, typestore=STORE)
            writer.write(connections[topic], 11 * 10**9 + n, STORE.serialize_cdr(m, m.__msgtype__))
    return path


ARM = [
    ("/tf_static", tf(0, "arm", "eye", [1, 0, 0], 0)),
    ("/tf_static", tf(0, "room", "target", [0, 0, 2], 0)),
    ("/tf", tf(10, "room", "arm", [0, 0, 0], 80)),
    ("/tf", tf(11, "room", "arm", [4, 0, 0], 120)),
]
WHEEL = [("/tf", tf(10, parent, "wheel", [0, 0, 0], 0)) for parent in ("arm", "room")]
TURNED = [0, 0, 0.5**0.5, 0.5**0.5]
STAMPED = [("/pose", msgs.PoseStamped(header(10.25, "mockup"), convert.pose([1, 1, -2], TURNED)))]


@pytest.mark.parametrize(
    ("image", "pixels", "poses"),
    [
        (raw(RGB8[..., ::-1], "bgr8"), RGB8, ARM),
        (raw(RGB[..., 0], "mono16", big=True), RGB[..., 0], STAMPED),
        (compressed(), RGB8, [*STAMPED, ARM[0], *WHEEL]),
    ],
    ids=["tf", "mono16", "compressed"],
)
def test_a_plain_bag_gives_pictures_and_poses_in_the_files_units(tmp_path, image, pixels, poses):
    lens, codes, pose = read(bag_of(tmp_path / "bag", image, poses))
    np.testing.assert_array_equal(codes, pixels, strict=True)
    np.testing.assert_allclose(pose[:7], [100, 100, -200, *TURNED], atol=1e-9)
    assert (lens.coefficients[0], lens.matrix[1, 2]) == (K1, CENTRE[1])


@pytest.mark.parametrize(
    ("poses", "settings", "words"),
    [
        ([], {}, "no topic of PoseStamped"),
        (ARM[:3], {}, "no pose of 'arm' near its time"),
        ([*ARM, ("/tf", tf(10, "dock", "arm", [0, 0, 0], 0))], {}, "more than one parent"),
        ([*ARM, ("/tf", tf(10.5, "room", "arm", [np.nan, 0, 0], 0))], {}, "not a number"),
        (ARM, {"target_frame": "dock"}, "does not join"),
        (ARM, {"image_topic": "/left"}, "one of the bag's: /cam/image"),
    ],
)
def test_a_bad_bag_is_refused_with_its_cause(tmp_path, poses, settings, words):
    with pytest.raises(InputError, match=words):
        read(bag_of(tmp_path / "bag", compressed(), poses), **settings)
