"""The demo in a browser: both groups, drawn from the payloads that the bot sent."""
