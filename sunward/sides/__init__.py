"""The three sides of a mission, which share no mutable object: flight, the world and grading."""
