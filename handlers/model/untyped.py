"""Looking into a document that may have any shape."""

from collections.abc import Iterator
from functools import reduce
from typing import Any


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
