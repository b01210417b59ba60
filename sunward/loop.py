"""The whole mission in one process."""

from collections.abc import Iterator

import numpy as np

from gnc_core.messages import Step
from gnc_navigation.filter import FilterNavigation
from sunward.assembly import Assembly


def fly(assembly: Assembly) -> Iterator[Step]:
    """Call the components in turn, as the ROS graph does, and yield each step to the last."""
    simulator, navigation = assembly.simulator(), assembly.navigation()
    inspector, discrete = assembly.inspector(), assembly.discrete_planner()
    trajectory = assembly.trajectory_planner()
    attitude, thrust = assembly.attitude_controller(), assembly.thrust_controller()
    truth, plan, force_n = simulator.first(), None, np.zeros(3)
    while True:
        if isinstance(navigation, FilterNavigation):
            assert truth.readings
            state = navigation.step(truth.readings, force_n)
        else:
            state = navigation.step(truth.state)
        observations = inspector.step(state, truth.frame) if truth.frame else None
        decision = discrete.step(state, truth.frame, observations, plan)
        plan = trajectory.step(state, decision)
        force_n, torque_nm = thrust.step(state, plan), attitude.step(state, plan)
        yield Step(truth, state, observations, decision, plan, force_n, torque_nm)
        if plan.ending:
            return
        truth = simulator.step(force_n, torque_nm, plan.next_s, plan.capture)
