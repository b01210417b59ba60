"""Keeping a launch to itself: a ROS domain of its own, and DDS on loopback."""

import os
import socket
from collections.abc import Mapping
from pathlib import Path

from gnc_core.errors import InputError

_DOMAINS = 102  # Higher ones use ports that the kernel hands out.
_FAST_DDS_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_REMOTE = (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "CYCLONEDDS_URI"),
    *_FAST_DDS_PROFILES,
)
"""Each of these can name other machines."""


def lease_domain(simulator: str) -> tuple[socket.socket, int]:
    """Return the user's ROS domain or, while other launches hold it, the next that is free.

    A real flyer listens in the user's. So a testbed takes only that, and a rehearsal never.
    The lease is a name in Linux's abstract socket namespace, which ends with this process.
    """
    wanted = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not wanted.isdecimal():
        raise InputError(f"ROS_DOMAIN_ID is {wanted!r}. Set it to a number from 0 to 101.")
    lease = socket.socket(socket.AF_UNIX)
    own, others = [int(wanted)], [(int(wanted) + k) % _DOMAINS for k in range(1, _DOMAINS)]
    for domain in {"testbed": own, "rehearsal": others}.get(simulator, own + others):
        try:
            lease.bind(f"\0sunward-ros-domain-{domain}")
        except OSError:
            continue
        return lease, domain
    raise OSError(
        "Other launches hold every ROS domain that this one may use. Wait for one to end."
    )


def loopback_environment(
    environment: Mapping[str, str], domain: int, middleware: str
) -> dict[str, str]:
    """Return the nodes' environment, in which a simulation cannot command a robot on the LAN."""
    local = {name: value for name, value in environment.items() if name not in _REMOTE} | {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "SKIP_DEFAULT_XML_FILE": "1",  # Or Fast DDS reads profiles in the working directory.
    }
    if local.get("ROS_DISTRO") == "humble":
        return local | {"ROS_LOCALHOST_ONLY": "1"}
    if middleware.startswith("rmw_fastrtps"):
        # With the range LOCALHOST, ROS adds a transport that listens on every interface.
        profile = Path(__file__).parents[1] / "data" / "fast_dds_loopback.xml"
        local["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        return local | dict.fromkeys(_FAST_DDS_PROFILES, str(profile))
    # Whatever the range, Cyclone DDS would send on the LAN's interface.
    interface = '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>'
    return local | {"CYCLONEDDS_URI": f"<General>{interface}</General>"}
