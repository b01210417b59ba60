"""Truth: dynamics, and the camera looking at the true target."""
