"""What a session's history says of one turn."""

from itertools import takewhile
from typing import Any

from bot.openclaw.connection import Refused
from bot.openclaw.frames import Json, object_at, objects_at, text_at


class Transcript:
    def __init__(self, history: Any, key: str) -> None:
        # Taken as empty, it would have a turn sent twice.
        if not isinstance(history, dict) or not isinstance(history.get("messages"), list):
            raise Refused({"message": "its answer to chat.history cannot be read"})
        messages, info = objects_at(history, "messages"), object_at(history, "sessionInfo")
        inputs = objects_at(object_at(history, "pendingInputs"), "items")
        in_queue = next((each.get("state") for each in inputs if each.get("runId") == key), None)
        ours = [n for n, each in enumerate(messages) if each.get("idempotencyKey") == f"{key}:user"]
        later = messages[ours[0] + 1 :] if ours else messages  # ours may have scrolled out
        own = list(takewhile(lambda message: not _begins_a_turn(message), later))

        self.status, self.error = text_at(info, "status"), text_at(info, "lastRunError")
        self.running = text_at(object_at(history, "inFlightRun"), "runId")
        self.is_empty = not history["messages"]
        # After a crash, a turn that waits to be resumed is `running` with no active run.
        self.is_busy = bool(info.get("hasActiveRun")) or self.status == "running"
        self.is_live = self.running == key or in_queue == "queued"
        self.has_turn = bool(ours or in_queue or self.is_live)
        self.was_dropped = in_queue == "interrupted" and not ours
        self.answer = next(filter(None, map(_answer_in, reversed(own))), "")
        self.is_past = len(own) < len(later)


def _begins_a_turn(message: Json) -> bool:
    resumes = object_at(message, "provenance").get("kind") == "internal_system"
    return message.get("role") == "user" and not resumes


def _answer_in(message: Json) -> str:
    if message.get("role") != "assistant" or message.get("stopReason") not in ("stop", "length"):
        return ""
    parts = (part for part in objects_at(message, "content") if part.get("type") == "text")
    return text_at(message, "content") or "\n".join(text_at(part, "text") for part in parts)
