# The reference mission at the altitude of GPS.
format: 1
orbit:
  altitude_m: 20200e3
