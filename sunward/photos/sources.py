"""Opening what `sunward inspect` is given: a folder of pictures, a plain bag or a flight."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError

from gnc_core.calibration import Calibration
from gnc_core.errors import InputError
from gnc_ros import topics
from gnc_ros.wire import STORE, ros_ns
from inspection_scene.model import TargetModel
from sunward.bag_reader import Bag, storage_files
from sunward.photos.album import MAX_PICTURES, Album, Shot
from sunward.photos.axes import Axes
from sunward.photos.bag import pictures_on, read_bag
from sunward.photos.folder import read_folder
from sunward.photos.settings import PhotoSettings
from sunward.sides.nominal import Nominal


@contextmanager
def opened(source: Path, settings: PhotoSettings, model: TargetModel) -> Iterator[Album]:
    """Yield the pictures at a path."""
    if not source.exists():
        raise InputError(f"There is no '{source}'. Give a folder of pictures, or a bag.")
    if (source / "mission.yaml").is_file() and not (source := source / "bag").is_dir():
        raise InputError(f"'{source.parent}' was flown with no bag. Fly it with record.bag true.")
    unit_m = Axes(model).metres_per_unit
    if not (storage_files(source) or source.suffix == ".bag"):
        yield _thinned(read_folder(source, unit_m), source, settings)
        return
    try:
        reader = AnyReader([source], default_typestore=STORE)
        reader.open()
    except (AnyReaderError, FileNotFoundError) as error:
        raise InputError(f"'{source}' is not a readable bag: {error}") from error
    try:
        ours = topics.MISSION.name in reader.topics
        album = _flight(Bag(source), reader) if ours else read_bag(reader, settings, unit_m)
        yield _thinned(album, source, settings)
    finally:
        reader.close()


def _flight(bag: Bag, reader: AnyReader) -> Album:
    """Return a flight's frames, with the poses and the light that its software believed."""
    if not bag.mission.camera.enabled:
        raise InputError(f"'{bag.path}' was flown with the camera off, so it has no pictures.")
    flown, shots = Nominal(bag.mission), []
    axes, calibration = Axes(flown.model), Calibration.of(flown.camera.pinhole)
    pictures = pictures_on(reader, topics.IMAGE.name, calibration)[0]
    for step in bag.steps():
        if frame := step.truth.frame:
            pose, sun = (
                flown.camera.pose_in_target(step.estimate),
                flown.ephemeris.sun_target(frame.t_s),
            )
            codes = pictures[ros_ns(frame.t_s)]
            shots.append(Shot(f"{frame.t_s:g} s", codes, partial(np.copy, axes.row(pose, sun))))
    return Album(calibration, shots)


def _thinned(album: Album, source: Path, settings: PhotoSettings) -> Album:
    if not album.shots:
        raise InputError(f"'{source}' has no picture with a pose.")
    if len(shots := album.shots[:: settings.every]) > MAX_PICTURES:
        least = -(-len(album.shots) // MAX_PICTURES)
        raise InputError(
            f"'{source}' has {len(album.shots):,} pictures, and the limit is {MAX_PICTURES:,}. "
            f"Set photos.every to {least} or more."
        )
    return replace(album, shots=shots)
