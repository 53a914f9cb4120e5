"""The HTTP API, through which scripts and agents ask. Nothing in it can decide."""
