"""The recorder's node."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node

from gnc_ros import topics
from gnc_ros.convert import status
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode
from gnc_ros.topics import Topic
from gnc_ros.wire import pack, stamp
from sunward.record.bag import FlightLog
from sunward.record.recorder import MAPPED_BY, Recorder
from sunward.sides.grading import Grading

_WARN_AFTER_S = 2.0


class RecorderNode(LockstepNode):
    """Every step in; the run folder, telemetry and diagnostics out. It ends with the mission."""

    def __init__(
        self,
        node: Node,
        grading: Grading,
        folder: Path,
        provenance: dict[str, Any],
        timeout_s: float,
    ) -> None:
        outputs = *topics.TELEMETRY, topics.DIAGNOSTICS, topics.RECEIPT
        self._extra, self._seed = grading.world.mission.extra_topics, grading.world.mission.seed
        self._extra += topics.SURVEY if provenance[MAPPED_BY] else ()
        super().__init__(node, (*topics.STEP, *self._extra), outputs, timeout_s)
        self._recorder = Recorder(grading, folder, provenance)
        self._log = FlightLog(grading, folder, provenance, self.send)
        self._t_s = 0.0

    def run(self) -> Waiting[None]:
        """Record each step. The run counts as flown only once its bag is whole."""
        recorder, plan, ending = self._recorder, None, ""
        try:
            with self._log as log:
                for steps in count(1):
                    step = yield from self.inbox.step(plan, self._seed, self._extra)
                    plan, self._t_s = step.plan, step.plan.t_s
                    self.started = steps > 1  # A testbed waits at the first to be enabled.
                    last = recorder.step(step)
                    log.step(step, recorder.inspected_s, recorder.area)
                    if last:
                        break
                    if steps % topics.RECEIPT_STEPS == 0:
                        self.send([pack(topics.RECEIPT, stamp(plan.t_s))])
            ending, self.stopping = last, True
        finally:
            recorder.save(ending)

    def each_second(self, awaited: Topic, waited_s: float) -> None:
        """Publish diagnostics, which warn while the graph is held up."""
        held_up = waited_s > _WARN_AFTER_S
        report = status(
            self._t_s,
            "sunward: mission",
            f"waiting for {awaited.name}" if held_up else "flying",
            level=int(held_up),
            sim_time_s=self._t_s,
            inspected=int(np.isfinite(self._recorder.inspected_s).sum()),
            pois=len(self._recorder.inspected_s),
        )
        self.send([pack(topics.DIAGNOSTICS, report)])
