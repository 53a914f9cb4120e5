"""The OpenClaw gateway: the connection, and what the bot does over it."""
