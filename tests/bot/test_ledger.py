import sqlite3

import pytest

from bot.errors import UserError
from bot.ledger.ledger import Ledger
from bot.ledger.schema import MIGRATIONS, connect, migrate
from handlers.events import Tap
from tests.desk import AMY, ASKS, Desk, task


def test_a_decision_and_its_effects_are_stored_together_or_not_at_all():
    desk = Desk(task(ASKS))
    [card] = desk.cards
    tap = Tap(card.place, card.id, AMY, card.card.buttons[0].action)

    def crash_before_the_commit():
        with desk.ledger.transaction():
            desk.ledger.apply(desk.team, tap, desk.now)
            raise InterruptedError

    with pytest.raises(InterruptedError):
        crash_before_the_commit()
    assert (desk.ledger.request(desk.code()).is_open, desk.ledger.jobs()) == (True, [])
    queued = desk.ledger.apply(desk.team, tap, desk.now).jobs
    assert queued
    assert (desk.ledger.request(desk.code()).is_open, desk.ledger.jobs()) == (False, queued)


def test_each_migration_is_taken_once_and_whole():
    db = connect(None)
    steps = (*MIGRATIONS, "CREATE TABLE later (x)")
    with pytest.raises(sqlite3.OperationalError):
        migrate(db, (*steps, "CREATE TABLE half (x); NOT SQL"))
    migrate(db, steps)
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
    assert ("later" in tables, "half" in tables) == (True, False)
    assert db.execute("PRAGMA user_version").fetchone() == (len(steps),)


def test_a_newer_or_damaged_ledger_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "ledger.sqlite3"
    db = connect(path)
    db.execute("PRAGMA user_version = 999")
    db.close()
    with pytest.raises(UserError, match="newer phasegate"):
        Ledger(path)
    path = tmp_path / "damaged.sqlite3"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="damaged"):
        Ledger(path)
    assert path.read_bytes() == b"not a database" * 100
