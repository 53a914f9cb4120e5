"""Putting a new version of a file in place, without burying what a rival has just written.

Rivals take no lock, and no system call compares and renames in one step. On Linux we come close:
swap the two files, look at the one that came out, and swap again if it is not the one we had read.
"""

import ctypes
import fcntl
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

_PATIENCE_SECONDS = 1  # a program that has the file open for longer is not about to write
_CURRENT_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
# PyDLL keeps the interpreter's lock, so no other thread delays the look that follows the swap.
_renameat2 = getattr(ctypes.PyDLL(None), "renameat2", None)


def replace_unless_changed(target: Path, expected: bytes, draft: Path) -> bool:
    watchful = _writers_let_go(target, draft)
    inode = target.stat().st_ino
    if target.read_bytes() != expected:
        return False
    if not _swap(draft, target):  # a network drive, or not Linux
        draft.replace(target)
    elif (
        draft.stat().st_ino != inode  # the quickest to tell, so it comes first
        or (watchful and _is_open_for_writing(draft))
        or draft.read_bytes() != expected
    ):
        _swap(draft, target)
        return False
    return True


def _writers_let_go(target: Path, draft: Path) -> bool:
    """What a program writes through a handle on the old file would never be seen."""
    if _is_open_for_writing(draft):  # network drives say so of every file
        return False
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_open_for_writing(target):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def _swap(one: Path, other: Path) -> bool:
    names = (_CURRENT_FOLDER, bytes(one), _CURRENT_FOLDER, bytes(other))
    return _renameat2 is not None and _renameat2(*names, _EXCHANGE) == 0


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Closing ours gives the lease back."""
    if sys.platform == "linux":
        with path.open("rb", buffering=0) as file, suppress(OSError):  # another user's
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's SIGIO would kill us
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
