"""Adding to a JSON5 text that a person wrote. Their values, comments and layout all stay."""

import json
import re
from typing import Any

import pyjson5

from bot.settings.json5_outline import Node, outline
from handlers.model.values import fold, items_in

_STEP = "  "
_LONGEST_LINE = 160


class DoesNotFit(Exception):
    """The text has another shape at a key where something is to be added."""


def with_added(text: str, addition: dict[str, Any]) -> str:
    """Objects gain the keys that they lack, and lists the items. `text` must be valid."""
    for key, value in addition.items():
        text = _add(text, (key,), value)
    return text


def written(value: Any, indent: str = _STEP) -> str:
    """On one line if it is deep and short enough."""
    if not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    pairs = value.items() if isinstance(value, dict) else [(None, item) for item in value]
    parts = [_entry(key, each, indent + _STEP) for key, each in pairs]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    gap, line = " " * isinstance(value, dict), ", ".join(parts)
    is_section = indent == _STEP and any(isinstance(each, dict) for _, each in pairs)
    if not is_section and "\n" not in line and len(line) < _LONGEST_LINE:
        return f"{opening}{gap}{line}{gap}{closing}"
    return "".join((opening, *(f"\n{indent}{_STEP}{p}," for p in parts), f"\n{indent}{closing}"))


def _entry(key: str | None, value: Any, indent: str) -> str:
    if key is None:
        return written(value, indent)
    bare = re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
    return f"{key if bare else written(key)}: {written(value, indent)}"


def _add(text: str, path: tuple[str, ...], value: Any) -> str:
    node = outline(text)
    for key in path:
        if text[node.start] != "{":
            raise DoesNotFit
        found = [child for name, child in node.children if fold(name) == fold(key)]
        if not found:
            return _append(text, node, key, value, len(path))
        node = found[-1]
    if isinstance(value, dict):
        for key, each in value.items():
            text = _add(text, (*path, key), each)
    elif isinstance(value, list) and value:
        held = pyjson5.loads(text[node.start : node.end])
        if held is None or isinstance(held, dict):
            raise DoesNotFit
        if isinstance(held, str) and items_in(held) != [held.strip()]:
            raise DoesNotFit  # in brackets, "a, b" would be one item
        if not isinstance(held, list):  # a list of one may be written without its brackets
            text = f"{text[: node.start]}[{text[node.start : node.end]}]{text[node.end :]}"
            return _add(text, path, value)
        if value[0] not in held:
            text = _append(text, node, None, value[0], len(path) + 1)
        return _add(text, path, value[1:])
    return text


def _append(text: str, node: Node, key: str | None, value: Any, depth: int) -> str:
    before, closing = text[: node.end - 1], text[node.end - 1 :]
    if node.lacks_comma:
        last = node.children[-1][1].end
        before = f"{before[:last]},{before[last:]}"
    kept, entry = before.rstrip(), _entry(key, value, _STEP * depth)
    gap = before[len(kept) :]
    if re.search("[\n\r\u2028\u2029]", gap):  # a line's end, which also ends any comment
        return f"{kept}\n{_STEP * depth}{entry},{gap}{closing}"
    return f"{kept}{' ' * bool(node.children)}{entry}{gap}{closing}"
