"""What the parts of one simulator share: the clock, the chats, the logs and a change signal."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from bot.sandbox.chat import ChatMessage, Json
from bot.sandbox.rates import RateMeter
from bot.sandbox.refusals import Refusal, Violation


@dataclass
class Call:
    method: str
    params: Json
    status: int | None = None  # None while it is open, and for good if the client hung up


@dataclass(frozen=True)
class Fault:
    refusal: Refusal
    after_effect: bool


class World:
    def __init__(
        self, now: Callable[[], datetime], rate_limits: bool, answer_timeout: float
    ) -> None:
        self.now = now
        self.rates = RateMeter(rate_limits)
        self.answer_timeout = answer_timeout
        self.messages: defaultdict[str, list[ChatMessage]] = defaultdict(list)
        self.calls: list[Call] = []
        self.violations: list[str] = []
        self.faults: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self._change = asyncio.Event()

    def changed(self) -> None:
        # A fresh event each time: clearing a shared one could hide a change from a slower waiter.
        self._change.set()
        self._change = asyncio.Event()

    async def wait_for[T](self, predicate: Callable[[], T | None]) -> T:
        while not (value := predicate()):
            await self._change.wait()
        return value

    async def until[T](self, predicate: Callable[[], T | None], timeout: float) -> T:  # noqa: ASYNC109
        """The predicate's first truthy value. It is asked again whenever the simulator changes."""
        try:
            return await asyncio.wait_for(self.wait_for(predicate), timeout)
        except TimeoutError:
            recent = [(call.method, call.status) for call in self.calls[-8:]]
            raise TimeoutError(
                f"not true within {timeout} s; last calls: {recent}; violations: {self.violations}"
            ) from None

    def post(self, message: ChatMessage) -> None:
        self.messages[message.chat].append(message)
        self.changed()

    def blame(self, what: str) -> None:
        self.violations.append(what)
        self.changed()

    @contextmanager
    def serving(self, method: str, params: Json) -> Iterator[None]:
        """Log the call that the block performs, and strike it with the next injected fault."""
        call = Call(method, params)
        self.calls.append(call)
        self.changed()
        fault = self.faults[method].popleft() if self.faults[method] else None
        try:
            if fault and not fault.after_effect:
                raise fault.refusal
            yield
            if fault:
                raise fault.refusal
            call.status = 200
        except Refusal as refusal:
            call.status = refusal.status
            if isinstance(refusal, Violation):
                self.blame(f"{method}: {refusal.description}")
            raise
        finally:
            self.changed()
