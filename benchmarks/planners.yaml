# lookahead against greedy on three targets, fixed and tumbling. Neither was tuned on these seeds,
# but lookahead was tuned on these targets. Summarise the results with planners.py.
format: 1
set:
  metric: shadow
  camera.enabled: false
cases:
  Gateway:
  ISS: {target.file: ../../shared/models/iss.glb, target.size_m: 112}
  Aqua: {target.file: ../../shared/models/aqua.glb, target.size_m: 16.7}
sweep:
  target_motion.mode: [hill, tumble]
  planner: [greedy, lookahead]
seeds: [5, 6, 7, 8, 9]
baseline: planner=greedy
