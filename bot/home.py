"""PHASEGATE_HOME: the ledger, the API's address, and the locks that keep them to one bot."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from bot.errors import UserError
lazy from bot.ledger.ledger import Ledger


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / "ledger.sqlite3"
        self.attempts = folder / "attempts"
        self.files = folder / "files"
        self.address = folder / "api.json"
        self._lock = folder / "run.lock"

    @contextmanager
    def occupied(self) -> Iterator[None]:
        lock = FileLock(self._lock)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.is_occupied():  # by now, the port of a bot that crashed may be another's
                self.address.unlink(missing_ok=True)
            lock.acquire(timeout=0.5)  # `is_occupied` holds it for an instant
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
            lock.release()

    def is_occupied(self) -> bool:
        try:
            with self._lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def read_ledger(self) -> Ledger:
        """Safe beside a running bot. Before the first run, it is an empty one."""
        return Ledger(self.ledger, read_only=True) if self.ledger.exists() else Ledger()

    def secret(self, name: str) -> str:
        """Made at its first use, and the same from then on."""
        if not (path := self.folder / name).exists():
            write_privately(path, os.urandom(24).hex())
        return path.read_text().strip()


def write_privately(path: Path, text: str) -> None:
    """Whole or not at all, and for its owner alone."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "w", encoding="utf-8", opener=lambda p, how: os.open(p, how, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file)
    draft.replace(path)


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
