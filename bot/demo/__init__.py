"""The real bot on the sandbox, driving a plan with real commands."""
