"""The files that a phase names as its `output`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from heapq import nsmallest
from itertools import islice
from typing import Any

from bot.exhibits import exhibit
from bot.private import may_be_shown
from bot.taskfiles.documents import Stamp, stamp
from bot.taskfiles.folders import Folders
from cards.card import Exhibit
from handlers.model.ask import MOST_EXHIBITS

_MOST_LOOKED_AT = 50
_WE_WRITE = re.compile(r"/task-(progress\.json|\w+\.log)$")  # so each card would void itself


def named_paths(output: Any) -> Iterator[str]:
    unread = [output]
    while unread:
        each = unread.pop()
        if isinstance(each, dict | list):
            unread += reversed(each.values() if isinstance(each, dict) else each)
        elif isinstance(each, str) and each.strip():
            yield each.strip().encode(errors="replace").decode().replace("\0", "")


def real_path(start: str, path: str) -> str:
    return os.path.realpath(os.path.join(start, os.path.expanduser(path)))


def exhibits_of(
    output: Any, task_file: str, folders: Folders, stamps: dict[str, Stamp]
) -> tuple[Exhibit, ...]:
    def found() -> Iterator[Exhibit]:
        paths = _files(output, os.path.dirname(task_file), folders, stamps)
        for path in islice(paths, _MOST_LOOKED_AT):
            if path != os.path.realpath(task_file) and not _WE_WRITE.search(path):
                stamps[path] = stamp(path)
                yield from filter(None, [exhibit(path)])

    return tuple(islice(found(), MOST_EXHIBITS + 1))  # so that a card can say there are more


def _files(output: Any, home: str, folders: Folders, stamps: dict[str, Stamp]) -> Iterator[str]:
    def allowed(path: str) -> bool:
        inside = folders.within(path)
        return inside is not None and may_be_shown(inside) and path.isprintable()

    named = (real_path(home, path) for path in islice(named_paths(output), _MOST_LOOKED_AT))
    for path in filter(allowed, dict.fromkeys(named)):
        if not os.path.isdir(path):
            yield path
        elif path != home:
            stamps[path] = stamp(path)
            inside = (os.path.join(path, name) for name in _first_names(path, stamps[path]))
            yield from filter(allowed, map(os.path.realpath, inside))


@lru_cache(maxsize=256)
def _first_names(folder: str, as_of: Stamp) -> tuple[str, ...]:
    with suppress(OSError):
        return tuple(nsmallest(_MOST_LOOKED_AT, filter(may_be_shown, os.listdir(folder))))
    return ()
