"""Driving a task: the bot starts each phase itself, and people steer."""
