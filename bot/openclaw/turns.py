"""One turn of an agent: begun at most once, and followed to its end across crashes on both sides.

The gateway keeps run ids and idempotency keys only in memory and for minutes, and after a crash it
resumes a turn by itself under a new id. So whenever a connection was lost, the session's
transcript is the truth.
"""

import asyncio
from dataclasses import dataclass
from math import ceil
from typing import Any, Literal

from bot.logs import redact
from bot.openclaw.connection import Connection, Json
from bot.openclaw.gateway import Audience, Gateway

_WAIT_SECONDS = 30
_RESUME_SECONDS = 0.25  # between looks at a turn that the gateway is about to resume
_MESSAGES_READ = 1000


@dataclass(frozen=True)
class Ending:
    kind: Literal["ok", "timeout", "aborted", "error", "lost"]
    text: str = ""


class Transcript:
    def __init__(self, history: Json, key: str) -> None:
        messages, info = history.get("messages") or [], history.get("sessionInfo") or {}
        ours = [n for n, message in enumerate(messages) if _key_of(message) == f"{key}:user"]
        queued = [
            each.get("runId") for each in (history.get("pendingInputs") or {}).get("items", ())
        ]
        self.is_empty = not messages
        self.running: list[str] = info.get("activeRunIds") or []
        self.has_turn = bool(ours) or key in (*queued, *self.running)
        self.status = info.get("status")
        self.is_busy = bool(info.get("hasActiveRun")) or self.status == "running"
        # Our message may have scrolled out of what was read.
        self.answer = next(filter(None, map(_answer_in, messages[ours[0] if ours else 0 :])), "")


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

    async def end(self, within: float | None, alone: bool = False) -> Ending:
        async def follow(connection: Connection) -> Ending:
            seconds = _WAIT_SECONDS if connection is self._sent_on else 0
            while not (ending := _ending(await _wait(connection, self._key, seconds))):
                seen, seconds = await self._transcript(connection), 0
                if self._key in seen.running:
                    seconds = _WAIT_SECONDS
                elif not (seen.has_turn or alone):
                    return Ending("lost")
                elif not seen.is_busy or (seen.answer and not alone):
                    ending = _ending(
                        await _wait(connection, self._key, 0)
                    )  # it may just have ended
                    return ending or _ending_by(seen)
                else:
                    for other in seen.running[:1]:
                        await _wait(connection, other, _WAIT_SECONDS)
                    await asyncio.sleep(_RESUME_SECONDS)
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
        params = {"sessionKey": self._session, "limit": _MESSAGES_READ}
        return Transcript(await connection.call("chat.history", params), self._key)


async def _wait(connection: Connection, run_id: str, seconds: int) -> Json:
    params = {"runId": run_id, "timeoutMs": 1000 * seconds}
    waited: Json = await connection.call("agent.wait", params, takes=seconds)
    return waited


def _ending(waited: Json) -> Ending | None:
    """None for a run that goes on, and also for one that the gateway does not know."""
    match waited:
        case {"status": "ok"}:
            return Ending("ok", redact((waited.get("terminalReply") or {}).get("text") or ""))
        case {"stopReason": "restart"}:
            return None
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
    return Ending("timeout" if seen.status == "timeout" else "lost")


def _key_of(message: Json) -> Any:
    return message.get("idempotencyKey") or (message.get("__openclaw") or {}).get("idempotencyKey")


def _answer_in(message: Json) -> str:
    content = message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if message.get("role") != "assistant" or any(p.get("type") == "toolCall" for p in parts):
        return ""
    return "\n".join(part["text"] for part in parts if part.get("type") == "text")
