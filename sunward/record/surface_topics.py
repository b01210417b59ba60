"""The surface map and its findings as ROS messages, in the target frame."""

import numpy as np

from gnc_core.survey import Area
from gnc_ros import convert, topics
from gnc_ros.markers import SPHERE_LIST, marker
from gnc_ros.wire import Packet, msgs, pack
from orbit_sim.grading.area import AreaGrades
from sunward.record.surface_log import PALETTE

MAX_POINTS = 100_000
"""A larger map is thinned evenly. Its findings are all kept."""
_MARKER_CELLS = 1.5


def surface_packets(t_s: float, area: AreaGrades) -> list[Packet]:
    """Return the map, the findings, and a marker for each verdict."""
    elements, state, findings = area.surface.elements, area.state, area.findings
    shown = np.isin(state, (Area.SUSPECT, Area.NEEDS_SECOND_LOOK))
    shown[:: 1 + len(state) // MAX_POINTS] = True
    rgb = (PALETTE[state[shown]] @ np.array([1 << 16, 1 << 8, 1])).astype("<u4").view("<f4")
    ids = np.flatnonzero(shown).astype("<u4")
    surface = _places(elements.r_target_m[shown]) | {"rgb": rgb, "id": ids, "state": state[shown]}

    r_m = np.reshape([finding.r_target_m for finding in findings], (-1, 3))
    table = _places(r_m) | {
        "id": np.arange(len(findings), dtype="<u4"),
        "size_m": np.array([finding.size_m for finding in findings], "<f4"),
        "score": np.array([finding.score for finding in findings], "<f4"),
        "state": np.array([finding.verdict for finding in findings], "u1"),
        "shape": np.array([finding.kind == "shape" for finding in findings], "u1"),
    }
    size_m, markers = [_MARKER_CELLS * area.surface.space.cell_m] * 3, []
    for verdict in (Area.SUSPECT, Area.NEEDS_SECOND_LOOK):
        rgba, own_m = [*PALETTE[verdict] / 255, 0.7], r_m[table["state"] == verdict]
        markers.append(marker("target", verdict.name.lower(), SPHERE_LIST, rgba, size_m, own_m))
    return [
        pack(topics.SURFACE, convert.cloud(t_s, "target", **surface)),
        pack(topics.FINDINGS, convert.cloud(t_s, "target", **table)),
        pack(topics.FINDING_MARKERS, msgs.MarkerArray(markers)),
    ]


def _places(r_m: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", r_m.T.astype("<f4"), strict=True))
