"""A rehearsal on real ROS 2. Its time limits are wide, so that a busy machine cannot fail it."""

import csv
import re
import signal

import numpy as np
import pytest
from launches import Launch

from gnc_core.errors import InputError
from gnc_core.messages import Path, Plan, Slew
from gnc_ros import topics
from gnc_ros.inbox import Inbox
from gnc_ros.outbox import Outbox
from sunward.bag_reader import Bag
from sunward.record.folder import Run
from sunward.ros.arguments import LaunchArguments

PATIENT = (
    "set:=pois.count=40 camera.width_px=64 camera.height_px=64 limits.feature_size_m=0.5 "
    "testbed.pose_type=Odometry "
    "testbed.emulation.pose_rate_hz=50 testbed.emulation.frame_rate_hz=2 control.reaction_s=40 "
    "testbed.command_timeout_s=60 testbed.patience_s=120 testbed.planner_timeout_s=300 "
    # The chaser stays where it starts, far from everything, whatever the load.
    "planning.greedy.min_advantage=999 testbed.emulation.tilt_rad=0 "
    "testbed.room_min_m=[-6,-5,0] testbed.room_max_m=[6,5,1] start.r_hill_m=[0,-80,0]"
)


def test_a_rehearsal_outlasts_a_stalled_planner_and_brakes_when_a_controller_dies(ros, tmp_path):
    def rows():
        return list(csv.DictReader((launch.out / "testbed.csv").read_text().split("\n")[:-1]))

    def alive(condition):
        assert launch.process.poll() is None, launch.log.read_text()
        return condition

    with Launch(ros, tmp_path, "mission:=atmos", "simulator:=rehearsal", PATIENT) as launch:
        launch.until_flying()
        launch.signal("discrete_planner", signal.SIGSTOP)
        stalled = len(rows())
        launch.until(lambda: alive(len(rows()) > stalled + 15))
        launch.signal("discrete_planner", signal.SIGCONT)
        resumed_s = float(rows()[-1]["t_s"])
        launch.until(lambda: alive(Run(launch.out).summary["sim_time_s"] > resumed_s))
        launch.until(lambda: alive(Run(launch.out).summary["inspected"]))
        launch.signal("thrust_controller", signal.SIGKILL)
        log = launch.ends(1, "incomplete")

    assert re.search(r"ROS_DOMAIN_ID=(\d+), on this machine", log)[1] != ros["ROS_DOMAIN_ID"]
    sent = rows()
    phases = list(dict.fromkeys(row["phase"] for row in sent if row["phase"] != "braking"))
    assert phases == ["off", "staging", "flying", "stopped"] and "still be moving" not in log
    idle = [row for row in sent if row["phase"] in ("off", "stopped")]
    assert not any(float(row[name]) for row in idle for name in ("fx_n", "fy_n", "tz_nm"))
    steps = list(Bag(launch.out / "bag").steps())
    assert any(step.truth.frame and step.truth.frame.image.max() > 50 for step in steps)
    assert max(step.plan.next_s - step.plan.t_s for step in steps) > 4  # It skipped to the present.


def test_on_a_wall_clock_a_controller_follows_the_last_plan_without_waiting():
    inbox, outbox = Inbox(), Outbox()
    slew = Slew(0.0, np.zeros(1), np.array([[0.0, 0, 0, 1]]), np.zeros((1, 3)))
    assert next(inbox.plan_to_follow(0.0, 4.0)) is topics.PLAN
    for t_s in (0.0, 4.0):
        for packet in outbox.plan(Plan(t_s, Path.coasting(t_s, t_s, np.ones(6)), slew, 8.0, False)):
            inbox.put(*packet)
    for t_s in (40.0, 44.0):
        with pytest.raises(StopIteration) as done:
            next(inbox.plan_to_follow(t_s, 4.0))
        plan = done.value.value
        assert (plan.t_s, plan.next_s, plan.path.stamp_s) == (t_s, t_s + 4, 4.0)
    assert next(inbox.plan_to_follow(48.0, None)) is topics.PLAN


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"simulator": "testbed"}, "mission:=atmos"),
        ({"simulator": "rehearsal", "mission": "atmos", "network": "lab"}, "stay on loopback"),
        ({"network": "lab"}, "stay on loopback"),
    ],
)
def test_only_a_described_real_testbed_may_use_the_labs_network(values, cause):
    with pytest.raises(InputError, match=cause):
        LaunchArguments.read(values, []).load()
