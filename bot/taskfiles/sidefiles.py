"""The logs beside a task file, and its cache files."""

import logging
import os
from datetime import tzinfo

from bot.taskfiles.folders import TASK_FILE, Folders
from cards.text import one_line
from handlers.steps import Log, Reclaim

log = logging.getLogger(__name__)

_TAIL_BYTES = 8192


def perform(effect: Log | Reclaim, folders: Folders, zone: tzinfo) -> None:
    """Tried once: the ledger holds all that these logs say, and a cache file does no harm."""
    try:
        if isinstance(effect, Log):
            _append(effect, zone)
        elif _may_go(effect.cache_path, folders):
            os.unlink(effect.cache_path)
            line = f"reclaimed {os.path.basename(effect.cache_path)}"
            _append(Log(effect.path, "cache", effect.at, line), zone)
    except FileNotFoundError:
        pass
    except OSError as error:
        log.warning("Cannot write %s: %s", error.filename, error.strerror)


def _may_go(path: str, folders: Folders) -> bool:
    """A link outside is not ours, wherever it leads."""
    folder, name = os.path.split(path)
    return folders.hold(folder) and folders.hold(path) and name != TASK_FILE


def _append(entry: Log, zone: tzinfo) -> None:
    path = os.path.join(os.path.dirname(entry.path), f"task-{entry.log}.log")
    line = one_line(entry.line, 500)
    log.info("%s: %s", entry.path or "ask", line)
    if not entry.path:
        return
    # A link in the log's place could lead anywhere.
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    dated = f"[{entry.at.astimezone(zone):%Y-%m-%d %H:%M:%S}] {line}\n".encode()
    with open(os.open(path, flags, 0o666), "ab") as file:
        tail = os.pread(file.fileno(), _TAIL_BYTES, max(0, file.tell() - _TAIL_BYTES))
        if dated not in tail:  # or a crash came between writing it and noting that
            file.write(dated)
