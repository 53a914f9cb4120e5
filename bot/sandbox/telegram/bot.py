"""A Telegram bot account: its queue of updates, and the taps it has yet to answer."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.sandbox.chat import Json
from bot.sandbox.refusals import Refusal, Violation
from bot.sandbox.telegram.methods import GetUpdates
from bot.sandbox.world import World

TAP_LIFETIME = timedelta(seconds=150)
UPDATE_LIFETIME = timedelta(hours=24)
LONGEST_POLL = 50
RIVAL_POLL = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)
WEBHOOK_SET = "Conflict: terminated by setWebhook request"
TOO_OLD = "Bad Request: query is too old and response timeout expired or query ID is invalid"


@dataclass
class Query:
    """A tap that waits for answerCallbackQuery."""

    tapped_at: datetime
    tapped: float = field(default_factory=time.monotonic)
    fetched: float | None = None
    toast: str | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class QueuedUpdate:
    body: Json
    expires: datetime
    query: Query | None
    # False until an update with a hand-picked id is fetched: an old offset must not swallow it.
    confirmable: bool

    def hand_over(self) -> Json:
        """The body, now that it is on its way. The time to answer a tap starts here."""
        self.confirmable = True
        if self.query:
            self.query.fetched = time.monotonic()
        return self.body


class TelegramBot:
    def __init__(self, world: World, bot_id: int, username: str, privacy: bool) -> None:
        self.id = bot_id
        self.username = username
        self.token = f"{bot_id}:sandbox-{username}".ljust(46, "0")
        self.privacy = privacy
        self.commands: list[Json] = []  # the menu for users of any language
        self.allowed: list[str] = []  # kinds of update; empty allows them all
        self.throttled = True  # turn it off to have polls of under three seconds
        self._world = world
        self._queue: list[QueuedUpdate] = []
        self._queries: dict[str, Query] = {}
        self._last_update_id = 1000
        self._open_poll: GetUpdates | None = None
        self._conflict = RIVAL_POLL  # what a poll is told once it is no longer the open one
        self._previous_poll: tuple[int, datetime] | None = None

    @property
    def user(self) -> Json:
        name = self.username
        return {"id": self.id, "is_bot": True, "first_name": name, "username": name}

    @property
    def polling(self) -> bool:
        return self._open_poll is not None

    def unconfirmed(self) -> list[QueuedUpdate]:
        now = self._world.now()
        return [update for update in self._queue if update.expires > now]

    def notify(self, kind: str, content: Json) -> Query | None:
        """Queue an update, unless the bot's last `allowed_updates` left its kind out."""
        if self.allowed and kind not in self.allowed:
            return None
        return self.push({kind: content})

    def renumber(self, first: int) -> None:
        self._last_update_id = first - 1

    def push(self, update: Json) -> Query | None:
        body = {"update_id": self._last_update_id + 1, **update}
        self._last_update_id = max(self._last_update_id, body["update_id"])
        now, query = self._world.now(), None
        if isinstance(tap := update.get("callback_query"), dict):
            query = self._queries[str(tap.get("id"))] = Query(now)
        expires = now + (TAP_LIFETIME if query else UPDATE_LIFETIME)
        self._queue.append(QueuedUpdate(body, expires, query, "update_id" not in update))
        self._world.changed()
        return query

    async def poll(self, call: GetUpdates) -> list[Json]:
        self.subscribe(call.allowed_updates)
        self._confirm(call.offset)
        limit, seconds = self._throttle(call)
        if seconds and not self._queue:
            await self._hold(call, seconds)
        else:
            self._world.changed()
        return [update.hand_over() for update in self.unconfirmed()[:limit]]

    def subscribe(self, kinds: Sequence[str] | None) -> None:
        """Without a list, the last one stands."""
        if kinds is not None:
            self.allowed = list(kinds)

    def end_poll(self) -> None:
        """Fail the open poll, because a webhook takes its place."""
        self._open_poll, self._conflict = None, WEBHOOK_SET
        self._world.changed()

    def discard(self, updates: list[QueuedUpdate]) -> None:
        self._queue = [update for update in self.unconfirmed() if update not in updates]
        self._world.changed()

    def answer(self, query_id: str, toast: str) -> None:
        query = self._queries.get(query_id)
        if query is None or query.fetched is None:
            raise Violation(TOO_OLD)
        allowed = self._world.answer_timeout
        # Only the time since the bot got the tap is its own fault; it may have been down before.
        if time.monotonic() - query.fetched > allowed:
            raise Violation(TOO_OLD)
        simulated_age = (self._world.now() - query.tapped_at).total_seconds()
        if query.answered.is_set() or max(simulated_age, time.monotonic() - query.tapped) > allowed:
            raise Refusal(TOO_OLD)
        query.toast = toast
        query.answered.set()

    async def _hold(self, call: GetUpdates, seconds: int) -> None:
        """Only a poll that has to wait ends another: one that is answered at once goes unseen."""
        self._open_poll, self._conflict = call, RIVAL_POLL
        self._world.changed()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._world.wait_for(
                        lambda: self._open_poll is not call or self.unconfirmed()
                    )
            if self._open_poll is not call:
                raise Refusal(self._conflict, status=409)
        finally:
            if self._open_poll is call:
                self._open_poll = None

    def _confirm(self, offset: int) -> None:
        if offset < 0:
            self._queue = self.unconfirmed()[offset:]
            return
        self._queue = [
            update
            for update in self.unconfirmed()
            if update.body["update_id"] >= offset or not update.confirmable
        ]

    def _throttle(self, call: GetUpdates) -> tuple[int, int]:
        """The limit and timeout in force: Telegram slows a client that spins on one offset."""
        limit, seconds, now = call.limit, min(call.timeout, LONGEST_POLL), self._world.now()
        previous, self._previous_poll = self._previous_poll, (call.offset, now)
        if self.throttled and self._world.rates.enabled and previous and previous[0] == call.offset:
            pause = (now - previous[1]).total_seconds()
            if pause < 3:
                seconds = max(seconds, 3)
            if pause < 0.5:
                limit = 1
        return limit, seconds
