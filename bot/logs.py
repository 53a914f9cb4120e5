"""The process's log: no secrets, no terminal escapes, and one line for a lasting fault."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from urllib.parse import quote

SHORTEST_SECRET = 12
_QUIET_SECONDS = 600
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_secrets: set[str] = set()


def keep_secret(secrets: Iterable[str]) -> None:
    _secrets.update(form for secret in secrets if secret for form in (secret, quote(secret)))


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text


def holds_a_secret(path: str) -> bool:
    """A short one, such as a proxy's password, would be found everywhere."""
    wanted = [secret.encode() for secret in list(_secrets) if len(secret) >= SHORTEST_SECRET]
    with (
        suppress(OSError, ValueError),  # deleted, or empty
        open(path, "rb") as file,
        mmap(file.fileno(), 0, access=ACCESS_READ) as content,
    ):
        return any(content.find(secret) >= 0 for secret in wanted)
    return False


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # After formatting, so that tracebacks and other libraries' lines are covered too.
        return _CONTROLS.sub(" ", redact(super().format(record)))


class _NoRepeats(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        self._said = {m: at for m, at in self._said.items() if record.created - at < _QUIET_SECONDS}
        return self._said.setdefault(record.getMessage(), record.created) == record.created


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.addFilter(_NoRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level)
