"""Fly a mission as ROS 2 nodes. `ros2 launch sunward mission.launch.py -s` lists the arguments."""

from sunward.ros.launch import generate_launch_description

__all__ = ["generate_launch_description"]
