"""Loopback simulators of Telegram and Feishu, as strict as the platforms themselves."""
