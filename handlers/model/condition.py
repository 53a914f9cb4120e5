"""A branch's condition, such as `result.issues.length == 0`.

It looks like JavaScript. Python's parser reads it, and nothing of it is ever executed. Where the
two languages would disagree, or a field is missing, there is no answer, and a person is asked.
"""

import ast
import json
import operator
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_LONGEST = 500
_STRING = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_TOKEN = re.compile(
    rf"{_STRING} | \.(?P<field>[^\W\d]\w*) | [=!]==? | && | \|\| | [!\n]", re.VERBOSE
)
# `~` binds as tightly as `!` does. `not` would turn `!a == b` into `!(a == b)`.
_SPELLINGS = {"===": "==", "!==": "!=", "&&": " and ", "||": " or ", "!": "~", "\n": " "}
_NAMES = {"true": True, "false": False, "null": None}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Load, ast.Subscript, ast.Compare, *_COMPARISONS),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Invert, ast.Not, ast.USub),
)


class Undecidable(Exception):
    """The message says why."""


def holds(condition: str, result: Any) -> bool:
    try:
        return _truth(parse(condition), result)
    except RecursionError:
        raise Undecidable("it is nested too deeply") from None


def parse(condition: str) -> ast.expr:
    if len(condition) > _LONGEST:
        raise Undecidable(f"it is longer than {_LONGEST} characters")
    python = _TOKEN.sub(
        lambda token: (
            f"[{token['field']!r}]" if token["field"] else _SPELLINGS.get(token[0], token[0])
        ),
        condition,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(python.strip(), mode="eval").body
    except SyntaxError, ValueError, MemoryError, RecursionError:
        raise Undecidable("it is not a valid condition") from None
    for node in ast.walk(tree):
        if not isinstance(node, _ALLOWED):
            raise Undecidable("only fields, comparisons, &&, || and ! can be used")
        if isinstance(node, ast.Name) and node.id.lower() not in ("result", *_NAMES):
            raise Undecidable(f"{node.id} is unknown; fields begin with result.")
    return tree


def _value(node: ast.expr, result: Any) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return _NAMES.get(name.lower(), result)
        case ast.Subscript(whole, key):
            return _part(_value(whole, result), _value(key, result))
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.UnaryOp(ast.Invert() | ast.Not(), operand):
            return not _truth(operand, result)
        case ast.BoolOp(joint, parts):
            return (all if isinstance(joint, ast.And) else any)(_truth(p, result) for p in parts)
        case ast.Compare(left, [sign], [right]):
            return _compare(_value(left, result), sign, _value(right, result))
    raise Undecidable("it is not a valid condition")


def _part(whole: Any, key: Any) -> Any:
    if isinstance(whole, dict) and isinstance(key, str) and key in whole:
        return whole[key]
    if isinstance(whole, list | str) and key == "length":
        return len(whole)
    if isinstance(whole, list) and type(key) is int and 0 <= key < len(whole):
        return whole[key]
    raise Undecidable(f'the result has no "{key}" there')


def _truth(node: ast.expr, result: Any) -> bool:
    value = _unquoted(_value(node, result))
    if isinstance(value, list | dict):
        raise Undecidable("a list or an object is neither true nor false; compare its length")
    return bool(value)


def _compare(left: Any, sign: ast.cmpop, right: Any) -> bool:
    if _kind(left) != _kind(right):
        left, right = _unquoted(left), _unquoted(right)
    kinds = {_kind(left), _kind(right)}
    equality = isinstance(sign, ast.Eq | ast.NotEq)
    if kinds in ({float}, {str}) or (equality and (kinds == {bool} or type(None) in kinds)):
        return _COMPARISONS[type(sign)](left, right)
    raise Undecidable("it compares values of different kinds")


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _unquoted(value: Any) -> Any:
    """Models put numbers and flags in quotes."""
    if isinstance(value, str) and re.fullmatch(r"true|false|-?[\d.]+", value, re.IGNORECASE):
        with suppress(ValueError):
            return json.loads(value.lower())
    return value
