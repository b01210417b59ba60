"""The target's orbit and attitude, the sky around it, and motion relative to it."""
