"""Telegram: long polling or a webhook, confirming only what is stored."""

import sys

# The library loads these if it finds them, for Telegram Passport and for httpx's command line.
# We use neither, and they would take a seventh of the bot's memory.
_extras = {"cryptography", "httpx._main"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_extras))  # type: ignore[arg-type]
try:
    import telegram  # noqa: F401
finally:
    for _name in _extras:
        del sys.modules[_name]
