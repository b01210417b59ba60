"""Converters and bags, with no ROS."""

import struct

import numpy as np
import pytest
from flights import bits, steps_of
from released_files import copy_released
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from gnc_core.camera import Pinhole
from gnc_core.chance import observed
from gnc_core.errors import InputError
from gnc_core.messages import Decision, Path, Shot
from gnc_ros import convert, topics
from gnc_ros.inbox import Inbox
from gnc_ros.outbox import Outbox
from gnc_ros.wire import STORE, header, mission_time_s, msgs, pack, unpack
from sunward import runner
from sunward.bag_reader import Bag
from sunward.mission.file import load_mission
from sunward.sides.together import Sides

SHORT = {
    "metric": "shadow",
    "duration_orbits": 0.05,
    "pois.count": 40,
    "record.report": False,
    "seed": 6,
}


def finish(waiting):
    with pytest.raises(StopIteration) as stop:
        next(waiting)
    return stop.value.value


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    small = {"camera.width_px": 64, "camera.height_px": 48, "limits.feature_size_m": 0.5}
    return runner.run(load_mission("leo", SHORT | small), tmp_path_factory.mktemp("bag") / "run")


@pytest.fixture(scope="module")
def steps(run):
    return list(steps_of(Sides(run.mission)))


def test_a_bag_gives_back_every_bit_of_the_flight(run, steps):
    bag = Bag(run.folder / "bag")
    assert any(step.truth.frame for step in steps)
    assert list(map(bits, bag.steps())) == list(map(bits, steps))
    assert bag.mission == run.mission
    assert bag.provenance["renderer"] == run.summary["renderer"]


def test_a_bag_has_every_topic_and_sends_a_slew_once(run, steps):
    with Reader(run.folder / "bag") as reader:
        counts = {name: info.msgcount for name, info in reader.topics.items()}
    assert {name for name, count in counts.items() if not count} <= {"/decision/goal"}
    assert counts["/camera/camera_info"] == counts["/camera/image"] == run.summary["frames"]
    assert counts["/plan/slew"] == len({step.plan.slew.stamp_s for step in steps}) < len(steps)


def test_a_late_sqlite_recording_in_another_order_is_read(run, steps, tmp_path):
    """Latched references survive, the first steps do not, and topics come one after another."""
    with Reader(run.folder / "bag") as reader:
        rows = [(c.topic, c.msgtype, time_ns, data) for c, time_ns, data in reader.messages()]
    start_ns = 10**18 + steps[5].plan.t_s * 1e9 - 1e6
    rows = [row for row in rows if row[2] > start_ns or "Trajectory" in row[1]]
    with Writer(tmp_path / "late", version=9, storage_plugin=StoragePlugin.SQLITE3) as writer:
        made = {
            topic: writer.add_connection(topic, kind, typestore=STORE)
            for topic, kind in {row[:2] for row in rows}
        }
        for order, (topic, _, _, data) in enumerate(sorted(rows, key=lambda row: row[0])):
            writer.write(made[topic], order, data)
    late = Bag(tmp_path / "late")
    assert list(map(bits, late.steps())) == list(map(bits, steps[6:]))
    with pytest.raises(InputError, match="/mission"):
        _ = late.mission


