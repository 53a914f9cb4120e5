"""Feishu and Telegram behind one small protocol."""
