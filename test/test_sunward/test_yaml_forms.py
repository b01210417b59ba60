"""Dotted keys, anchors and the limits on YAML, wherever settings are read."""

import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from gnc_core.errors import InputError
from gnc_ros import topics
from sunward.bag_reader import Bag
from sunward.campaign.study import load_study
from sunward.mission.file import load_mission, parse_overrides


def write(tmp_path, text):
    (tmp_path / "file.yaml").write_text(text)
    return tmp_path / "file.yaml"


def mission_in_a_bag(tmp_path, text):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), "std_msgs/msg/String"
    with Writer(tmp_path / "bag", version=8) as writer:
        connection = writer.add_connection(topics.MISSION.name, kind, typestore=store)
        writer.write(connection, 0, store.serialize_cdr(store.types[kind](text), kind))
    return Bag(tmp_path / "bag").mission


READERS = {
    "mission": lambda tmp_path, value: load_mission(write(tmp_path, f"pois: {value}")),
    "study": lambda tmp_path, value: load_study(write(tmp_path, f"sweep: {value}")),
    "set": lambda tmp_path, value: parse_overrides([f"pois={value}"]),
    "bag": lambda tmp_path, value: mission_in_a_bag(tmp_path, f"pois: {value}"),
}


def chain(first, link, length):
    """Return a list in which each item is made of aliases of the one before."""
    links = (f"&a{i + 1} " + link.replace("*", f"*a{i}") for i in range(length))
    return f"[&a0 {first}, {', '.join(links)}]"


PAST_THE_LIMITS = {
    "brackets": ("[" * 2000 + "]" * 2000, "over 20 levels"),
    "depth by aliases": (chain("[]", "[*]", 30), "over 20 levels"),
    "itself": ("&a {parts: *a}", r"\*a on line 1 inside &a"),
    "merged into itself": ("&a {<<: *a}", "holds itself"),
    "lists": (chain("[1]", "[*, *, *, *, *, *, *, *]", 7), "1,000,000 characters"),
    "merges": (chain("{a: 1}", "{<<: [*, *, *, *, *, *, *, *]}", 7), "1,000,000 characters"),
    "long text": (chain("x" * 5000, f"[{'*, ' * 300}]", 1), "1,000,000 characters"),
    "list as a key": ("{[[1]]: 2}", "not valid YAML"),
    "wrong tag": ("!!bool maybe", "not valid YAML"),
    "no anchor": ("*a", "undefined alias"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kind", PAST_THE_LIMITS)
def test_yaml_past_the_limits_is_refused(tmp_path, reader, kind):
    value, cause = PAST_THE_LIMITS[kind]
    with pytest.raises(InputError, match=cause):
        READERS[reader](tmp_path, value)


def test_the_limits_are_as_stated():
    assert parse_overrides([f"a={'[' * 20}{']' * 20}"])["a"]
    with pytest.raises(InputError, match="over 20 levels"):
        parse_overrides([f"a={'[' * 21}{']' * 21}"])
    assert len(parse_overrides([f"a=[[&t {'x' * 999}], {'*t, ' * 998}]"])["a"]) == 999
    with pytest.raises(InputError, match="1,000,000"):
        parse_overrides([f"a=[[&t {'x' * 999}], {'*t, ' * 999}]"])


def test_a_flood_of_wrong_settings_gets_a_short_message(tmp_path):
    with pytest.raises(InputError, match="There are 470 more") as caught:
        load_mission(write(tmp_path, "".join(f"key{i}: 1\n" for i in range(500))))
    assert len(str(caught.value).splitlines()) == 31


def test_anchors_and_merge_keys_work(tmp_path):
    text = (
        "cases:\n  a: &base {camera.blur_px: &blur 2, pois: {count: 7}}\n"
        "  b: {<<: *base, pois: {count: 9}, duration_orbits: *blur}\n"
    )
    a, b = (trial.mission() for trial in load_study(write(tmp_path, text))[1])
    assert (a.camera.blur_px, a.pois.count) == (2, 7)
    assert (b.camera.blur_px, b.pois.count, b.duration_orbits) == (2, 9, 2)


def test_an_override_does_not_reach_through_an_alias(tmp_path):
    file = write(tmp_path, "target: &same {file: a}\npois: *same\n")
    mission = load_mission(file, {"pois.file": "/b"})
    assert (mission.target.file, str(mission.pois.file)) == (tmp_path / "a", "/b")


DOTTED = """
camera.enabled: false
camera:
orbit.elements: {semi_major_axis_m: 7e6}
orbit:
  elements.eccentricity: 0.01
orbit.elements.raan_deg: 30
target.file: models/sat.glb
target.classes: {Mesh.001: tank}
target.classes.Mesh.002: arm
"""


def test_dotted_keys_at_any_depth(tmp_path):
    mission = load_mission(write(tmp_path, DOTTED), {"target.classes.Mesh.003": "foil"})
    elements = mission.orbit.elements
    assert mission.camera.enabled is False
    assert (elements.semi_major_axis_m, elements.eccentricity, elements.raan_deg) == (7e6, 0.01, 30)
    assert mission.target.file == tmp_path / "models" / "sat.glb"
    assert mission.target.classes == {"Mesh.001": "tank", "Mesh.002": "arm", "Mesh.003": "foil"}
    assert mission_in_a_bag(tmp_path, DOTTED).orbit == mission.orbit
    given = parse_overrides(["orbit={elements.semi_major_axis_m: 8e6}"])
    assert load_mission("leo", given).orbit.elements.semi_major_axis_m == 8e6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{camera.blur_px: 1, camera: {blur_px: 2}}", "'camera.blur_px' is given twice"),
        (
            "{orbit: {elements.raan_deg: 1}, orbit.elements: {raan_deg: 1}}",
            "'orbit.elements.raan_deg' is given twice",
        ),
        ("{camera.enabld: false}", "Did you mean 'camera.enabled'"),
        ("{camra.enabled: false}", "Did you mean 'camera'"),
        ("{" + "a." * 400 + "a: 1}", "'a' is not a setting"),
    ],
    ids=lambda value: value[:25],
)
def test_a_wrong_dotted_key_is_named_in_missions_and_studies(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_mission(write(tmp_path, text))
    with pytest.raises(InputError, match=message):
        load_study(write(tmp_path, f"set: {text}"))[1][0].mission()
