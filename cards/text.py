"""Keeping outside text as text."""

import json
import re
from collections.abc import Callable

from cards.secrets import without_secrets

# Terminal escapes, line breaks, marks that reorder what is read, and halves of characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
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
    flat = " ".join(_UNPRINTABLE.sub(" ", without_secrets(text)).split())
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def units(text: str) -> int:
    """Its length in UTF-16, the stricter of the platforms' measures."""
    return len(text.encode("utf-16-le")) // 2


def printable(text: str) -> str:
    """With its lines and their indents."""
    lines = text.expandtabs(4).splitlines(keepends=True)
    return "".join(_UNPRINTABLE.sub("", line) + "\n" * line.endswith("\n") for line in lines)


def one_entry(text: str) -> str:
    """For a terminal or a log. Its further lines are indented, so none can pose as an entry."""
    return "\n  ".join(_UNPRINTABLE.sub(" ", line) for line in text.splitlines())


def printable_json(value: object) -> str:
    """Chinese stays readable, and what would steer a terminal is escaped."""
    lines = json.dumps(value, ensure_ascii=False, indent=2).split("\n")
    return "\n".join(_UNPRINTABLE.sub(lambda c: f"\\u{ord(c[0]):04x}", line) for line in lines)


def excerpt(text: str, room: int) -> tuple[tuple[str, ...], bool]:
    """The first lines, marked so that none can pose as ours, and whether any text was left out."""
    lines: list[str] = []
    for line in filter(str.strip, without_secrets(text).splitlines()):
        shown = "› " + _UNPRINTABLE.sub(" ", line.rstrip()[: room + 1])
        if units(shown) > room:
            return (*lines, shown[: room // 2] + "…"), True
        lines.append(shown)
        room = max(0, room - units(shown) - 8)
    return tuple(lines), False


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


def size_in_words(size: int) -> str:
    return f"{size / 2**20:.1f} MB" if size >= 2**20 else f"{max(1, round(size / 2**10))} KB"
