"""Settings, from the environment and from phasegate.json5."""
