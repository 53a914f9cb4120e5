"""The files of an attempt: those that it is given, and those that it leaves."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.taskfiles.documents import Unreadable, stamp
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import read_checkpoint
from handlers.model.work import Earlier
from handlers.steps import Launch

INPUT = "task.txt"
_RESULTS, _PREFERENCES, _BEFORE = "results.json", "preferences.json", "checkpoint-before"


class Outside(Exception):
    """The message is the path."""


def variables(launch: Launch, papers: Path) -> dict[str, str]:
    own = {
        "TASK": launch.path,
        "PHASE": launch.key,
        "CHECKPOINT": launch.checkpoint_path,
        "CACHE": launch.cache_path,
        "ATTEMPT": str(launch.number),
        "COMMENT": launch.comment,
        "RESULTS": str(papers / _RESULTS),
        "PREFERENCES": str(papers / _PREFERENCES),
    }
    values = {f"VALUE_{name.upper()}": value for name, value in launch.values.items()}
    return {f"PHASEGATE_{name}": value for name, value in (own | values).items()}


def prepare(launch: Launch, papers: Path, folders: Folders) -> None:
    """Once for each attempt: after a restart, it may be under way with these very files."""
    if (papers / _BEFORE).exists():
        return
    home = os.path.dirname(launch.path)
    for path in (launch.checkpoint_path, launch.cache_path, os.path.join(home, launch.log_path)):
        if not folders.hold(path):
            raise Outside(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
    results = {each.key: _result(each, home, folders) for each in launch.earlier}
    papers.mkdir(parents=True, exist_ok=True)
    (papers / INPUT).write_text(launch.text, "utf-8")
    (papers / _RESULTS).write_text(json.dumps(results))
    (papers / _PREFERENCES).write_text(launch.preferences)
    (papers / _BEFORE).write_text(repr(stamp(launch.checkpoint_path)))


def left_behind(launch: Launch, papers: Path, folders: Folders) -> dict[str, Any]:
    """The fields of an Exit. A checkpoint counts only if it has changed since the attempt began."""
    path, left = launch.checkpoint_path, {"left_cache": os.path.lexists(launch.cache_path)}
    now = stamp(path)
    if now is None or repr(now) == (papers / _BEFORE).read_text():
        return left
    try:
        if not folders.hold(path):
            raise Unreadable("it leads out of the task folders")
        file, _ = read_checkpoint(path)
    except (Unreadable, FileNotFoundError) as error:
        return left | {"checkpoint_fault": f"{os.path.basename(path)}: {error}"}
    return left | {"checkpoint": json.dumps(file.document)}


def _result(earlier: Earlier, home: str, folders: Folders) -> dict[str, Any]:
    result = None
    if earlier.checkpoint and folders.hold(earlier.checkpoint):
        with suppress(Unreadable, FileNotFoundError):
            result = read_checkpoint(earlier.checkpoint)[1].whole_result
    log = earlier.log and os.path.join(home, earlier.log)
    return {"name": earlier.name, "status": earlier.status, "result": result, "log": log or None}
