"""A config file as OpenClaw reads one: JSON5, with `$include`, `${NAME}` and secret references."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from os.path import expanduser
from pathlib import Path
from typing import Any

import pyjson5

from bot.errors import UserError
from bot.settings.variables import read_text

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_DEEPEST_INCLUDE = 10


def read_document(path: Path, more_roots: Iterable[Path] = ()) -> Any:
    roots = [folder.resolve() for folder in (path.parent, *more_roots)]
    return _included(_parse(path), (path.resolve(),), roots, path)


def at(document: Any, *keys: str) -> Any:
    """What stands under these keys, or None."""
    return reduce(lambda d, key: d.get(key) if isinstance(d, dict) else None, keys, document)


def texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from texts_in(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from texts_in(each, key)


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
                provider = expand(at(document, "secrets", "providers", str(value.get("provider"))))
                return _from_file(provider, name, folder) or value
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


def _parse(path: Path) -> Any:
    text = read_text(path)
    try:
        return pyjson5.loads(text)
    except pyjson5.Json5DecoderException as error:
        # Only `message`: the rest of the error holds all that was parsed, secrets too.
        near = re.search(r" near (\d+)", str(error.message))
        line = f"line {text.count(chr(10), 0, int(near[1])) + 1}: " if near else ""
        raise UserError(
            f"{path}: {line}this is not valid JSON5. Check the commas, quotes and brackets there "
            "and on the line before."
        ) from None


def _included(value: Any, chain: tuple[Path, ...], roots: list[Path], file: Path) -> Any:
    if isinstance(value, list):
        return [_included(each, chain, roots, file) for each in value]
    if not isinstance(value, dict):
        return value
    own = {k: _included(each, chain, roots, file) for k, each in value.items() if k != "$include"}
    names, parts = value.get("$include", []), []
    for name in names if isinstance(names, list) else [names]:
        path = (file.parent / str(name)).resolve()
        if not any(map(path.is_relative_to, roots)):
            raise UserError(f"{file}: $include: {name} is outside {roots[0]}. Move it there.")
        if not path.is_file():
            raise UserError(f"{file}: $include: there is no file {path}")
        if path in chain or len(chain) > _DEEPEST_INCLUDE:
            raise UserError(f"{file}: $include: {name} includes itself, or is nested too deeply.")
        parts.append(_included(_parse(path), (*chain, path), roots, path))
    return reduce(merged, [*parts, own] if own or not parts else parts)


def _from_file(provider: Any, pointer: str, folder: Path) -> str | None:
    with suppress(UserError):
        path = folder / expanduser(str(at(provider, "path")))
        if at(provider, "mode") == "singleValue":
            return read_text(path).strip()
        keys = (key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])
        return secret if isinstance(secret := at(_parse(path), *keys), str) else None
    return None
