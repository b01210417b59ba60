"""A launch keeps to its own domain, and to this machine."""

import sys

import pytest
from launches import call

from sunward.ros.network import lease_domain, loopback_environment

ADDRESSES = """
import psutil, rclpy
rclpy.init()
node = rclpy.create_node("probe")
print(*{connection.laddr.ip for connection in psutil.Process().net_connections()})
"""


def test_fast_dds_opens_sockets_only_on_loopback_whatever_the_users_profile(request, tmp_path):
    users = request.getfixturevalue("ros") | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(tmp_path / "lab.xml"),
    }
    if users.get("ROS_DISTRO") == "humble":
        pytest.skip("Humble also joins a multicast group, on loopback.")
    environment = loopback_environment(users, int(users["ROS_DOMAIN_ID"]), "rmw_fastrtps_cpp")
    assert call([sys.executable, "-c", ADDRESSES], environment, tmp_path).split() == ["127.0.0.1"]


def test_launches_share_no_domain_and_a_testbed_takes_only_the_users(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "97")
    rehearsal, emulated = lease_domain("rehearsal")
    first, own = lease_domain("builtin")
    second, other = lease_domain("builtin")
    with rehearsal, first, second:
        assert own == 97 and len({emulated, own, other}) == 3
        with pytest.raises(OSError, match="Wait for one to end"):
            lease_domain("testbed")
