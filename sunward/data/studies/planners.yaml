# The trade between delta-v and time on the built-in target: greedy by how long it takes over a
# transfer, and lookahead by its weight on time.
format: 1
set:
  metric: shadow
  camera.enabled: false
cases:
  greedy 0.15: {planner: greedy, planning.greedy.transfer_orbits: 0.15}
  greedy 0.22: {planner: greedy, planning.greedy.transfer_orbits: 0.22}
  greedy 0.3: {planner: greedy}
  greedy 0.45: {planner: greedy, planning.greedy.transfer_orbits: 0.45}
  lookahead 1: {planning.lookahead: {time_weight: 1, coverage_weight: 30}}
  lookahead 6: {planning.lookahead: {time_weight: 6, coverage_weight: 60}}
  lookahead 12: {planner: lookahead}
  lookahead 25: {planning.lookahead: {time_weight: 25, coverage_weight: 150}}
  lookahead 100: {planning.lookahead: {time_weight: 100, coverage_weight: 400}}
seeds: 5
baseline: greedy 0.3
