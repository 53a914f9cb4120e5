"""Reading a JSON file that somebody else writes, and saying what is wrong with one."""

import json
import math
import os
import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.textfile import MAX_BYTES, TOO_LARGE, read_text_file
from cards.text import one_line
from handlers.model.values import explain

DEEPEST = 64
_TOO_DEEP = f"it is nested more than {DEEPEST} deep"
# What people and models write that is no JSON, by the text at which the parser stops.
_SLIPS = {
    r"/[/*]|#": "JSON has no comments; remove it",
    r",\s*[}\]]": "remove the comma before the bracket",
    r"```": "remove the Markdown fence",
    r"[，：“”‘’｛｝［］、\u3000\xa0]": "this punctuation or space is not ASCII; type it again",
    r"'": "write double quotes",
    r"(?i:true|false|null|none)\b": "write true, false or null, in lower case",
}

Stamp = tuple[int, int, int] | None  # inode, modification time and size; None for no file


class Unreadable(Exception):
    """The message gives the place in the file and the cause."""


@dataclass(frozen=True)
class JsonFile:
    raw: bytes
    modified: float
    document: Any
    indents: int  # how many bytes they take when we write it


def stamp(path: str) -> Stamp:
    try:
        found = os.stat(path)
    except OSError, ValueError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def read_json(path: str) -> JsonFile:
    """Raises FileNotFoundError or Unreadable. Refuses what could not be written back as it was."""
    try:
        file = read_text_file(path)
        read = json.loads(
            file.text, object_pairs_hook=_object, parse_float=_number, parse_constant=_number
        )
        return JsonFile(file.raw, file.modified, read, _indents(read))
    except FileNotFoundError, NotADirectoryError:
        raise FileNotFoundError("there is no such file") from None
    except OSError as error:
        raise Unreadable(error.strerror) from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno}, column {error.colno}: {_slip(error)}") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError as error:
        raise Unreadable(one_line(str(error))) from None


def check_room(file: JsonFile) -> None:
    """Our own write must not make a file too large to be read again."""
    if len(file.raw) + file.indents > MAX_BYTES:
        flat = json.dumps(file.document, ensure_ascii=False, separators=(",", ":"))
        if len(flat.encode(errors="backslashreplace")) + file.indents > MAX_BYTES:
            raise Unreadable(f"with indents, as the bot writes it, it is {TOO_LARGE}")


def validated[M: BaseModel](model: type[M], document: Any) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise Unreadable(one_line(explain(error), 400)) from None


def _indents(document: Any) -> int:
    total, level = 0, [document]
    for depth in range(1, DEEPEST + 2):
        nests = [each for each in level if isinstance(each, (dict, list))]
        if not nests:
            return total
        level = [v for each in nests for v in (each.values() if isinstance(each, dict) else each)]
        total += (len(level) + len(nests)) * (2 * depth + 2)
    raise ValueError(_TOO_DEEP)


def _slip(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not rest:
        return "the file ends too soon" if error.doc.strip() else "the file is empty"
    return next((fix for slip, fix in _SLIPS.items() if re.match(slip, rest)), error.msg)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if members[key] is not value and members[key] != value:
                raise ValueError(f'the key "{key}" is in one object twice; remove one')
    return members


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is too large, or no number; write a number or null")
    return number
