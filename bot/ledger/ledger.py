"""Storing what handlers yield."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

from bot.ledger.codec import dump, load_effect
from bot.ledger.failure import Explained
from bot.ledger.queries import Queries
from bot.ledger.schema import connect
from handlers.dispatch import dispatch
from handlers.events import Event
from handlers.model.plan import Alarm
from handlers.model.post import Chatter, Link, Move, Post
from handlers.model.request import Request
from handlers.model.run import SPENT_TAG, Run, agent_tag
from handlers.model.team import Team
from handlers.state import Context
from handlers.steps import Alive, Change, Effect, Forget, Remember, Result, Review

_MARK_LIFETIME = timedelta(hours=48)  # Feishu redelivers for 7 hours, Telegram for 24


@dataclass(frozen=True)
class Job:
    id: int
    token: str  # the same for every try, so that a platform can drop a repeat
    effect: Effect


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    reviews: list[str] = field(default_factory=list)
    stored: list[Request | Run] = field(default_factory=list)  # for callers who wait on them


class Ledger(Queries):
    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        super().__init__(connect(path, read_only))
        self._synced = True

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, synced: bool = True) -> Iterator[None]:
        """All or nothing. Transactions nest; the outermost one commits."""
        outermost = not self._db.in_transaction
        if outermost and synced is not self._synced:
            self._run(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced
        self._answered.clear()
        self._run("SAVEPOINT step")
        try:
            yield
            self._run("RELEASE step")
        except BaseException:
            self._answered.clear()
            if outermost:
                self._db.rollback()
            elif self._db.in_transaction:  # a full disk ends it by itself
                self._run("ROLLBACK TO step")
                self._run("RELEASE step")
            raise

    def apply(self, team: Team, event: Event, now: datetime) -> Outcome:
        """One transaction: a crash cannot keep a decision and lose its effects, or the reverse."""
        outcome = Outcome()
        with self.transaction():
            for step in dispatch(Context(self, team, now), event):
                if isinstance(step, Change):
                    self._store(step, now)
                    outcome.stored += [step] if isinstance(step, Request | Run) else []
                elif isinstance(step, Effect):
                    outcome.jobs.append(self._enqueue(step))
                elif isinstance(step, Review):
                    outcome.reviews.append(step.path)
                else:
                    outcome.results.append(step)
        return outcome

    def jobs(self) -> list[Job]:
        rows = self._rows("SELECT id, token, body FROM outbox ORDER BY id")
        return [Job(job_id, token, load_effect(body)) for job_id, token, body in rows]

    def finish(self, job: Job) -> None:
        self._run("DELETE FROM outbox WHERE id = ?", job.id)

    def _enqueue(self, effect: Effect) -> Job:
        token = uuid4().hex
        added = self._run("INSERT INTO outbox (token, body) VALUES (?, ?)", token, dump(effect))
        assert added.lastrowid is not None
        return Job(added.lastrowid, token, effect)

    def _store(self, change: Change, now: datetime) -> None:
        self._answered.pop(type(change), None)
        match change:
            case Request():
                self._store_request(change)
            case Run():
                self._store_run(change, now)
            case Post():
                self._store_post(change, now)
            case Chatter():
                self._run("REPLACE INTO chatter VALUES (?, ?)", change.room, dump(change))
            case Link():
                self._run("REPLACE INTO links VALUES (?, ?)", change.bot, dump(change))
            case Move():
                self._run("REPLACE INTO moves VALUES (?, ?)", change.old, change.new)
            case Remember(key, None):
                self._run("DELETE FROM marks WHERE key = ?", key)
            case Remember(key, value):
                self._run("REPLACE INTO marks VALUES (?, ?, ?)", key, value, now)
            case Alarm(key, None):
                self._run("DELETE FROM alarms WHERE key = ?", key)
            case Alarm(key, due_at):
                self._run("REPLACE INTO alarms VALUES (?, ?)", key, due_at)
            case Alive(at):
                self._run("REPLACE INTO alive VALUES (1, ?)", at)
                self._run("DELETE FROM marks WHERE at < ?", at - _MARK_LIFETIME)
            case Forget(before):
                self._forget(before)

    def _store_request(self, request: Request) -> None:
        self._run(
            """INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?5, ?6, ?7, ?8) ON CONFLICT (id)
               DO UPDATE SET closed_at = ?5, decided_at = ?6, due_at = ?7, body = ?8""",
            *(request.id, request.run_id, request.path, agent_tag(request.brief.agent)),
            *(request.closed_at, request.decision and request.decision.at, request.due_at),
            dump(request),
        )
        if request.closed_at:
            close = "UPDATE showings SET closed_at = ? WHERE request_id = ?"
            self._run(close, request.closed_at, request.id)

    def _store_run(self, run: Run, now: datetime) -> None:
        stored = self.run_at(run.path)
        if run == stored:
            return  # most looks at a file change nothing, and should not touch the disk
        self._keep(body := dump(run), run)
        names = f"{run.name}\n{run.task_id}".casefold()
        row = (run.path, run.id, names, run.gone, bool(run.ending), now, run.due_at, body)
        self._run("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
        old = set(stored.tags if stored else ())
        for tag in old.difference(run.tags):
            self._run("DELETE FROM run_tags WHERE path = ? AND tag = ?", run.path, tag)
        for tag in set(run.tags).difference(old):
            self._run("INSERT INTO run_tags VALUES (?, ?)", run.path, tag)

    def _store_post(self, post: Post, now: datetime) -> None:
        key = post.message_id and post.where.message_key(post.message_id)
        self._run("REPLACE INTO posts VALUES (?, ?, ?, ?)", post.id, key, dump(post), now)
        chat, room = (None, None) if post.dropped else (post.where.chat_key, post.where.room)
        show = "REPLACE INTO showings SELECT id, ?, ?, ?, closed_at FROM requests WHERE id = ?"
        for request_id in post.request_ids:
            self._run(show, post.id, chat, room, request_id)

    def _forget(self, before: datetime) -> None:
        self._answered.clear()
        self._run(
            """DELETE FROM posts WHERE changed_at < ?1 AND NOT EXISTS (
                   SELECT 1 FROM json_each(posts.body, '$.request_ids') JOIN requests
                   ON requests.id = value WHERE closed_at IS NULL OR closed_at >= ?1
               ) AND NOT EXISTS (
                   SELECT 1 FROM runs
                   WHERE id = json_extract(posts.body, '$.run_id') AND NOT (gone OR ended)
               )""",
            before,
        )
        over = """SELECT path FROM runs WHERE changed_at < ?
                  AND (gone OR path IN (SELECT path FROM run_tags WHERE tag = ?))"""
        for (path,) in list(self._rows(over, before.timestamp(), SPENT_TAG)):
            self._run("DELETE FROM runs WHERE path = ?", path)
            self._run("DELETE FROM run_tags WHERE path = ?", path)

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        row = [value.timestamp() if isinstance(value, datetime) else value for value in values]
        with Explained():
            return self._db.execute(statement, row)
