"""Telegram, through python-telegram-bot."""

import sys

# The library imports all of its 200 modules, and httpx. We use a few, so the rest stay lazy.
sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] == "telegram")
sys.set_lazy_imports("all")
try:
    from telegram import Bot, User  # noqa: F401
    from telegram.request import BaseRequest  # noqa: F401
finally:
    sys.set_lazy_imports("normal")
    sys.set_lazy_imports_filter(None)
