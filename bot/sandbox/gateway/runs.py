"""How turns are accepted, queued, ended, and resumed after a restart."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from uuid import uuid4

from bot.sandbox.chat import Json
from bot.sandbox.gateway.session import Session
from bot.sandbox.gateway.turn import Turn, last_answer, outcome, yielded
from bot.sandbox.gateway.wire import Abort, Agent, Misuse, Refused, Wait, now_ms, success
from bot.sandbox.world import World


class Runs:
    def __init__(
        self, world: World, agents: Collection[str], began: Callable[[Turn], None]
    ) -> None:
        self.turns: list[Turn] = []
        self._world, self._agents, self._began = world, agents, began
        self._sessions: dict[str, Session] = {}
        self._remembered: dict[str, Turn] = {}  # by run id; lost in a restart
        self._yielded: dict[str, Json] = {}  # likewise
        self._callers: dict[Turn, Callable[[Json], None]] = {}
        self._timers: dict[Turn, asyncio.TimerHandle] = {}
        self._interrupted: list[Turn] = []

    def session(self, key: str, agent: str = "main") -> Session:
        key = key.lower() if key.lower().startswith("agent:") else f"agent:{agent}:{key}".lower()
        return self._sessions.setdefault(key, Session(key))

    def accept(self, request: Agent, answer: Callable[[Json], None]) -> None:
        key = request.idempotency_key
        if known := self._remembered.get(key):
            in_flight = success({"runId": key, "status": "in_flight", "sessionKey": known.session})
            answer(last_answer(known) if known.ended_at else in_flight)
            return
        session = self.session(request.session_key, request.agent_id or "main")
        owner = session.key.split(":")[1]
        if (agent := request.agent_id.lower() or owner) not in self._agents:
            raise Refused(f'invalid agent params: unknown agent id "{agent}"')
        if agent != owner:
            raise Misuse(f'The agent-scoped session key belongs to "{owner}", not "{agent}".')
        if any(turn.key == key for turn in session.inputs):
            raise Misuse(
                "Pending input ownership ended; submit a new turn to continue", "UNAVAILABLE"
            )
        turn = Turn(agent, session.key, request.message, key, key, request.timeout, self._ended)
        self._remembered[key], self._callers[turn] = turn, answer
        run = {"runId": key, "sessionKey": session.key, "agentId": agent}
        answer(success({**run, "status": "accepted", "acceptedAt": now_ms()}))
        if any((old.session, old.key) == (session.key, key) for old in self.turns):
            self._world.blame(f"agent: {key} was already run in {session.key}")
            turn.end("error", "⚠️ Agent run failed.")
            return
        self.turns.append(turn)
        session.inputs[turn] = "queued"
        self._advance(session)

    async def wait(self, request: Wait) -> Json:
        def ended() -> Json | None:
            if paused := self._yielded.get(request.run_id):
                return paused
            turn = self._remembered.get(request.run_id)
            return outcome(turn) if turn and turn.ended_at else None

        with suppress(TimeoutError):
            async with asyncio.timeout(request.timeout_ms / 1000):
                return await self._world.wait_for(ended)
        return {"runId": request.run_id, "status": "timeout"}

    def abort(self, request: Abort) -> Json:
        session = self.session(request.key)
        if (agent := session.key.split(":")[1]) not in self._agents:
            raise Refused(f'agent "{agent}" not found')
        delegated = session.current if session.current and session.current.delegated else None
        live = filter(None, (session.running or delegated, *session.queued))
        doomed = [turn for turn in live if request.run_id in ("", turn.run_id)]
        for turn in reversed(doomed):  # from the back, so that none of them gets to start
            turn.end("aborted")
        if not doomed:
            return {"ok": True, "abortedRunId": None, "status": "no-active-run"}
        return {"ok": True, "abortedRunId": doomed[0].run_id, "status": "aborted"}

    def delegate(self, turn: Turn) -> None:
        """End the turn's run, and leave the turn to `resume`."""
        turn.state, turn.delegated = "queued", True
        self._yielded[turn.run_id] = yielded(turn)
        if timer := self._timers.pop(turn, None):
            timer.cancel()
        self._world.changed()

    def forget_results(self) -> None:
        self._yielded.clear()
        self._remembered = {
            run: turn for run, turn in self._remembered.items() if not turn.ended_at
        }

    def interrupt(self, gracefully: bool) -> None:
        self._callers.clear()
        self._interrupted.clear()
        self._remembered.clear()
        self._yielded.clear()
        while self._timers:
            self._timers.popitem()[1].cancel()
        for session in self._sessions.values():
            for turn in session.queued:
                session.inputs[turn] = "cancelled" if gracefully else "interrupted"
                turn.end("aborted")
            if session.running and gracefully:  # only a crash leaves work to resume
                session.running.end("aborted")
            elif session.current:
                session.current.state = "queued"

    def resume(self) -> None:
        """Resume the interrupted turns: one at a time, across all sessions."""
        if not self._interrupted:
            current = (session.current for session in self._sessions.values())
            self._interrupted = [turn for turn in current if turn and turn.state == "queued"]
            self._resume_next()

    def _resume_next(self) -> None:
        if self._interrupted:
            turn = self._interrupted[0]
            turn.run_id = str(uuid4())
            self._remembered[turn.run_id] = turn
            self._begin(turn)

    def _advance(self, session: Session) -> None:
        if session.queued and not session.current:
            self._begin(session.queued[0])

    def _begin(self, turn: Turn) -> None:
        turn.state, turn.started_at = "running", now_ms()
        self.session(turn.session).begin(turn)
        turn.delegated = False
        if turn.timeout:
            self._timers[turn] = asyncio.get_running_loop().call_later(turn.timeout, turn.time_out)
        self._world.changed()
        self._began(turn)

    def _ended(self, turn: Turn) -> None:
        if timer := self._timers.pop(turn, None):
            timer.cancel()
        if answer := self._callers.pop(turn, None):
            answer(last_answer(turn))
        session = self.session(turn.session)
        session.record_end(turn)
        self._world.changed()
        if turn in self._interrupted:
            self._interrupted.remove(turn)
            self._resume_next()
        self._advance(session)
