"""Feishu and Lark: the long connection or a webhook, and the message API."""
