import asyncio
import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from bot.clock import Clock
from bot.engine import Engine
from bot.errors import UserError
from bot.ledger import codec
from bot.ledger.ledger import Job, Ledger
from bot.ledger.schema import MIGRATIONS, connect, migrate
from cards.card import Action, Verb
from handlers.events import Listening, Tap
from handlers.model.post import Chatter, Link, Post
from handlers.model.request import Request
from handlers.model.run import Run
from tests.desk import AMY, ASKS, GROUP, PATH, Desk, task

EFFECTS = {"1": "show say log reclaim"}
EFFECTS["2"] = EFFECTS["1"] + " launch abort read-plan write-plan sync wake relay resolve send-file"
EFFECTS["3"] = EFFECTS["2"]
RECORDS = {"requests": Request, "runs": Run, "posts": Post, "links": Link, "chatter": Chatter}
RELEASED = sorted((Path(__file__).parent / "ledgers").glob("*.sql"))


def test_only_the_note_that_an_effect_is_done_goes_without_a_sync(tmp_path):
    desk, ledger, levels = Desk(), Ledger(tmp_path / "ledger"), []

    class Watched(Clock):
        def now(self):
            levels.append(level())
            return super().now()

    def level():
        return ledger._value("PRAGMA synchronous")

    async def work():
        with closing(Engine(ledger, desk.team, Watched(), lambda *_: None, print)) as engine:
            await engine.handle(None, finished=Job(1, "", None))
            levels.append(level())
            await engine.handle(Tap(GROUP, "1", AMY, None))

    asyncio.run(work())
    normal, full = 1, 2
    assert levels == [normal, full]


def test_what_was_rolled_back_is_not_remembered():
    desk = Desk()
    before = desk.ledger.links()
    with desk.ledger.transaction():
        with suppress(InterruptedError), desk.ledger.transaction():
            desk.ledger.apply(desk.team, Listening("telegram:new"), desk.now)
            assert "telegram:new" in desk.ledger.links()
            raise InterruptedError
        assert desk.ledger.links() == before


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


def fields(value, trail=()):
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, member in members for leaf in fields(member, (*trail, key))}
    return {(trail, value)}


def test_the_present_format_has_a_fixture():
    assert [int(dump.stem) for dump in RELEASED] == list(range(1, len(MIGRATIONS) + 1))


@pytest.mark.parametrize("dump", RELEASED)
def test_no_stored_field_is_dropped_or_changed_by_reading_it(dump):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(dump.read_text())
        migrate(db, MIGRATIONS)
        for table, kind in RECORDS.items():
            for (body,) in db.execute(f"SELECT body FROM {table}"):
                again = codec.dump(codec.load(kind, body))
                assert fields(json.loads(body)) <= fields(json.loads(again))


@pytest.mark.parametrize("dump", RELEASED)
def test_the_ledger_of_every_release_opens_whole(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "ledger")) as db:
        db.executescript(dump.read_text())
    desk = Desk()
    desk.ledger = ledger = Ledger(tmp_path / "ledger")
    decisions = [(r.phase_key, r.decision.by, r.decision.comment) for r in ledger.audit_trail()]
    assert decisions == [("p1", "amy", "慢一点"), ("p2", "auto", None), ("p3", "amy", "还没备份")]
    assert {job.effect.effect for job in ledger.jobs()} == set(EFFECTS[dump.stem].split())
    if dump.stem != "1":
        driven = ledger.run_at("/tasks/d/task-progress.json")
        assert (driven.values, list(driven.attempts_under_way)) == ({"topic": "茶"}, ["p2"])
        assert (driven.tracks["p1"].is_done_by_us, list(ledger.alarms())) == (True, ["daily"])
        [ask] = ledger.open_asks()
        assert (ask.brief.options, ask.brief.exhibits[0].name) == (("测试", "生产"), "a.md")
    assert (ledger.run_at(PATH).fallback.over, ledger.moves()) == (True, {"-7": "-1007"})
    assert ledger.chatter(GROUP.room).voices

    [waiting] = [request for request in ledger.open_requests() if not request.ask]
    desk.now = ledger.alive_at()
    assert (waiting.phase_key, waiting.waited(desk.now)) == ("p4", 3600)
    card = next(post for post in ledger.posts_of(waiting.id) if post.kind == "card")
    tap = Tap(card.place, card.message_id, AMY, Action(Verb.APPROVE, waiting.id))
    assert ledger.apply(desk.team, tap, desk.now).results[0].level == "success"
