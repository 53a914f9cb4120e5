"""What it means to a user when SQLite fails."""

import sqlite3

from pydantic import ValidationError

from bot.errors import UserError


class LedgerFailed(UserError):
    def __init__(self, cause: str, damaged: bool) -> None:
        self.damaged = damaged
        super().__init__(
            f"The ledger is damaged ({cause}). Stop the bot and restore ledger.sqlite3 in "
            "PHASEGATE_HOME, or move it away and have every open request asked again."
            if damaged
            else f"The ledger cannot be used ({cause}). Check that the disk of PHASEGATE_HOME has "
            "space, that it may be written, and that no other program holds ledger.sqlite3."
        )


class Explained:
    """A class, since a generator would cost as much as the queries that it surrounds."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        match error:
            case None:
                pass
            case ValidationError() | UnicodeDecodeError():
                raise LedgerFailed("a record cannot be read", damaged=True) from error
            case sqlite3.Error():
                damaged = type(error) is sqlite3.DatabaseError  # its subclasses have other causes
                raise LedgerFailed(str(error), damaged) from error
