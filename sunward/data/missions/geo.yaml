# The reference mission at geostationary altitude.
format: 1
orbit:
  altitude_m: 35786e3
