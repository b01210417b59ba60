"""ROS 2 message converters and the little that all nodes share."""
