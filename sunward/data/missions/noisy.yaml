# The mission of `leo`, flown on a navigation filter and imperfect thrusters.
format: 1
planner: lookahead
navigation:
  mode: filter
  outliers: 0.02
chaser:
  thrust_error: 0.01
  thrust_error_deg: 0.5
  min_impulse_ns: 0.01
  dump_share: 0.03  # Low, so that a mission of two orbits unloads its wheels.
