"""What keeps the chaser safe, whatever its planner asks for."""
