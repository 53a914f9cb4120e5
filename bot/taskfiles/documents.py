"""Reading a JSON file that somebody else writes, and saying what is wrong with one."""

import json
import math
import os
import stat
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cards.text import one_line
from handlers.model.values import explain

MAX_BYTES = 8 * 2**20

Stamp = tuple[int, int, int] | None  # inode, modification time and size; None for no file
_M = TypeVar("_M", bound=BaseModel)


class Unreadable(Exception):
    """The message gives the place in the file and the cause."""


@dataclass(frozen=True)
class JsonFile:
    raw: bytes
    modified: float
    document: Any


def stamp(path: str) -> Stamp:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def read_json(path: str) -> JsonFile:
    """Raises FileNotFoundError or Unreadable. Refuses what could not be written back as it was."""
    try:
        raw, modified = _read(path)
        text = raw.decode("utf-8-sig")
        read = json.loads(
            text, object_pairs_hook=_object, parse_float=_number, parse_constant=_number
        )
        return JsonFile(raw, modified, read)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError("there is no such file") from None
    except OSError as error:
        raise Unreadable(error.strerror) from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeError:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    except ValueError as error:
        raise Unreadable(one_line(str(error))) from None


def validated(model: type[_M], document: Any) -> _M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise Unreadable(one_line(explain(error), 400)) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def _read(path: str) -> tuple[bytes, float]:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode):
            raise ValueError("it is not a regular file")
        if found.st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MiB")
        return file.read(), found.st_mtime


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
