"""Asking a person, and waiting for the answer."""

import sys
import time
from contextlib import suppress
from datetime import datetime

from bot.callers.client import Client, Json
from bot.errors import UserError

# Only 0 means yes. 2 is for errors.
_EXIT_STATUSES = {"approved": 0, "skipped": 1, "begun": 1}
_LATE_SECONDS = 2  # for the bot itself to say that the time is up


def ask_and_wait(client: Client, question: Json, key: str) -> Json:
    """Ctrl-C withdraws the card. Any other end leaves it for the next try."""
    answer = client.insist(
        "POST", "/v1/asks", question | {"key": key}, time.monotonic() + question["timeout"]
    )
    if answer["status"] != "pending":
        return answer
    print(f"Asked as {answer['id']}. Waiting for an answer.", file=sys.stderr, flush=True)
    left = datetime.fromisoformat(answer["expiresAt"]).timestamp() - time.time()
    try:
        return answer | client.answer_to(answer["id"], left + _LATE_SECONDS)
    except KeyboardInterrupt:
        with suppress(UserError):
            client.call("DELETE", f"/v1/asks/{answer['id']}")
        raise


def exit_status(answer: Json) -> int:
    return _EXIT_STATUSES.get(answer["status"], 3)


def in_words(answer: Json) -> str:
    by = f" by {answer['decidedBy']}" if answer.get("decidedBy") else ""
    return {
        "approved": f"Approved{by}.",
        "skipped": f"Skipped{by}.",
        "begun": "This phase has already run, or began without its approval. Do not start it.",
        "sent_back": f"Sent back{by}. Do the phase that has `sentBack` again, then wait here anew.",
        "withdrawn": "Withdrawn with no answer, or no longer as it was when the wait began.",
        "spent": "Another call has taken this approval. Ask again.",
    }.get(answer["status"], "No answer in time.")
