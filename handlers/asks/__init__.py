"""Requests that come from a script, an agent or OpenClaw, and not from a task file."""
