"""A turn of an agent, and the three ways in which the gateway reports how it ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bot.sandbox.chat import Json
from bot.sandbox.gateway.wire import now_ms, success

State = Literal["queued", "running", "ok", "error", "aborted", "timeout"]


@dataclass(eq=False)
class Turn:
    agent: str
    session: str
    message: str
    key: str
    run_id: str
    timeout: int  # seconds; 0 for no limit
    on_end: Callable[[Turn], None] = field(repr=False)
    state: State = "queued"
    text: str = ""  # the reply or the error
    started_at: int | None = None
    ended_at: int | None = None
    delegated: bool = False  # its run has yielded, and it waits for subagents

    def reply(self, text: str) -> None:
        self._finish("ok", text)

    def fail(self, error_text: str) -> None:
        self._finish("error", error_text)

    def time_out(self) -> None:
        self._finish("timeout", "Request timed out before a response was generated.")

    def _finish(self, state: State, text: str) -> None:
        if self.state != "running":
            raise RuntimeError(f"only a running turn can end: {self}")
        self.end(state, text)

    def end(self, state: State, text: str = "") -> None:
        self.state, self.text, self.ended_at = state, text, now_ms()
        self.on_end(self)


def outcome(turn: Turn) -> Json:
    """The payload of `agent.wait`."""
    started = {"startedAt": turn.started_at} if turn.started_at else {}
    run: Json = {"runId": turn.run_id, "status": turn.state, **started, "endedAt": turn.ended_at}
    match turn.state:
        case "ok":
            visible = {"disposition": "visible", "text": turn.text[:4096]}
            reply = visible if turn.text else {"disposition": "empty"}
            return run | {"stopReason": "stop", "terminalReply": reply}
        case "aborted":
            return run | {"status": "error", "stopReason": "rpc"}
        case "timeout":
            return run | {"error": turn.text, "terminalReply": {"disposition": "empty"}}
    return run | {"error": turn.text}


def yielded(turn: Turn) -> Json:
    """What `agent.wait` says of a run that has ended, though its turn will go on in another."""
    run: Json = {"runId": turn.run_id, "startedAt": turn.started_at, "endedAt": now_ms()}
    paused = {"yielded": True, "livenessState": "paused", "stopReason": "end_turn"}
    return run | paused | {"status": "ok"}


def last_answer(turn: Turn) -> Json:
    """The second answer to `agent`, and the only one to a repeat of it."""
    run: Json = {"runId": turn.run_id, "status": turn.state}
    match turn.state:
        case "ok":
            result: Json = {"payloads": [{"text": turn.text}]}
            return success(run | {"summary": "completed", "result": result})
        case "aborted":
            return success(run | {"status": "timeout", "summary": "aborted", "stopReason": "rpc"})
        case "timeout":
            result = {"payloads": [{"text": turn.text, "isError": True}]}
            return success(run | {"summary": "aborted", "result": result})
    error = {"code": "UNAVAILABLE", "message": turn.text}
    return {"ok": False, "payload": run | {"summary": turn.text}, "error": error}


def last_words(turn: Turn) -> Json | None:
    """The assistant's message in the transcript. An aborted turn leaves none."""
    endings: dict[State, tuple[str, Json]] = {
        "ok": (turn.text, {"stopReason": "stop"}),
        "error": (
            turn.text,
            {"stopReason": "error", "idempotencyKey": f"{turn.run_id}:terminal-error"},
        ),
        "timeout": ("", {"stopReason": "aborted", "errorMessage": "request timed out"}),
    }
    if turn.state not in endings:
        return None
    text, ending = endings[turn.state]
    return {"role": "assistant", "content": [{"type": "text", "text": text}], **ending}
