"""Telegram: long polling that confirms only what is stored."""
