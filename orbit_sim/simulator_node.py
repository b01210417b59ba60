"""The simulator's node."""

from itertools import count

from rclpy.node import Node

from gnc_ros import topics
from gnc_ros.convert import read_status
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode
from gnc_ros.wire import msgs, pack, stamp
from orbit_sim.simulator import Simulator


class SimulatorNode(LockstepNode):
    """Commands in; the truth, frames and the clock out."""

    def __init__(self, node: Node, simulator: Simulator, timeout_s: float) -> None:
        inputs = topics.PLAN, topics.FORCE, topics.TORQUE, topics.DUMP_COMMAND, topics.RECEIPT
        outputs = *topics.TRUTH, topics.ACTUATION, topics.IMAGE, topics.CAMERA_INFO, topics.CLOCK
        # The recorder sees every topic and so knows better who is silent: let it speak first.
        super().__init__(node, inputs, (*outputs, topics.DUMP, *topics.SENSORS), timeout_s + 5)
        self._simulator = simulator

    def run(self) -> Waiting[None]:
        """Advance when a step's commands are in, but never out of the recorder's reach."""
        truth, pinhole = self._simulator.first(), self._simulator.imager.camera.pinhole
        for steps in count(1):
            t_s = truth.state.t_s
            self.send(self.outbox.truth(truth, pinhole))
            self.send([pack(topics.CLOCK, msgs.Clock(stamp(t_s)))])
            ending, plan = read_status((yield from self.inbox.take(topics.PLAN, t_s)))
            force_n, torque_nm = yield from self.inbox.commands(t_s)
            unloads = truth.dump_chaser_nm is not None
            dump_nm = (yield from self.inbox.torque(topics.DUMP_COMMAND, t_s)) if unloads else None
            if ending:
                return
            if steps >= topics.HISTORY and steps % topics.RECEIPT_STEPS == 0:
                yield from self.inbox.take(topics.RECEIPT)
                self.started = True
            truth = self._simulator.step(
                force_n, torque_nm, plan["next_s"], plan["capture"], dump_nm
            )
