"""The states of a phase and of a task, and the many words that models use for them."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator

from cards.text import one_line
from handlers.model.values import fold


class Status(StrEnum):
    PENDING = "pending"
    STARTING = "starting"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"


WAITING = frozenset({Status.PENDING, Status.STARTING})
FINISHED = frozenset({Status.COMPLETED, Status.SKIPPED})

_STOPPED = "stopped cancelled canceled aborted 已取消"
_SYNONYMS = {
    # A phase that calls itself approved has not begun, and only the ledger knows the rest.
    Status.PENDING: "notstarted todo queued ready blocked paused approved confirmed 未开始",
    Status.STARTING: "",
    Status.RUNNING: "inprogress started retrying 进行中 执行中 运行中",
    Status.COMPLETED: "complete done finished success succeeded 完成 已完成",
    Status.FAILED: "failure error timeout timedout 失败",
    Status.SKIPPED: f"skip rejected 跳过 已跳过 {_STOPPED}",
}
_MEANINGS = {word: status for status, more in _SYNONYMS.items() for word in (status, *more.split())}
# The format has no word for waiting at a gate, so agents make one up just when a card is open.
_WAITING_WORDS = ("pending", "wait", "await", "needs", "待", "等待")


def _read(written: Any) -> Status:
    word = fold(str(written))
    if not word or word.startswith(_WAITING_WORDS):
        return Status.PENDING
    if word not in _MEANINGS:
        raise ValueError(f'"{one_line(str(written), 40)}" is not one of {", ".join(Status)}')
    return _MEANINGS[word]


PhaseStatus = Annotated[Status, BeforeValidator(_read)]


def ending_of(written: str | None) -> str | None:
    """completed, failed or stopped; None for any word that means none of these."""
    word = fold(written or "")
    if word in _STOPPED.split():
        return "stopped"
    status = _MEANINGS.get(word)
    return status.value if status in (Status.COMPLETED, Status.FAILED) else None
