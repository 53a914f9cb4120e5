"""A Card as lines for a terminal."""

from collections.abc import Iterable
from unicodedata import east_asian_width

from cards.card import Card
from cards.text import one_line


def render(card: Card) -> str:
    if card.prose:
        return frame("".join(span.text for span in card.prose).split("\n"))
    blocks = [[card.title]] if card.title else []
    for section in card.sections:
        buttons = "  ".join(f"[ {button.label} ]" for button in section.buttons)
        parts = (section.heading, *section.lines, buttons, section.footnote)
        blocks.append([part for part in parts if part])
    return frame("\n\n".join("\n".join(block) for block in blocks).split("\n"))


def frame(lines: Iterable[str]) -> str:
    """A rule down the left only, since terminals disagree on the width of emoji."""
    return "\n".join(("╭─", *(f"│ {line}".rstrip() for line in lines), "╰─"))


def table(header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    cells = [header, *(tuple(one_line(str(cell or "-"), 80) for cell in row) for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
