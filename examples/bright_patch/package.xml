<?xml version="1.0"?>
<package format="3">
  <name>bright_patch</name>
  <version>0.1.0</version>
  <description>An example of an inspection node for Sunward</description>
  <maintainer email="sunward@example.org">Sunward developers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>message_filters</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>sensor_msgs_py</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
