"""Frames from Isaac Sim 6.2. It has not yet run on an RTX card: see docs/isaac.md."""
