"""What the cards are told about a request: the question, and how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from cards.card import Exhibit

DETAIL_UNITS = 1800  # what is left of a message beside a title, options and a result


class Silence(StrEnum):
    """What becomes of a request that nobody answers."""

    APPROVE = "approve"
    SKIP = "skip"
    WAIT = "wait"


class Hearing(StrEnum):
    """What the bot can hear in a chat, and so how its card tells people to type."""

    ALL = "ask.how"
    REPLIES = "ask.how.reply"
    MENTIONS = "ask.how.mention"


class Ending(StrEnum):
    APPROVED = "approved"
    SKIPPED = "skipped"
    REFUSED = "refused"
    STOPPED = "stopped"
    SENT_BACK = "sent_back"
    AUTO_APPROVED = "auto_approved"
    AUTO_SKIPPED = "auto_skipped"
    # The rest close a request with no decision, or void the one it had.
    CHANGED = "changed"
    OUTPUT_CHANGED = "output_changed"
    NOT_DUE = "not_due"
    DROPPED = "dropped"
    TASK_OVER = "task_over"
    EXPIRED = "expired"
    BYPASSED = "bypassed"
    CAME_DUE = "came_due"
    TIMED_OUT = "timed_out"
    RETRACTED = "retracted"
    ELSEWHERE = "elsewhere"


@dataclass(frozen=True)
class Caution:
    """Something that the approver should know before deciding."""

    kind: str
    about: str = ""


@dataclass(frozen=True)
class Failure:
    """Why a phase did not complete, or could not start."""

    kind: str
    about: str = ""
    output: tuple[str, ...] = ()  # its last lines
    log: str = ""


@dataclass(frozen=True)
class Brief:
    """What an approver is told about a phase."""

    task: str
    phase: str
    number: int
    total: int
    done: int
    agent: str | None
    work: str
    type: str | None
    risk: str | None
    restarts_gateway: bool
    critical: bool
    input: str | None = None
    output: str | None = None
    previous: tuple[str, str] | None = None  # a phase's name and its result
    after_skip: str | None = None
    cautions: tuple[Caution, ...] = ()
    early: bool = False  # asked ahead of its turn
    failure: Failure | None = None  # of the last attempt
    stuck: bool = False  # it has failed for good, so that approving it is a retry
    exhibits: tuple[Exhibit, ...] = ()
    reshown: int = 0  # how many cards in a row were void because their exhibits changed
    redoes: str | None = None  # the key of the phase that it can be sent back to
    # An ask has no task: `task` says where it came from, and `phase` is its title.
    standalone: bool = False
    detail: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    wants_text: bool = False

    @property
    def wants_more(self) -> bool:
        """Than a yes."""
        return bool(self.options or self.wants_text)

    @property
    def can_wait(self) -> bool:
        """An ask's deadline is its caller's, and one ahead of its turn has none."""
        return not (self.standalone or self.early)

    @property
    def kind(self) -> str:
        """What its wording goes by."""
        if self.standalone:
            return ".choice" * self.wants_more
        return ".stuck" if self.stuck else ".early" if self.early else ".critical" * self.critical


@dataclass(frozen=True)
class Question:
    code: str
    brief: Brief
    silence: Silence
    deadline: datetime
    turns_unattended: bool = False  # at the deadline, for the rest of the task


@dataclass(frozen=True)
class Outcome:
    code: str
    brief: Brief
    ending: Ending
    at: datetime
    by: str | None = None
    comment: str | None = None
    choice: str | None = None
    result: tuple[str, ...] = ()  # what came of it


def fitted(exhibits: Sequence[Exhibit]) -> tuple[Exhibit, ...]:
    """Only the first text keeps its excerpt: a message has no room for more."""
    first = next((each for each in exhibits if each.excerpt), None)
    return tuple(each if each is first else replace(each, excerpt=()) for each in exhibits)
