"""What a session's history says of one turn."""

from itertools import takewhile

from bot.openclaw.connection import Json


class Transcript:
    def __init__(self, history: Json, key: str) -> None:
        messages, info = history.get("messages") or [], history.get("sessionInfo") or {}
        inputs = (history.get("pendingInputs") or {}).get("items") or ()
        in_queue = next((each.get("state") for each in inputs if each.get("runId") == key), None)
        ours = [n for n, each in enumerate(messages) if each.get("idempotencyKey") == f"{key}:user"]
        later = messages[ours[0] + 1 :] if ours else messages  # ours may have scrolled out
        own = list(takewhile(lambda message: not _begins_a_turn(message), later))

        self.status, self.error = info.get("status"), str(info.get("lastRunError") or "")
        self.running: str | None = (history.get("inFlightRun") or {}).get("runId")
        self.is_empty = not messages
        # After a crash, a turn that waits to be resumed is `running` with no active run.
        self.is_busy = bool(info.get("hasActiveRun")) or self.status == "running"
        self.is_live = self.running == key or in_queue == "queued"
        self.has_turn = bool(ours or in_queue or self.is_live)
        self.was_dropped = in_queue == "interrupted" and not ours
        self.answer = next(filter(None, map(_answer_in, reversed(own))), "")
        self.is_past = len(own) < len(later)


def _begins_a_turn(message: Json) -> bool:
    resumes = (message.get("provenance") or {}).get("kind") == "internal_system"
    return message.get("role") == "user" and not resumes


def _answer_in(message: Json) -> str:
    if message.get("role") != "assistant" or message.get("stopReason") not in ("stop", "length"):
        return ""
    content = message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return "\n".join(part["text"] for part in parts if part.get("type") == "text")
