"""The target's surface: its area, its finish and the standard mark on it."""
