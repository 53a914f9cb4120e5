"""Reading a task file and the files that it names."""

import json
import math
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bot.taskfiles.folders import Folders
from cards.text import one_line
from handlers.events import PhaseFiles, TaskSeen
from handlers.model.task import Checkpoint, Task
from handlers.model.values import explain

MAX_BYTES = 8 * 2**20

Stamp = tuple[int, int, int] | None  # inode, modification time and size; None for no file


class Unreadable(Exception):
    """The message gives the place in the file and the cause."""


class NotATask(Exception):
    pass


class OtherShape(NotATask):
    """Valid JSON, and probably some other tool's."""


@dataclass(frozen=True)
class Reading:
    seen: TaskSeen
    raw: bytes
    document: dict[str, Any]
    checkpoint_stamps: dict[str, Stamp]


def stamp(path: str) -> Stamp:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def read_task(path: str, folders: Folders) -> Reading:
    read_at = time.time()
    try:
        raw, modified = _read(path)
        document = _parse(raw)
        if not Task.is_one(document):
            raise OtherShape('it has no "taskId" with an object "phases"')
        task = Task.model_validate(document)
        files, stamps = _phase_files(task, os.path.dirname(path), folders)
    except (FileNotFoundError, NotADirectoryError):
        raise NotATask("there is no such file") from None
    except OSError as error:
        raise Unreadable(error.strerror) from None
    except ValidationError as error:
        raise Unreadable(one_line(explain(error), 400)) from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeError:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    except ValueError as error:
        raise Unreadable(one_line(str(error))) from None
    return Reading(TaskSeen(path, task, modified, read_at, files), raw, document, stamps)


def _read(path: str) -> tuple[bytes, float]:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode):
            raise ValueError("it is not a regular file")
        if found.st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MiB")
        return file.read(), found.st_mtime


def _parse(raw: bytes) -> Any:
    """Refuses what could not be written back as it was."""
    text = raw.decode("utf-8-sig")
    return json.loads(text, object_pairs_hook=_object, parse_float=_number, parse_constant=_number)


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


def _phase_files(
    task: Task, home: str, folders: Folders
) -> tuple[dict[str, PhaseFiles], dict[str, Stamp]]:
    checkpoints, caches = (
        os.path.realpath(os.path.join(home, os.path.expanduser(folder)))
        for folder in (task.checkpoints_dir, task.cache_dir)
    )
    cached: set[str] = set()
    if folders.hold(caches):
        with suppress(OSError):
            cached = set(os.listdir(caches))

    files, stamps, at_hand = {}, {}, task.phases_at_hand()
    for key, phase in task.phases.items():
        path = os.path.normpath(os.path.join(checkpoints, phase.checkpoint or f"{key}.json"))
        cache = phase.cache_file or f"{key}-cache.json"
        outside, checkpoint, modified = key in at_hand and not folders.hold(path), None, 0.0
        if key in at_hand and not outside:
            stamps[path] = stamp(path)
            # Missing, or half written. If it stays so, the phase is reported as overdue.
            with suppress(OSError, ValueError, RecursionError):
                raw, modified = _read(path)
                checkpoint = Checkpoint.model_validate(_parse(raw))
        cache_path = os.path.join(caches, cache)
        files[key] = PhaseFiles(path, cache_path, cache in cached, outside, checkpoint, modified)
    return files, stamps
