"""The attitude law, the thrust MPC and actuator allocation."""
