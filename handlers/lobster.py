"""From a paused Lobster workflow to a question, and from its answer to the way on."""

import json
import re
from typing import Any

Json = dict[str, Any]

_MOST_OPTIONS, _LONGEST_OPTION = 10, 80
_PLAIN_WORD = re.compile(r"\w[\w.,:@+=-]*")
_NO_SHELL_TEXT = re.compile(r"[\s-]*(stdin|when|condition|[A-Z][A-Z0-9_]*):")


class TooComplex(Exception):
    """The input that is wanted is more than one value."""


def lobster_arguments(workflow: str, values: dict[str, str]) -> dict[str, str]:
    """Under the names as the workflow spells them. Lobster pastes `${name}` into shell text."""
    arguments = {}
    for name, value in values.items():
        pasted = re.search(rf"\$\{{\s*({re.escape(name)})\s*\}}", workflow, re.IGNORECASE)
        if pasted and not _PLAIN_WORD.fullmatch(value):
            raise ValueError(
                f"it pastes {pasted[0]} into a command, so {name} must be one plain word. "
                f'For any text, write "$LOBSTER_ARG_{name.upper()}" there'
            )
        declared = re.search(
            rf"^[ \t]++({re.escape(name)})\s*:", workflow, re.IGNORECASE | re.MULTILINE
        )
        arguments[spelt[1] if (spelt := pasted or declared) else name] = value
    return arguments


def why_unsafe(workflow: str, typed: str) -> str:
    """Lobster pastes `$step.response` into shell text too. Empty if this answer can do no harm."""
    lines = (line for line in workflow.splitlines() if not _NO_SHELL_TEXT.match(line))
    pasted = re.search(r"\$[\w-]+\.response", "\n".join(lines))
    if pasted is None or _PLAIN_WORD.fullmatch(typed) or not isinstance(_number(typed), str):
        return ""
    return f"The workflow pastes {pasted[0]} into a command, so the answer must be one plain word."


def question_of(envelope: Json) -> Json | None:
    """The body of an ask, or None if the workflow has ended."""
    if pause := envelope.get("requiresApproval"):
        shown = pause.get("preview") or pause.get("items")
        return {"title": _title(pause), "detail": _text(shown or "")}
    if pause := envelope.get("requiresInput"):
        options = list(map(_text, _choices(_field(pause)[1])))
        kind = {"options": options} if options else {"freeText": True}
        return {"title": _title(pause), "detail": _text(pause.get("subject") or ""), **kind}
    return None


def way_on(envelope: Json, approved: bool, choice: str | None = None) -> list[str]:
    """The arguments of `lobster resume`."""
    if pause := envelope.get("requiresApproval"):
        return ["--token", pause["resumeToken"], "--approve", "yes" if approved else "no"]
    pause = envelope["requiresInput"]
    if not approved or choice is None:
        return ["--token", pause["resumeToken"], "--cancel"]
    name, schema = _field(pause)
    value = {_text(each): each for each in _choices(schema)}.get(choice, choice)
    if schema.get("type") in ("number", "integer") and isinstance(value, str):
        value = _number(value)
    response = value if name is None else {name: value}
    return ["--token", pause["resumeToken"], "--response-json", json.dumps(response)]


def _field(pause: Json) -> tuple[str | None, Json]:
    """The one value that is wanted, with its name if it stands in an object."""
    name, schema = None, pause.get("responseSchema")
    if isinstance(schema, dict) and isinstance(fields := schema.get("properties"), dict):
        needed = schema.get("required") or list(fields)
        name, schema = (needed[0], fields.get(needed[0])) if len(needed) == 1 else (None, None)
    simple = ("string", "number", "integer", "boolean")
    if not isinstance(schema, dict) or not ("enum" in schema or schema.get("type") in simple):
        raise TooComplex(_title(pause))
    return name, schema


def _choices(schema: Json) -> list[Any]:
    listed = list(schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else []))
    fit = len(listed) <= _MOST_OPTIONS and all(0 < len(_text(e)) <= _LONGEST_OPTION for e in listed)
    return listed if fit else []


def _number(text: str) -> Any:
    """What is no number stays text, for Lobster to refuse with its own reason."""
    if text.lstrip("-").replace(".", "", 1).isdecimal() and text.count("-") < 2 and len(text) < 20:
        return float(text) if "." in text else int(text)
    return text


def _title(pause: Json) -> str:
    return str(pause.get("prompt") or "Go on?").strip()[:500]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
    return text.strip()[:20_000]
