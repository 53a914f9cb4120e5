"""A simulated OpenClaw gateway."""
