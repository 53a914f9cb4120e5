"""The bot's own attempts at a phase of a driven task."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cards.request import Failure
from handlers.model.status import Status

ExitKind = Literal[
    "done", "exit", "signal",  # of a command
    "replied", "agent",  # of an agent's turn: its end, and an error
    "timeout", "stopped", "interrupted", "unstarted", "outside",
]  # fmt: skip
# Failures that only a person can mend, and in which nothing of the phase was done.
NEVER_RAN = ("unstarted", "outside", "refused", "no_agent", "no_command")


@dataclass(frozen=True)
class Exit:
    """How an attempt ended, as its runner saw it."""

    kind: ExitKind
    about: str = ""
    output: str = ""  # the end of it
    checkpoint: str | None = None  # as JSON, if this attempt wrote one
    checkpoint_fault: str | None = None  # if it wrote one that cannot be read
    left_cache: bool = False


@dataclass(frozen=True)
class Work:
    """Once a phase has this, the ledger is the truth about it, and the file is made to agree."""

    status: Status
    attempts: int = 0
    failures: int = 0  # this and the next count from the last time that a person said Retry
    interruptions: int = 0
    attempt_id: str = ""
    log: str = ""
    began: datetime | None = None  # in whole seconds, as the file has these two
    ended: datetime | None = None
    exit: Exit | None = None  # reported, and not yet judged
    failure: Failure | None = None
    retry_at: datetime | None = None
    has_checkpoint: bool = False
    steps: tuple[int, int | None] | None = None  # done and in all, by its cache file
    stepped_at: datetime | None = None

    @property
    def under_way(self) -> bool:
        return self.status is Status.RUNNING and self.exit is None


@dataclass(frozen=True)
class Earlier:
    """A finished phase, as a later one is told of it."""

    key: str
    name: str
    status: Status
    checkpoint: str | None
    log: str


def round_elapsed(seconds: float) -> tuple[float, float]:
    """As a card shows it, and the step to the next figure. Each edit counts against a quota."""
    step = 5 if seconds < 30 else 15 if seconds < 120 else 60 if seconds < 600 else 300
    return max(0, seconds // step * step), step
