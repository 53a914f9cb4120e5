"""The process's log: no secrets, no terminal escapes, and one line for a lasting fault."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from cards import secrets
from cards.text import one_entry

_QUIET_SECONDS = 600
_said: dict[str, float] = {}  # warnings and errors, and when


def keep_secret(values: Iterable[str]) -> None:
    """Also as an error would quote it: from an address, from JSON, or from a Python value."""
    for secret in filter(None, values):
        in_quotes = json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)
        secrets.known.update((secret, quote(secret), quote(secret, safe="")))
        secrets.known.update(form[1:-1] for form in in_quotes)


def redact(text: str) -> str:
    return secrets.without_secrets(text, shortest=1)


def holds_a_secret(path: str) -> bool:
    wanted = [s.encode() for s in list(secrets.known) if len(s) >= secrets.SHORTEST_SECRET]
    overlap, tail = max(map(len, wanted), default=0), b""
    # Not mmap: a file that is cut short meanwhile would kill the process.
    with suppress(OSError), open(path, "rb") as file:
        while wanted and (block := file.read(2**20)):
            text = tail + block
            if any(secret in text for secret in wanted):
                return True
            tail = text[-overlap:]
    return False


class TextLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        # After formatting, so that tracebacks and other libraries' lines are covered too.
        return one_entry(redact(super().format(record)))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Each text by itself: escaping would disguise a secret, and redacting could break the JSON.
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def _is_news(record: logging.LogRecord) -> bool:
    if record.levelno < logging.WARNING:
        return True
    for message, at in list(_said.items()):
        if record.created - at >= _QUIET_SECONDS:
            _said.pop(message, None)
    return _said.setdefault(record.getMessage(), record.created) == record.created


def allow_repeats() -> None:
    """Whoever has just tried to mend a fault must be told that it is still there."""
    _said.clear()


def start_logging(level: int = logging.INFO, *, as_json: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if as_json else TextLines())
    handler.addFilter(_is_news)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level)
