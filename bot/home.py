"""PHASEGATE_HOME: the ledger, and the locks that keep it and the tasks to one bot."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bot.errors import UserError
from bot.ledger.ledger import Ledger


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / "ledger.sqlite3"
        self.attempts = folder / "attempts"
        self._lock = FileLock(folder / "run.lock")

    @contextmanager
    def occupied(self) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(timeout=0.5)  # `status` holds it for an instant
            self.ledger.touch(mode=0o600)  # SQLite gives its side files the same mode
        except Timeout:
            raise UserError(
                f"phasegate is already running on {self.folder}. "
                "One process serves all your bots and tasks."
            ) from None
        except OSError as error:
            raise UserError(
                f"Cannot use {self.folder}: {error.strerror}. Set PHASEGATE_HOME to another one."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def is_occupied(self) -> bool:
        if not self.ledger.exists():
            return False
        try:
            with self._lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    def read_ledger(self) -> Ledger:
        """Safe beside a running bot. Before the first run, it is an empty one."""
        return Ledger(self.ledger, read_only=True) if self.ledger.exists() else Ledger()


@contextmanager
def claimed(folders: list[str]) -> Iterator[None]:
    """Two bots with two ledgers would undo each other's decisions without end."""
    with ExitStack() as claims:
        for folder in dict.fromkeys(folders):
            with suppress(OSError):  # not there yet, or on a file system without locks
                handle = os.open(folder, os.O_RDONLY)
                claims.callback(os.close, handle)
                try:
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise UserError(f"Another phasegate watches {folder}. Stop it first.") from None
        yield
