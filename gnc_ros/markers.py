"""RViz markers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnc_ros.convert import pose
from gnc_ros.wire import msgs

ARROW, SPHERE, LINE_STRIP, SPHERE_LIST, TRIANGLE_LIST = 0, 2, 4, 7, 11


def marker(
    frame: str,
    name: str,
    kind: int,
    rgba: Sequence[float],
    scale: Sequence[float],
    points_m: np.ndarray | None = None,
    index: int = 0,
) -> Any:
    """Return a Marker that moves with its frame. One with an empty list of points is deleted."""
    head, nothing = msgs.Header(msgs.Time(0, 0), frame), np.zeros(0, np.uint8)
    return msgs.Marker(
        header=head,
        ns=name,
        id=index,
        type=kind,
        action=msgs.Marker.ADD if points_m is None or len(points_m) else msgs.Marker.DELETE,
        pose=pose(),
        scale=msgs.Vector3(*scale),
        color=msgs.ColorRGBA(*rgba),
        lifetime=msgs.Duration(0, 0),
        frame_locked=True,
        points=[] if points_m is None else [msgs.Point(*point) for point in points_m.tolist()],
        colors=[],
        texture_resource="",
        texture=msgs.CompressedImage(head, "", nothing),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=msgs.MeshFile("", nothing),
        mesh_use_embedded_materials=False,
    )
