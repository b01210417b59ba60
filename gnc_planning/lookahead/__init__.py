"""The `lookahead` planner: path and pointing chosen over the mission's horizon."""
