"""The ledger's answers to what handlers ask (see `handlers.state.State`)."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, cast

from bot.ledger.codec import load
from bot.ledger.failure import Explained
from handlers.model.post import Chatter, Link, Move, Post
from handlers.model.request import Request
from handlers.model.run import Run

_RUNS_KEPT = 16
_OPEN_ASKS = "requests INDEXED BY requests_open WHERE closed_at IS NULL AND path = ''"
_LATELY = """coalesce((SELECT decided_at FROM requests WHERE decided_at IS NOT NULL
                       ORDER BY decided_at DESC LIMIT 1 OFFSET ?2 + 300), 0)"""
_IN_TAGS = "IN (SELECT value FROM json_each(?1))"


class Queries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # A long run takes milliseconds to decode, and a driven one is read again and again.
        self._recent: dict[str, tuple[str, Run]] = {}
        # Rules ask some questions again and again. By kind of record: the last, and its answer.
        self._answered: dict[type, tuple[str, Any]] = {}

    def request(self, request_id: str) -> Request | None:
        return self._one(Request, "requests WHERE id = ?", request_id)

    def requests_of(self, run_id: str) -> list[Request]:
        return self._all(Request, "requests WHERE run_id = ? ORDER BY seq", run_id)

    def last_request_of(self, run_id: str) -> Request | None:
        return self._one(Request, "requests WHERE run_id = ? ORDER BY seq DESC LIMIT 1", run_id)

    def open_asks(self, kind: str = "") -> list[Request]:
        return self._all(Request, f"{_OPEN_ASKS} AND run_id GLOB ? ORDER BY seq", f"{kind}*")

    def count_open_asks(self) -> int:
        return int(self._value(f"SELECT count(*) FROM {_OPEN_ASKS}"))

    def open_requests(self, tags: Collection[str] | None = None, limit: int = -1) -> list[Request]:
        where = f"closed_at IS NULL AND (?1 IS NULL OR agent_tag {_IN_TAGS})"
        return self._all(
            Request, f"requests WHERE {where} ORDER BY seq LIMIT ?2", _json(tags), limit
        )

    def open_in(self, room: str, limit: int = -1) -> list[Request]:
        return self._shown("room = ? AND closed_at IS NULL LIMIT ?", room, limit)

    def open_in_chat(self, chat_key: str) -> list[Request]:
        return self._shown("chat = ? AND closed_at IS NULL", chat_key)

    def closed_in(self, room: str, since: datetime) -> list[Request]:
        return self._shown("room = ? AND closed_at > ?", room, since.timestamp())

    def requests_due(self, by: datetime, limit: int) -> list[Request]:
        due = "requests WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        return self._all(Request, due, by.timestamp(), limit)

    def decided(self, tags: Collection[str] | None, limit: int) -> list[Request]:
        shown = f"SELECT 1 FROM showings WHERE request_id = id AND 'room ' || room {_IN_TAGS}"
        an_ask = f"path = '' AND (agent_tag {_IN_TAGS} OR EXISTS ({shown}))"
        meant = f"{_tagged('requests')} OR {an_ask}"
        newest = f"decided_at IS NOT NULL AND ({meant}) ORDER BY decided_at DESC LIMIT ?2"
        # A busy chat's are among the latest of all. A quiet one's are few, and found by path.
        latest = f"requests WHERE decided_at >= {_LATELY} AND {newest}"
        found = self._all(Request, latest, _json(tags), limit)
        if len(found) == limit or tags is None:
            return found
        paths = f"SELECT path FROM run_tags WHERE tag {_IN_TAGS} UNION SELECT ''"
        theirs = f"requests INDEXED BY requests_by_path WHERE path IN ({paths}) AND {newest}"
        return self._all(Request, theirs, _json(tags), limit)

    def run(self, run_id: str) -> Run | None:
        path = self._value("SELECT path FROM runs WHERE id = ?", run_id)
        return None if path is None else self.run_at(path)

    def run_at(self, path: str) -> Run | None:
        body = self._value("SELECT body FROM runs WHERE path = ?", path)
        if body is None:
            return None
        known = self._recent.get(path)
        return self._keep(body, known[1] if known and known[0] == body else load(Run, body))

    def runs(self, tags: Collection[str] | None, named: str, limit: int) -> list[Run]:
        where = f"gone = 0 AND instr(names, ?2) AND {_tagged('runs')}"
        found = f"runs WHERE {where} ORDER BY ended, changed_at DESC LIMIT ?3"
        return self._all(Run, found, _json(tags), named.casefold(), limit)

    def runs_due(self, by: datetime, limit: int) -> list[Run]:
        return self._all(Run, "runs WHERE due_at <= ? LIMIT ?", by.timestamp(), limit)

    def other_run_has(self, tag: str, path: str) -> bool:
        query = "SELECT 1 FROM run_tags WHERE tag = ? AND path != ?"
        return self._value(query, tag, path) is not None

    def post(self, post_id: str) -> Post | None:
        return self._one(Post, "posts WHERE id = ?", post_id)

    def post_at(self, message_key: str) -> Post | None:
        return self._one(Post, "posts WHERE message_key = ?", message_key)

    def posts_of(self, request_id: str) -> list[Post]:
        shown = "SELECT post_id FROM showings WHERE request_id = ?"
        posts = f"posts WHERE id IN ({shown}) ORDER BY rowid"
        return self._once(Post, request_id, lambda: self._all(Post, posts, request_id))

    def chatter(self, room: str) -> Chatter | None:
        return self._one(Chatter, "chatter WHERE room = ?", room)

    def links(self) -> Mapping[str, Link]:
        return self._once(Link, "", lambda: {link.bot: link for link in self._all(Link, "links")})

    def moves(self) -> Mapping[str, str]:
        return self._once(Move, "", lambda: dict(self._rows("SELECT old, new FROM moves")))

    def recall(self, key: str) -> str | None:
        value: str | None = self._value("SELECT value FROM marks WHERE key = ?", key)
        return value

    def alarms(self) -> Mapping[str, datetime]:
        rows = self._rows("SELECT key, due_at FROM alarms")
        return {key: datetime.fromtimestamp(due_at, UTC) for key, due_at in rows}

    def alive_at(self) -> datetime | None:
        return _time(self._value("SELECT at FROM alive"))

    # The rest is asked by the bot, not by handlers.

    def next_due(self) -> datetime | None:
        earliest = "SELECT min(due_at) AS at FROM {} WHERE due_at IS NOT NULL"
        each = " UNION ALL ".join(map(earliest.format, ("requests", "runs", "alarms")))
        return _time(self._value(f"SELECT min(at) FROM ({each})"))

    def figures(self) -> dict[str, int]:
        counted = {
            "open_requests": "requests WHERE closed_at IS NULL",
            "decisions": "requests WHERE decided_at IS NOT NULL",
            "live_tasks": "runs WHERE gone = 0 AND ended = 0",
            "effects_to_do": "outbox",
        }
        return {name: self._value(f"SELECT count(*) FROM {rows}") for name, rows in counted.items()}

    def task_paths(self) -> list[str]:
        return [path for (path,) in self._rows("SELECT path FROM runs WHERE gone = 0")]

    def audit_trail(self) -> Iterator[Request]:
        return self._each(Request, "requests WHERE decided_at IS NOT NULL ORDER BY decided_at")

    def _keep(self, body: str, run: Run) -> Run:
        """It is trusted only while the table holds the same body, so a rollback cannot fool it."""
        self._recent.pop(run.path, None)
        self._recent[run.path] = body, run
        if len(self._recent) > _RUNS_KEPT:
            del self._recent[next(iter(self._recent))]
        return run

    def _once[T](self, kind: type, question: str, answer: Callable[[], T]) -> T:
        """Good within one transaction, until a record of that kind is stored."""
        if not self._db.in_transaction:
            return answer()
        last = self._answered.get(kind)
        if last is None or last[0] != question:
            last = self._answered[kind] = question, answer()
        return cast(T, last[1])

    def _shown(self, where: str, *values: object) -> list[Request]:
        shown = f"SELECT DISTINCT request_id FROM showings WHERE {where}"
        return self._all(Request, f"requests WHERE id IN ({shown}) ORDER BY seq", *values)

    def _each[T](self, kind: type[T], source: str, *values: object) -> Iterator[T]:
        rows = self._rows(f"SELECT body FROM {source}", *values)
        return (load(kind, body) for (body,) in rows)

    def _all[T](self, kind: type[T], source: str, *values: object) -> list[T]:
        return list(self._each(kind, source, *values))

    def _one[T](self, kind: type[T], source: str, *values: object) -> T | None:
        return next(self._each(kind, source, *values), None)

    def _value(self, query: str, *values: object) -> Any:
        return next((value for (value,) in self._rows(query, *values)), None)

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with Explained():
            yield from self._db.execute(query, values)


def _tagged(table: str) -> str:
    tagged = f"SELECT 1 FROM run_tags WHERE run_tags.path = {table}.path AND tag {_IN_TAGS}"
    return f"(?1 IS NULL OR EXISTS ({tagged}))"


def _json(tags: Collection[str] | None) -> str | None:
    return None if tags is None else json.dumps(list(tags))


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
