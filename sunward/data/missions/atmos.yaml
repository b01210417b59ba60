# One orbit in 139 s on KTH's ATMOS free-flyer, from its published figures. It has not run on
# hardware. Rehearse with: sunward launch mission:=atmos simulator:=rehearsal
format: 1
duration_orbits: 1
metric: shadow
planner: greedy
camera:
  fov_deg: 25
  width_px: 384
  height_px: 384
testbed:
  enabled: true
  # Measure these in your own laboratory.
  room_min_m: [-2.5, -1.5, 0]
  room_max_m: [2.5, 1.5, 1]
  mock_up_m: [0, 0, 0.5]
  lamp_direction: [0.5, 0.7, 0.5]
  radius_m: 0.25
  mass_kg: 17.8
  inertia_kgm2: [0.315, 0.315, 0.315]
  max_force_n: 2.0
  max_torque_nm: 0.15
  # PX4's motors 1 to 8, turned from FRD into FLU: position, then force. Measure the force:
  # the PX4 adapter takes its full scale from it too.
  valves:
    - [-0.12, 0.12, 0, 1.4, 0, 0]
    - [0.12, 0.12, 0, -1.4, 0, 0]
    - [-0.12, -0.12, 0, 1.4, 0, 0]
    - [0.12, -0.12, 0, -1.4, 0, 0]
    - [0.12, 0.12, 0, 0, -1.4, 0]
    - [0.12, -0.12, 0, 0, 1.4, 0]
    - [-0.12, 0.12, 0, 0, -1.4, 0]
    - [-0.12, -0.12, 0, 0, 1.4, 0]
