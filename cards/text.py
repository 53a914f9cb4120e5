"""Keeping outside text as text."""

import re
from collections.abc import Callable

# Terminal escapes, direction overrides that reorder what is read, and halves of characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")

# What chat clients make tappable with no markup at all: addresses, @names and /commands.
_AUTOLINK = re.compile(
    r"""(?x)
      (?<![!-~]) [!-~]*? (?: :// | [A-Za-z0-9]\.[A-Za-z]{2} | \d\.\d+\.\d+\.\d ) [!-~]*
    | (?<=[^\x00-\x7f]) \. (?:[A-Za-z]{2}[!-~]* | 中国 | 中國 | рф)
    | @[A-Za-z0-9_]+
    | (?<![A-Za-z0-9_/]) /[A-Za-z0-9_][!-~]*
    """
)


def one_line(text: str, limit: int = 200) -> str:
    """Flatten and shorten text, so that it cannot pose as another line of the card."""
    flat = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def last_lines(text: str, count: int = 8) -> tuple[str, ...]:
    """The end of a program's output, without its colours."""
    lines = [flat for line in _COLOUR.sub("", text).splitlines() if (flat := one_line(line, 9999))]
    return tuple(s if len(s) <= 140 else f"{s[:50]}…{s[-89:]}" for s in lines[-count:])


def guard_links(text: str, plain: Callable[[str], str], inert: Callable[[str], str]) -> str:
    """Pass the parts that a client would link through `inert`, and the rest through `plain`."""
    parts, position = [], 0
    for link in _AUTOLINK.finditer(text):
        if before := text[position : link.start()]:
            parts.append(plain(before))
        parts.append(inert(link.group()))
        position = link.end()
    if rest := text[position:]:
        parts.append(plain(rest))
    return "".join(parts)


def progress_bar(done: int, total: int) -> str:
    cells = min(total, 10)
    filled = done * cells // total if total else 0
    return "▰" * filled + "▱" * (cells - filled)
