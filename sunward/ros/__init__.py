"""Flying a mission as ROS 2 nodes."""
