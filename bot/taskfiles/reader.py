"""Reading a task file and the files that it names."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from bot.logs import redact
from bot.taskfiles.documents import (
    JsonFile,
    Stamp,
    Unreadable,
    check_room,
    read_json,
    stamp,
    validated,
)
from bot.taskfiles.folders import Folders
from bot.taskfiles.outputs import exhibits_of
from bot.taskfiles.preferences import PreferenceFiles, read_preferences
from handlers.events import PhaseFiles, TaskSeen
from handlers.model.checkpoint import Cache, Checkpoint
from handlers.model.status import Status
from handlers.model.task import MAX_PHASES, Task
from handlers.model.values import fold


class NotATask(Exception):
    pass


class OtherShape(NotATask):
    """Valid JSON, and probably some other tool's."""


@dataclass(frozen=True)
class Reading:
    seen: TaskSeen
    raw: bytes
    document: dict[str, Any]
    entries: dict[str, Any]  # each phase as it was written, whatever is then done to `document`


def read_task(
    path: str, folders: Folders, stamps: dict[str, Stamp] | None = None, last: Reading | None = None
) -> Reading:
    """Each other file that matters goes into `stamps`, as it was just before it was read."""
    read_at, home, stamps = time.time(), os.path.dirname(path), {} if stamps is None else stamps
    try:
        file = read_json(path)
    except FileNotFoundError as error:
        raise NotATask(error) from None
    task = as_task(_with_known_phases(file.document, last) if last else file.document)
    check_room(file)
    preferences = read_preferences(home, folders, stamps, from_plan=bool(task.plan))
    try:
        files = _phase_files(task, path, folders, preferences, stamps)
    except ValueError as error:
        raise Unreadable(f"it names a path that cannot exist: {error}") from None
    seen = TaskSeen(
        path, task, file.modified, read_at, files, tuple(preferences.files), preferences.written
    )
    entries = {key: dict(entry) for key, entry in file.document.get("phases", {}).items()}
    return Reading(seen, file.raw, file.document, entries)


def as_task(document: Any) -> Task:
    if not Task.is_one(document):
        raise OtherShape('it has no "taskId" with an object "phases"')
    return validated(Task, document)


def read_checkpoint(path: str) -> tuple[JsonFile, Checkpoint]:
    """Its message goes on cards, and may quote whatever its agent had at hand."""
    file = read_json(path)
    document = file.document
    for key, result in list(document.items()) if isinstance(document, dict) else ():
        if fold(key) == "result" and isinstance(result, dict):
            result |= {k: redact(str(v)) for k, v in result.items() if v and fold(k) == "message"}
        elif fold(key) == "result" and isinstance(result, str):
            document[key] = redact(result)
    return file, validated(Checkpoint, document)


def _with_known_phases(document: Any, last: Reading) -> Any:
    """Each step of a long task changes two of its phases. The rest need not be checked again."""
    if not (isinstance(document, dict) and isinstance(document.get("phases"), dict)):
        return document
    known = last.seen.task.phases
    both = known.keys() & last.entries.keys()  # but for a key with spaces around it
    phases = {
        key: known[key] if key in both and last.entries[key] == entry else entry
        for key, entry in document["phases"].items()
    }
    return document | {"phases": phases}


def _phase_files(
    task: Task, path: str, folders: Folders, preferences: PreferenceFiles, stamps: dict[str, Stamp]
) -> dict[str, PhaseFiles]:
    home = os.path.dirname(path)
    checkpoints, caches = (
        os.path.realpath(os.path.join(home, os.path.expanduser(folder)))
        for folder in (task.checkpoints_dir, task.cache_dir)
    )
    cached: set[str] = set()
    if folders.hold(caches):
        with suppress(OSError):
            cached = set(os.listdir(caches))

    files = {}
    for key, phase in task.phases.items():
        checkpoint = phase.checkpoint or f"{key}.json"
        cache = phase.cache_file or f"{key}-cache.json"
        unsafe = preferences.unsafe_output(phase.output, home) if phase.output else None
        # No listing has a name with a folder in it, and what seems absent now is deleted later.
        exists = os.path.lexists(os.path.join(caches, cache)) if "/" in cache else cache in cached
        files[key] = _unread(checkpoints, checkpoint, caches, cache, exists, unsafe)
    for key in task.phases_at_hand():
        files[key] = _with_checkpoint(files[key], folders, stamps)
        if task.driven and task.phases[key].status is Status.RUNNING:
            files[key] = _with_cache(files[key], folders, stamps)
    for key in task.phases_on_show():
        left = files[key].checkpoint
        if output := task.phases[key].output or (left and left.output):
            running = task.phases[key].status is Status.RUNNING
            shown = exhibits_of(output, path, folders, {} if running else stamps)
            files[key] = replace(files[key], exhibits=shown)
    return files


@lru_cache(maxsize=MAX_PHASES)
def _unread(
    checkpoints: str, checkpoint: str, caches: str, cache: str, cached: bool, unsafe: str | None
) -> PhaseFiles:
    path = os.path.normpath(os.path.join(checkpoints, checkpoint))
    return PhaseFiles(path, os.path.join(caches, cache), cached, unsafe_output=unsafe)


def _with_checkpoint(files: PhaseFiles, folders: Folders, stamps: dict[str, Stamp]) -> PhaseFiles:
    path = files.checkpoint_path
    if not folders.hold(path):
        return replace(files, outside=True)
    stamps[path] = stamp(path)
    # Missing, or half written. If it stays so, the phase is reported as overdue.
    with suppress(FileNotFoundError, Unreadable):
        file, checkpoint = read_checkpoint(path)
        return replace(files, checkpoint=checkpoint, checkpoint_modified=file.modified)
    return files


def _with_cache(files: PhaseFiles, folders: Folders, stamps: dict[str, Stamp]) -> PhaseFiles:
    if folders.hold(path := files.cache_path):
        stamps[path] = stamp(path)
        with suppress(FileNotFoundError, Unreadable):
            return replace(files, cache=validated(Cache, read_json(path).document))
    return files
