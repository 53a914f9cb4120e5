"""The controls that both simulators offer to a test, a benchmark or the demo."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, ClassVar, Self

from aiohttp import web

from bot.sandbox.chat import ChatMessage, Person, ShownButton
from bot.sandbox.courier import Courier, Delivery
from bot.sandbox.multipart import MAX_BODY_BYTES
from bot.sandbox.refusals import Refusal
from bot.sandbox.world import Call, Fault, World


def utc_now() -> datetime:
    return datetime.now(UTC)


class Simulator(ABC):
    """A chat platform on a loopback port. Use it from the event loop that entered it.

    `now` drives dates, rate windows and expiry. Waits, such as a long poll or the time to
    answer a tap, run on the real clock, because moving `now` wakes nobody.
    """

    url: str  # known once started
    _METHODS: ClassVar[Collection[str]]
    _ANSWER_TIMEOUT: ClassVar[float]

    def __init__(self, now: Callable[[], datetime] = utc_now, rate_limits: bool = True) -> None:
        self._world = World(now, rate_limits, self._ANSWER_TIMEOUT)
        self._courier = Courier(self._world)

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes(self._routes())
        # Polls and sockets never end by themselves: cancel one when its client leaves, and do
        # not wait for them when stopping. To aiohttp, a timeout of 0 would mean no limit.
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._runner.cleanup()
        await self._courier.close()

    @property
    def calls(self) -> list[Call]:
        return self._world.calls

    @property
    def violations(self) -> list[str]:
        """Everything seen so far that a correct client would never do."""
        return self._world.violations

    @property
    def webhook_deliveries(self) -> list[Delivery]:
        """The latest requests to webhooks, oldest first, retries and challenges included."""
        return list(self._courier.deliveries)

    async def replay(self, delivery: Delivery) -> int:
        """Post a delivery again, byte for byte. Gives the status; the body is not acted on."""
        answer = await self._courier.post(
            delivery.url, delivery.headers, delivery.body, self.answer_timeout
        )
        return answer.status

    @property
    def answer_timeout(self) -> float:
        """Seconds a bot has to answer a tap. Lower it to see a timeout without the wait."""
        return self._world.answer_timeout

    @answer_timeout.setter
    def answer_timeout(self, seconds: float) -> None:
        self._world.answer_timeout = seconds

    def messages(self, chat: str) -> list[ChatMessage]:
        return list(self._world.messages[chat])

    async def until[T](self, predicate: Callable[[], T | None], timeout: float = 10) -> T:  # noqa: ASYNC109
        return await self._world.until(predicate, timeout)

    async def tap(
        self,
        person: Person,
        message: ChatMessage,
        label_or_button: str | ShownButton,
        *,
        data: Any = None,
        form: Mapping[str, str] | None = None,
    ) -> str | None:
        """Press a button. Gives the toast ("" if the answer has none), or None if unanswered.

        `form` is what the person has typed, by the name of the input, in the form it submits.
        """
        button = label_or_button
        if isinstance(button, str):
            button = message.button(button)
        if data is not None:
            button = replace(button, data=data)
        filled = button.fill(form or {})
        # The person's own client deals with these, and the bot hears nothing.
        if button.resets or any(
            each.required and not filled[each.name] for each in button.submits or ()
        ):
            return None
        return await self._press(person, message, button, filled)

    def fail_next(
        self,
        method: str,
        *,
        times: int = 1,
        after_effect: bool = False,
        status: int | None = None,
        description: str | None = None,
        code: int | None = None,
        retry_after: int | None = None,
    ) -> None:
        """Fail the next calls of a method; with `after_effect`, only after performing them.

        The status defaults to 429 given `retry_after`, to 400 given Feishu's `code`, else to 500.
        """
        if method not in self._METHODS:
            raise ValueError(f"{method!r} is none of {sorted(self._METHODS)}")
        status = status or (429 if retry_after is not None else 400 if code else 500)
        description = description or HTTPStatus(status).phrase
        for _ in range(times):
            refusal = Refusal(description, status=status, code=code, retry_after=retry_after)
            self._world.faults[method].append(Fault(refusal, after_effect))

    def delete(self, message: ChatMessage) -> None:
        """Remove a message from its chat. No bot is told."""
        self._world.messages[message.chat].remove(message)
        self._forget(message)
        self._world.changed()

    @abstractmethod
    async def say(
        self,
        person: Person,
        chat: str,
        text: str,
        *,
        reply_to: ChatMessage | None = None,
        mention: bool = False,
        topic: str | None = None,
    ) -> ChatMessage:
        """Post a person's message and queue it for each bot that would really get it."""

    @property
    @abstractmethod
    def idle(self) -> bool:
        """Whether every queued event has been confirmed by its bot."""

    @abstractmethod
    def listening(self, bot: Any) -> bool:
        """Whether an event would reach the bot right now: by poll, socket or a served webhook."""

    @abstractmethod
    def kick(self, bot: Any, chat: str) -> None:
        """Remove the bot from a chat, and tell it so."""

    @abstractmethod
    def invite(self, bot: Any, chat: str) -> None:
        """Add the bot to a group, which is created if it is new, and tell it so."""

    @abstractmethod
    def _routes(self) -> list[web.RouteDef]: ...

    @abstractmethod
    async def _press(
        self, person: Person, message: ChatMessage, button: ShownButton, form: Mapping[str, str]
    ) -> str | None: ...

    @abstractmethod
    def _forget(self, message: ChatMessage) -> None: ...
