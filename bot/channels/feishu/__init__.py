"""Feishu and Lark: the long connection and the message API."""
