"""Files that are shown with a request: which may be, and what a card shows of them."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from bot.logs import holds_a_secret, redact
from bot.taskfiles.documents import Stamp, stamp
from cards.card import Exhibit
from cards.text import excerpt

LARGEST_FILE = 20 * 2**20
_LARGEST_PICTURE = 10 * 2**20
_LARGEST_HASHED = 2 * 2**20  # a larger one is known by its size and time
_EXCERPT_UNITS, _EXCERPT_LINES = 500, 8  # the buttons must stay near the top of a phone
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)


class Changed(Exception):
    pass


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


def exhibit(path: str) -> Exhibit | None:
    """None for what is missing or empty, or holds a secret."""
    return _examined(path, stamp(path))


def upload_of(shown: Exhibit) -> Upload:
    """Only the very content that the card was about."""
    with suppress(OSError):
        content, mark = _read(shown.path, LARGEST_FILE)
        if mark == shown.mark and os.path.realpath(shown.path) == shown.path:
            return Upload(shown.name, content)
    raise Changed


@lru_cache(maxsize=1024)
def _examined(path: str, as_of: Stamp) -> Exhibit | None:
    try:
        start, mark = _read(path, _LARGEST_HASHED)
    except OSError:
        return None
    if not (start and as_of) or _PRIVATE_KEY.search(start):
        return None
    *_, size = as_of
    if size <= LARGEST_FILE and holds_a_secret(path):
        return None
    name, is_picture = os.path.basename(path), bool(_PICTURE.match(start))
    text = start[:8192].decode("utf-8-sig", "replace")
    lines, _ = excerpt(redact(text), _EXCERPT_UNITS)
    if len(lines) > _EXCERPT_LINES:
        lines = (*lines[:_EXCERPT_LINES], "› …")
    is_text = not (is_picture or "\0" in text or "\ufffd" in text[:-1] or text.startswith("%PDF"))
    fits = size <= _LARGEST_PICTURE
    return Exhibit(name, path, mark, size, is_picture and fits, lines if is_text else ())


def _read(path: str, most: int) -> tuple[bytes, str]:
    flags = os.O_NONBLOCK | os.O_NOFOLLOW
    with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError("it is not a regular file")
        content, found = file.read(most), os.fstat(file.fileno())
    if found.st_size > _LARGEST_HASHED:
        return content, f"{found.st_size} {found.st_mtime_ns}"
    return content, sha256(content).hexdigest()[:32]
