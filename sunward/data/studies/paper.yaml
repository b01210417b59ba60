# The paper's study: each metric steers the greedy planner from the same starts, and every flight
# is scored under every metric and the judge.
format: 1
set:
  planner: greedy
  detection.enabled: false  # Second looks for damage would change the flights.
cases:
  leo:  # Each seed draws its own start on the orbit.
  dark: {orbit.phase_deg: 115}  # With all of the eclipse ahead.
  meo: {mission: meo, seeds: 1}
  geo: {mission: geo, seeds: 1}
sweep:
  metric: [geometric, illumination, shadow, vae, legibility]
seeds: 5
baseline: metric=vae
score: [geometric, illumination, shadow, vae, legibility]
paper_figures: true
