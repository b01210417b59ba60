# planners.yaml with passive safety off. Summarise with planners.py --greedy.
format: 1
set:
  metric: shadow
  camera.enabled: false
  safety.passive: false
cases:
  Gateway:
  ISS: {target.file: ../../shared/models/iss.glb, target.size_m: 112}
  Aqua: {target.file: ../../shared/models/aqua.glb, target.size_m: 16.7}
sweep:
  target_motion.mode: [hill, tumble]
seeds: [5, 6, 7, 8, 9]
