"""What the gateway keeps on disk about one session, and how `chat.history` shows it."""

from dataclasses import dataclass, field

from bot.sandbox.chat import Json
from bot.sandbox.gateway.turn import Turn, last_words
from bot.sandbox.gateway.wire import now_ms

_STATUS = {"ok": "done", "error": "failed", "aborted": "killed", "timeout": "timeout"}
_RESUME = "[System] Your previous turn was interrupted by a gateway restart."


@dataclass
class Session:
    key: str
    messages: list[Json] = field(default_factory=list)
    # Turns that never started, each "queued", "cancelled" or "interrupted". The last two stay.
    inputs: dict[Turn, str] = field(default_factory=dict)
    current: Turn | None = None  # running, or waiting to be resumed
    last_run: Json = field(default_factory=dict)

    @property
    def queued(self) -> list[Turn]:
        return [turn for turn, state in self.inputs.items() if state == "queued"]

    @property
    def running(self) -> Turn | None:
        return self.current if self.current and self.current.state == "running" else None

    def begin(self, turn: Turn) -> None:
        message: Json = {"role": "user", "idempotencyKey": f"{turn.run_id}:user"}
        if turn is self.current:
            if not turn.delegated:  # the history hides the report of subagents
                source = {"kind": "internal_system", "sourceTool": "main_session_restart_recovery"}
                self._append(message | {"content": _RESUME, "provenance": source})
            return
        del self.inputs[turn]
        self.current = turn
        # An unanswered message is merged into the next prompt, and leaves the transcript.
        if self.messages and self.messages[-1]["role"] == "user":
            self.messages.pop()
        self._append(message | {"content": turn.message})

    def record_end(self, turn: Turn) -> None:
        if turn is self.current:
            self.current = None
        if self.inputs.get(turn) == "queued":
            self.inputs[turn] = "cancelled"
        if (message := last_words(turn)) and not self.current:
            self._append(message, runId=turn.run_id)
        self.last_run = {
            "status": _STATUS[turn.state],
            "abortedLastRun": turn.state == "aborted",
            "endedAt": turn.ended_at,
            "lastRunId": turn.run_id,
            **({"lastRunError": turn.text} if turn.state in ("error", "timeout") else {}),
        }

    def _append(self, message: Json, **notes: object) -> None:
        if "idempotencyKey" in message:
            notes["idempotencyKey"] = message["idempotencyKey"]
        notes["seq"] = len(self.messages) + 1
        self.messages.append(message | {"timestamp": now_ms(), "__openclaw": notes})

    def history(self, limit: int, max_chars: int) -> Json:
        items = [
            {
                "runId": turn.key,
                "state": state,
                "message": {"role": "user", "content": turn.message},
            }
            for turn, state in self.inputs.items()
        ]
        history = {
            "sessionKey": self.key,
            "messages": [_cut(message, max_chars) for message in self.messages[-limit:]],
            "pendingInputs": {"items": items, "total": len(items)},
            "hasMore": len(self.messages) > limit,
            "totalMessages": len(self.messages),
        }
        if turn := self.running:
            # `activeRunIds` is left out just when it would have something to say.
            info: Json = {"status": "running", "abortedLastRun": False, "hasActiveRun": True}
            history["inFlightRun"] = {
                "runId": turn.run_id,
                "text": "",
                "startedAt": turn.started_at,
            }
        else:
            past = self.last_run
            if self.current:
                past = {"status": "running", "abortedLastRun": not self.current.delegated}
            info = {**past, "hasActiveRun": False, "activeRunIds": []}
        return history | {"sessionInfo": {"key": self.key, **info}}


def _cut(message: Json, most: int) -> Json:
    if isinstance(content := message["content"], str):
        return message | {"content": content[:most]}
    return message | {"content": [part | {"text": part["text"][:most]} for part in content]}
