"""Changing our fields in a file that other programs rewrite without locks."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.taskfiles.reader import Reading
from bot.taskfiles.swap import replace_unless_changed
from handlers.model.values import fold
from handlers.steps import Edit


def write_edits(reading: Reading, edits: list[Edit]) -> bool:
    """Replace the file atomically. False if it has changed since it was read, and so is left."""
    for edit in edits:
        apply_edit(reading.document, edit)
    text = json.dumps(reading.document, ensure_ascii=False, indent=2) + "\n"
    target = Path(os.path.realpath(reading.seen.path))  # so that a symlink stays one
    before = target.stat()
    draft = target.with_name(f".{target.name}.phasegate")
    draft.unlink(missing_ok=True)  # a crash may have left one
    handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(handle, "wb") as file:
            file.write(text.encode(errors="backslashreplace"))  # half an emoji stays an escape
            file.flush()
            with suppress(PermissionError):  # only root may give a file away
                os.fchown(handle, before.st_uid, before.st_gid)
            os.fchmod(handle, stat.S_IMODE(before.st_mode))
            os.fsync(handle)
        # The folder is not synced: if a power cut undoes the rename, the ledger redoes it.
        return replace_unless_changed(target, reading.raw, draft)
    finally:
        draft.unlink(missing_ok=True)


def apply_edit(document: dict[str, Any], edit: Edit) -> None:
    *outer, last = edit.keys
    for key in outer:
        document = document[_as_spelt(document, key)]
    if edit.value is None:
        document.pop(_as_spelt(document, last), None)
    else:
        document[_as_spelt(document, last)] = edit.value


def _as_spelt(members: dict[str, Any], key: str) -> str:
    return key if key in members else next((k for k in members if fold(k) == fold(key)), key)
