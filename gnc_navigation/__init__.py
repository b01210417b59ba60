"""The state estimate."""
