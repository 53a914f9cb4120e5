"""Telegram: long polling or a webhook, confirming only what is stored."""
