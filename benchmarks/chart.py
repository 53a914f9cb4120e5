"""The headline measures as an SVG: a row of panels for each table, a bar for each contender."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.figures import PHASEGATE, Measure, Table, amount

_MARGIN, _NAMES, _PANEL, _LONGEST_BAR, _LINE, _HEADINGS = 20, 150, 195, 115, 24, 52
# It paints its own ground: a page's theme need not be the one that the browser reports.
_STYLE = """
svg { --ground: #fff; --ink: #1f2328; --ours: #0969da; --theirs: #a3acb6 }
@media (prefers-color-scheme: dark) {
  svg { --ground: #0d1117; --ink: #e6edf3; --ours: #4493f8; --theirs: #59636e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
text.ours, .heading { font-weight: 600 }
.title { font-size: 16px; font-weight: 600 }
.ground { fill: var(--ground) } rect.ours { fill: var(--ours) } rect.theirs { fill: var(--theirs) }
"""
_FOOTNOTE = "Shorter is better. Each panel has its own linear scale. Measured on the simulators."


def svg(tables: Sequence[Table]) -> str:
    shapes: list[str] = []
    top, width = _MARGIN, 600
    for table in tables:
        if not (measures := [each for each in table.charted if each in table.samples]):
            continue
        setups = [each for each in table.setups if each in table.samples[measures[0]]]
        shapes.append(_text(_MARGIN, top + 16, table.title, "title"))
        for line, setup in enumerate(setups):
            shapes.append(_text(_MARGIN, _baseline(top, line), setup, _kind(setup)))
        for column, measure in enumerate(measures):
            shapes += _panel(table, measure, setups, _MARGIN + _NAMES + column * _PANEL, top)
        top = _baseline(top, len(setups))
        width = max(width, 2 * _MARGIN + _NAMES + len(measures) * _PANEL)
    shapes.append(_text(_MARGIN, top + 6, _FOOTNOTE, "footnote"))
    height = top + 6 + _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
        f"<title>phasegate beside a floor and its peers</title><style>{_STYLE}</style>",
        f'<rect class="ground" width="{width}" height="{height}" rx="8"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)


def _panel(table: Table, measure: Measure, setups: list[str], x: int, top: int) -> Iterator[str]:
    yield _text(x, top + _HEADINGS - 12, measure.name, "heading")
    values = [table.figure(measure, setup) for setup in setups]
    for line, (setup, value) in enumerate(zip(setups, values, strict=True)):
        if value is not None:
            length = max(1, round(_LONGEST_BAR * value / max(filter(None, values))))
            y, kind = _baseline(top, line), _kind(setup)
            yield f'<rect class="{kind}" x="{x}" y="{y - 12}" width="{length}" height="15"/>'
            yield _text(x + length + 6, y, amount(value, measure.unit), kind)


def _baseline(top: int, line: int) -> int:
    return top + _HEADINGS + 12 + line * _LINE


def _kind(setup: str) -> str:
    return "ours" if setup == PHASEGATE else "theirs"


def _text(x: int, y: int, words: str, kind: str) -> str:
    return f'<text class="{kind}" x="{x}" y="{y}">{escape(words)}</text>'
