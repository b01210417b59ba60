"""The adapter for free-flyers that run PX4. It has not run on hardware."""
