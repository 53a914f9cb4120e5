"""A simulated Telegram Bot API."""
