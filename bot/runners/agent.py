"""Running a phase as one turn of an OpenClaw agent, in a session of its own."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from bot.openclaw.connection import Refused
from bot.openclaw.gateway import Audience, Gateway
from bot.openclaw.turns import Ending, Turn
from bot.runners.briefing import ask_to_stop, prompt
from bot.runners.keeper import STOP_FILE
from handlers.model.work import Exit
from handlers.steps import Launch

_SENT, _ACCEPTED = "sent", "accepted"
_LOOK_SECONDS = 5


class AgentRunner:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._stops: dict[str, asyncio.Event] = {}

    async def run(self, launch: Launch, papers: Path) -> Exit:
        session = f"agent:{launch.agent}:phasegate:{launch.id}"
        turn = Turn(self._gateway, Audience(launch.agent), session, launch.id)
        stop = self._stops.setdefault(launch.id, asyncio.Event())
        try:
            exit = None
            if not (papers / STOP_FILE).exists():
                exit = await _unless(stop, asyncio.create_task(self._take(turn, launch, papers)))
            if (exit is None or exit.kind == "timeout") and (papers / _SENT).exists():
                with suppress(Refused):
                    await turn.abort()
            return exit or Exit("stopped")
        finally:
            del self._stops[launch.id]

    async def abort(self, launch: Launch, papers: Path) -> None:
        await asyncio.to_thread(ask_to_stop, papers)
        if stop := self._stops.get(launch.id):
            stop.set()

    def close(self) -> None:
        pass

    async def _take(self, turn: Turn, launch: Launch, papers: Path) -> Exit:
        accepted = papers / _ACCEPTED
        try:
            if not accepted.exists():
                text = await asyncio.to_thread(prompt, launch, papers)
                await self._gateway.ready(Audience(launch.agent))  # this wait is not its time
                maybe_sent = (papers / _SENT).exists()
                (papers / _SENT).touch()
                await turn.begin(text, launch.timeout, maybe_sent, alone=True)
                accepted.touch()
            await self._gateway.ready(Audience(launch.agent))
            # Even if the time is up, it may have ended in time while one of us was away.
            left = max(0, accepted.stat().st_mtime + launch.timeout - time.time()) + _LOOK_SECONDS
            ending = await turn.end(left if launch.timeout else None, alone=True)
        except Refused as refusal:
            return Exit("agent" if accepted.exists() else "unstarted", f"OpenClaw: {refusal}")
        await asyncio.to_thread(_keep_log, launch, ending.text)
        return _exit(ending)


async def _unless(stop: asyncio.Event, work: asyncio.Task[Exit]) -> Exit | None:
    stopped = asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([work, stopped], return_when=asyncio.FIRST_COMPLETED)
        return work.result() if work.done() else None
    finally:
        work.cancel()
        stopped.cancel()


def _exit(ending: Ending) -> Exit:
    match ending.kind:
        case "ok":
            return Exit("replied", output=ending.text[-4096:])
        case "timeout":
            return Exit("timeout")
        case "lost" | "dropped":
            return Exit("interrupted")
    return Exit("agent", ending.text or ending.kind)


def _keep_log(launch: Launch, text: str) -> None:
    path = os.path.join(os.path.dirname(launch.path), launch.log_path)
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), open(os.open(path, flags, 0o666), "wb") as file:
        file.write(text.encode(errors="replace"))
