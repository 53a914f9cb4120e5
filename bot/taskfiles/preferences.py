"""The preference files that apply to a task."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bot.taskfiles.documents import Stamp, Unreadable, read_json, stamp, validated
from bot.taskfiles.folders import Folders
from bot.taskfiles.outputs import named_paths, real_path
from handlers.model.preferences import PreferenceFile

_NAMES = (".user-preferences.json", "task-preferences.json")


@dataclass
class PreferenceFiles:
    files: list[PreferenceFile] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)  # the nearer file's word wins
    safe_paths: list[tuple[str, ...]] = field(default_factory=list)  # an output must suit each

    def unsafe_output(self, output: Any, home: str) -> str | None:
        for path in named_paths(output) if self.safe_paths else ():
            if not all(_as_folder(home, path).startswith(safe) for safe in self.safe_paths):
                return path
        return None


def read_preferences(
    home: str, folders: Folders, stamps: dict[str, Stamp], from_plan: bool
) -> PreferenceFiles:
    """One that cannot be read stops the task: it may be the one that forbids something."""
    found = PreferenceFiles()
    starts = {folder: folder for folder in (home, *folders.trees_above(home))}
    if from_plan and folders.plans:  # as if it had been copied along with the plan
        starts.setdefault(os.fspath(folders.plans), home)
    for folder, start in starts.items():
        for path in (os.path.join(folder, name) for name in _NAMES):
            stamps[path] = stamp(path)
            if stamps[path]:
                try:
                    _check_link(path, folders)
                    with suppress(FileNotFoundError):
                        _add(found, read_json(path).document, start)
                except Unreadable as error:
                    raise Unreadable(f"{path}: {error}") from None
    return found


def _check_link(path: str, folders: Folders) -> None:
    """All of the file is handed to agents, so a link must not make one of just any JSON."""
    if not (folders.hold(path) or os.path.basename(os.path.realpath(path)) in _NAMES):
        raise Unreadable(f"it leads out of the task folders; name its target {_NAMES[1]}")


def _add(found: PreferenceFiles, document: Any, folder: str) -> None:
    file = validated(PreferenceFile, document)
    found.files.append(file)
    found.written = _merged(document, found.written)
    found.safe_paths += [
        tuple(_as_folder(folder, path) for path in named_paths(list(entry.safe_paths)))
        for entry in file.confirmations.values()
        if entry.safe_paths is not None
    ]


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _as_folder(start: str, path: str) -> str:
    return os.path.join(real_path(start, path), "")