@pytest.mark.parametrize("zeros", [0, 2**21], ids=["killed", "power cut"])
def test_a_cut_bag_gives_the_messages_before_the_cut(zeros, tmp_path):
    whole = Bag(copy_released(tmp_path) / "run/bag/bag.mcap")
    content = whole.path.read_bytes()
    (tmp_path / "cut.mcap").write_bytes(content[: len(content) * 2 // 3] + bytes(zeros))
    kept, every = (list(bag.packets(topics.STEP)) for bag in (Bag(tmp_path / "cut.mcap"), whole))
    assert 0 < len(kept) < len(every) and kept == every[: len(kept)]


def test_a_folder_that_is_no_bag_is_refused(tmp_path):
    with pytest.raises(InputError, match="rosbag2"):
        list(Bag(tmp_path).steps())


def test_the_bag_can_be_left_out(tmp_path):
    off = {"record.bag": False, "camera.enabled": False, "duration_orbits": 0.001}
    assert not (runner.run(load_mission("leo", SHORT | off), tmp_path).folder / "bag").exists()


def test_times_survive_a_stamp_for_fifty_geostationary_orbits():
    for ns in [0, 1, *np.random.default_rng(0).integers(0, 4_310_000 * 10**9, 2000).tolist()]:
        message = convert.wrench(ns / 1e9)
        assert (message.header.stamp.sec - 10**9) * 10**9 + message.header.stamp.nanosec == ns
        assert mission_time_s(message) == ns / 1e9


def test_random_decisions_survive():
    rng, inbox, outbox = np.random.default_rng(1), Inbox(), Outbox()
    for t_s in range(1, 40):
        knots_s = np.sort(rng.integers(0, 10**14, t_s)) / 1e9
        goal = Path(t_s / 10, knots_s, rng.normal(size=(t_s, 6)), rng.normal(size=(t_s, 3)))
        shot = Shot(t_s / 10, float(knots_s[0]), rng.normal(size=4))
        decision = Decision(t_s / 10, goal, shot, rng.random() if t_s % 2 else np.inf, "an, end")
        for packet in outbox.decision(decision):
            inbox.put(*packet)
        assert bits(finish(inbox.decision(t_s / 10))) == bits(decision)


def test_odometry_is_laid_out_as_the_message_definition_says(steps):
    state = steps[-1].truth.state
    data = Outbox().estimate(state)[0][1]
    assert data[12:32] == b"\5\0\0\0hill\0\0\0\0\7\0\0\0chas"
    numbers = struct.unpack("<85d", data[-85 * 8 :])  # Pose, covariance, twist, covariance
    assert numbers[:7] == (*state.r_hill_m, *state.q_hill_chaser_xyzw)
    assert numbers[43:49] == (*state.v_chaser_mps, *state.omega_chaser_radps)


def test_camera_info_projects_as_the_camera_does():
    pinhole, point = Pinhole.from_fov(64, 48, 90), np.array([1.0, -0.5, 2.0])
    info = convert.camera_info(0.0, pinhole)
    for uvw in (info.k.reshape(3, 3) @ point, info.p.reshape(3, 4) @ [*point, 1]):
        np.testing.assert_allclose(uvw[:2] / uvw[2], [31.5 + 16, 23.5 - 8])


def test_padded_image_rows_are_trimmed():
    image = msgs.Image(header(0, ""), 2, 1, "rgb8", 0, 4, np.arange(8, dtype=np.uint8))
    assert convert.frame_from_image(image).image.tolist() == [[[0, 1, 2]], [[4, 5, 6]]]


def test_observations_are_read_in_any_layout():
    data = np.frombuffer(struct.pack(">fxxhfxxh", 0.5, 7, 1.0, 3), np.uint8)
    fields = [msgs.PointField("id", 6, 3, 1), msgs.PointField("nu", 0, 7, 1)]
    cloud = msgs.PointCloud2(header(2.5, ""), 2, 1, fields, True, 8, 8, data, True)
    expected = observed(0, 2.5, np.array([7, 3]), np.array([0.5, 1.0]))
    assert bits(convert.observations_from_cloud(cloud, 0)) == bits(expected)


def test_an_empty_answer_survives():
    empty = observed(0, 1.0, np.zeros(0, int), np.zeros(0))
    message = unpack(*Outbox().observations(empty)[0])
    assert bits(convert.observations_from_cloud(message, 0)) == bits(empty)


@pytest.mark.parametrize(
    ("t_s", "ids", "nu", "cause"),
    [
        (5.0, np.int32([10]), [1.0], "id 10"),
        (5.0, np.int32([-1]), [1.0], "id -1"),
        (5.0, np.int32([1, 1]), [1.0, 1.0], "twice"),
        (5.0, np.int32([1]), [1.5], "nu of 1.5"),
        (5.0, np.int32([1]), [np.nan], "nu of nan"),
        (5.0, np.float32([1]), [1.0], "integer field"),
        (6.0, np.int32([1]), [1.0], "stamp"),
    ],
)
def test_a_bad_answer_is_refused(t_s, ids, nu, cause):
    inbox = Inbox()
    inbox.put(*pack(topics.OBSERVATIONS, convert.cloud(t_s, "", id=ids, nu=np.array(nu))))
    with pytest.raises(InputError, match=cause):
        next(inbox.observations(5.0, 10, 0))


def test_a_step_waits_for_the_first_topic_that_is_missing(steps):
    inbox = Inbox()
    waiting, packets = inbox.step(None, SHORT["seed"]), dict(Outbox().step(steps[0], None))
    order = []
    while packets:
        order.append(next(waiting))
        inbox.put(order[-1], packets.pop(order[-1]))
    assert bits(finish(waiting)) == bits(steps[0])
    sources = [topic.name.split("/")[1] for topic in order]
    assert list(dict.fromkeys(sources)) == ["truth", "estimate", "decision", "plan", "command"]
