"""A config file as OpenClaw reads one: JSON5, with `$include`, `${NAME}` and secret references."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import pyjson5

from bot.errors import UserError
from bot.settings.json5_outline import outline, repeated_keys
from bot.settings.variables import read_text
from bot.textfile import MAX_BYTES, TOO_LARGE
from handlers.model.untyped import at

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")
DEEPEST_INCLUDE, MOST_INCLUDES = 10, 200
DEEPEST_SETTING = 32


def read_document(path: Path, more_roots: Iterable[Path] = (), unique_keys: bool = False) -> Any:
    """Without `unique_keys`, the last of two equal keys wins."""
    roots = [folder.resolve() for folder in (path.parent, *more_roots)]
    return _Assembly(roots, unique_keys).read(path, (path.resolve(),))


def merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


def expanded(document: Any, variables: Mapping[str, str], folder: Path) -> Any:
    """What cannot be put in stays as it is, and is an error only if we use its key."""

    def expand(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(name := value.get("id"), str):
            if value.get("source") == "env":
                return variables.get(name, f"${{{name}}}")
            if value.get("source") == "file":
                provider = at(document, "secrets", "providers", str(value.get("provider")))
                path = folder / os.path.expanduser(expand(str(at(provider, "path"))))
                return _from_file(path, at(provider, "mode"), name) or value
        if isinstance(value, dict):
            return {key: expand(_spelt_out(key, each)) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(expand, value))
        if isinstance(value, str):
            return _VARIABLE.sub(lambda v: v[0][1:] if v[1] else variables.get(v[2], v[0]), value)
        return value

    return expand(document)


def _spelt_out(key: str, value: Any) -> Any:
    """Only a secret may be written `$NAME`."""
    is_secret = isinstance(value, str) and key.lower().endswith(
        ("token", "secret", "password", "key")
    )
    return re.sub(r"^\$([A-Z][A-Z0-9_]*)$", r"${\1}", value) if is_secret else value


def _without_nul(document: Any, path: Path) -> Any:
    """The system takes none in a path, a command or a variable."""
    if _NUL.search(json.dumps(document)):
        raise UserError(rf"{path}: it has a NUL character, \0; for a backslash, write two")
    return document


def _parse(path: Path, text: str) -> Any:
    try:
        return _without_nul(pyjson5.decode(text, maxdepth=DEEPEST_SETTING), path)
    except pyjson5.Json5NestingTooDeep:
        raise UserError(f"{path}: it is nested more than {DEEPEST_SETTING} deep") from None
    except pyjson5.Json5DecoderException as error:
        if not text.strip():
            raise UserError(f"{path}: it is empty; write at least {{}}") from None
        # Only `message`: the rest of the error holds all that was parsed, secrets too.
        near = re.search(r" near (\d+)", str(error.message))
        line = f"line {_line_at(text, int(near[1]))}: " if near else ""
        raise UserError(
            f"{path}: {line}this is not valid JSON5. Check the commas, quotes and brackets there "
            "and on the line before. Full-width ones do not count."
        ) from None


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


class _Assembly:
    """A file and all that it includes. A few small ones, repeated, could fill any memory."""

    def __init__(self, roots: list[Path], unique_keys: bool) -> None:
        self._roots = roots
        self._unique_keys = unique_keys
        self._includes = self._size = 0

    def read(self, file: Path, chain: tuple[Path, ...]) -> Any:
        text = read_text(file)
        self._size += len(text)
        if self._size > MAX_BYTES:
            raise UserError(f"{chain[0]}: with what it includes, it is {TOO_LARGE}")
        document = _parse(file, text)
        for key, value in repeated_keys(text, outline(text)) if self._unique_keys else ():
            line = _line_at(text, value.start)
            raise UserError(f'{file}: line {line}: "{key}" is in one object twice; join the two')
        return self._filled(document, file, chain)

    def _filled(self, value: Any, file: Path, chain: tuple[Path, ...]) -> Any:
        if isinstance(value, list):
            return [self._filled(each, file, chain) for each in value]
        if not isinstance(value, dict):
            return value
        own = {k: self._filled(each, file, chain) for k, each in value.items() if k != "$include"}
        names = value.get("$include", [])
        listed = names if isinstance(names, list) else [names]
        parts = [self._included(str(name), file, chain) for name in listed]
        return reduce(merged, [*parts, own] if own or not parts else parts)

    def _included(self, name: str, file: Path, chain: tuple[Path, ...]) -> Any:
        if not os.path.isfile(file.parent / name):
            raise UserError(f"{file}: $include: there is no file {file.parent / name}")
        path = (file.parent / name).resolve()
        if not any(map(path.is_relative_to, self._roots)):
            raise UserError(f"{file}: $include: {name} is outside {self._roots[0]}. Move it there.")
        if path in chain or len(chain) > DEEPEST_INCLUDE:
            raise UserError(f"{file}: $include: {name} includes itself, or is nested too deeply.")
        self._includes += 1
        if self._includes > MOST_INCLUDES:
            raise UserError(f"{chain[0]}: $include: more than {MOST_INCLUDES} files are included")
        return self.read(path, (*chain, path))


def _from_file(path: Path, mode: Any, pointer: str) -> str | None:
    with suppress(UserError):
        text = read_text(path)
        if mode == "singleValue":
            return text.strip()
        keys = (key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])
        return secret if isinstance(secret := at(_parse(path, text), *keys), str) else None
    return None
