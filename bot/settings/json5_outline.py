"""Where each key and value stands in a valid JSON5 text, which its parser does not tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyjson5

_TOKEN = re.compile(
    r"""(?P<gap> [\s\ufeff]+ | //[^\n\r\u2028\u2029]* | /\*.*?\*/ )
      | "(?:\\.|[^"\\])*+" | '(?:\\.|[^'\\])*+' | [{}\[\]:,] | [^\s\ufeff{}\[\]:,/]+""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(slots=True)
class Node:
    start: int
    end: int
    children: list[tuple[str, Node]] = field(default_factory=list)  # a list's have no key
    lacks_comma: bool = False  # after its last child


def outline(text: str) -> Node:
    tokens = (token for token in _TOKEN.finditer(text) if not token["gap"])
    return _node(next(tokens), tokens)


def repeated_keys(text: str, node: Node) -> Iterator[tuple[str, Node]]:
    """Each key that its object already has, with its value."""
    seen = set()
    for key, child in node.children:
        if key in seen and text[node.start] == "{":
            yield key, child
        seen.add(key)
        yield from repeated_keys(text, child)


def _node(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(*first.span())
    if first[0] not in ("{", "["):
        return node
    while (token := next(tokens))[0] not in ("}", "]"):
        node.lacks_comma = token[0] != ","
        if node.lacks_comma and first[0] == "{":
            [key] = pyjson5.loads(f"{{{token[0]}: 0}}")
            next(tokens)  # the colon
            node.children.append((key, _node(next(tokens), tokens)))
        elif node.lacks_comma:
            node.children.append(("", _node(token, tokens)))
    node.end = token.end()
    return node
