"""One turn of an agent: begun at most once, and followed to its end across crashes on both sides.

The gateway keeps run ids and idempotency keys only in memory and for minutes, and after a crash it
resumes a turn by itself under a new id. So whenever a connection was lost, the session's
transcript is the truth. So it is for a turn that yields to subagents: its run ends as `ok`, and it
goes on under a new id once they report.
"""

import asyncio
from dataclasses import dataclass
from math import ceil
from typing import Literal

from bot.backoff import delays
from bot.logs import redact
from bot.openclaw.connection import Connection
from bot.openclaw.frames import Json, object_at, text_at
from bot.openclaw.gateway import Audience, Gateway
from bot.openclaw.transcript import Transcript

_WAIT_SECONDS = 30
_RESUME_SECONDS = 0.25  # between looks at a turn that has not ended
_SLOWEST_LOOK_SECONDS = 5  # subagents may work for hours, and each look reads the whole history
_MESSAGES_READ, _CHARACTERS_READ = 1000, 40_000
_SURELY_WHOLE = 2000  # `agent.wait` cuts a reply at 4,096 UTF-16 units


@dataclass(frozen=True)
class Ending:
    """`dropped`: it never began, so it may be sent again under a new key. `lost`: it may have."""

    kind: Literal["ok", "timeout", "aborted", "error", "refused", "dropped", "lost"]
    text: str = ""


class Turn:
    def __init__(self, gateway: Gateway, audience: Audience, session: str, key: str) -> None:
        self._gateway = gateway
        self._audience = audience
        self._session = session
        self._key = key
        self._sent_on: Connection | None = None

    async def begin(
        self, text: str, seconds: float | None, maybe_sent: bool, alone: bool = False
    ) -> None:
        """`alone`: the session is this turn's own, so that anything in it is a trace of it."""
        params: Json = {
            "agentId": self._audience.agent,
            "sessionKey": self._session,
            "message": text,
            "idempotencyKey": self._key,
            "deliver": False,
        }
        params |= {} if seconds is None else {"timeout": ceil(seconds)}

        async def send(connection: Connection) -> None:
            nonlocal maybe_sent
            if maybe_sent:
                seen = await self._transcript(connection)
                if seen.has_turn or (alone and not seen.is_empty):
                    return
            maybe_sent = True
            await connection.call("agent", params)
            self._sent_on = connection

        await self._gateway.insist(self._audience, send)

    async def end(
        self, within: float | None, alone: bool = False, or_yield: bool = False
    ) -> Ending:
        """`or_yield`: do not wait for its subagents, as the session takes other turns meanwhile."""

        async def follow(connection: Connection) -> Ending:
            seconds = _WAIT_SECONDS if connection is self._sent_on else 0
            pauses = delays(_RESUME_SECONDS, _SLOWEST_LOOK_SECONDS)
            while not (ending := _ending(await _wait(connection, self._key, seconds), or_yield)):
                seen, seconds = await self._transcript(connection), 0
                if seen.is_live:
                    seconds = _WAIT_SECONDS
                    await asyncio.sleep(_RESUME_SECONDS)  # a wait may also come back at once
                elif seen.was_dropped:
                    return Ending("dropped")
                elif not (seen.has_turn or alone):
                    return Ending("lost")
                elif not seen.is_busy or (seen.is_past and not alone):
                    ending = _ending(await _wait(connection, self._key, 0), or_yield)  # just now
                    return ending or _ending_by(seen)
                else:
                    if seen.running:
                        await _wait(connection, seen.running, _WAIT_SECONDS)
                    await asyncio.sleep(_RESUME_SECONDS if seen.running else next(pauses))
            if ending.kind == "ok" and len(ending.text) > _SURELY_WHOLE:
                whole = redact((await self._transcript(connection)).answer)
                return Ending("ok", whole) if ending.text[:200] in whole else ending
            return ending

        try:
            return await asyncio.wait_for(self._gateway.insist(self._audience, follow), within)
        except TimeoutError:
            return Ending("timeout")

    async def abort(self) -> None:
        """Returns once the session is at rest: until then, another attempt would run beside it."""

        async def halt(connection: Connection) -> None:
            while (await self._transcript(connection)).is_busy:
                await connection.call("sessions.abort", {"key": self._session})
                await asyncio.sleep(_RESUME_SECONDS)

        await self._gateway.insist(self._audience, halt)

    async def _transcript(self, connection: Connection) -> Transcript:
        params = {
            "sessionKey": self._session,
            "limit": _MESSAGES_READ,
            "maxChars": _CHARACTERS_READ,
        }
        return Transcript(await connection.call("chat.history", params), self._key)


async def _wait(connection: Connection, run_id: str, seconds: int) -> Json:
    params = {"runId": run_id, "timeoutMs": 1000 * seconds}
    waited = await connection.call("agent.wait", params, takes=seconds)
    return waited if isinstance(waited, dict) else {}


def _ending(waited: Json, or_yield: bool) -> Ending | None:
    """None for a turn that goes on, and also for a run that the gateway does not know."""
    match waited:
        case {"status": "ok", "yielded": True} if not or_yield:
            return None
        case {"status": "ok"}:
            return Ending("ok", redact(text_at(object_at(waited, "terminalReply"), "text")))
        case {"status": "error", "stopReason": "rpc"}:
            return Ending("aborted")
        case {"status": "error"}:
            return Ending("error", redact(str(waited.get("error") or "")))
        case {"status": "timeout", "endedAt": int()}:
            return Ending("timeout")
    return None


def _ending_by(seen: Transcript) -> Ending:
    if seen.answer or seen.status == "done":
        return Ending("ok", redact(seen.answer))
    if seen.status == "failed":
        return Ending("error", redact(seen.error))
    return Ending("timeout" if seen.status == "timeout" else "lost")
