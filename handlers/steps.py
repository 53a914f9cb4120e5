"""What a handler yields.

A *change* is a record to store. It is visible to the handler's next question to the state.
An *effect* is stored in the same transaction, and then retried until it is done.
A *result* goes straight back to whoever brought the event, once all of that is on disk.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from cards.card import Card, Exhibit
from handlers.model.place import Place
from handlers.model.plan import Alarm, Wish
from handlers.model.post import Chatter, Link, Move, Post
from handlers.model.request import Request
from handlers.model.run import Run
from handlers.model.work import Earlier

# Within a chat, someone who is waiting for an answer goes first, and a tidy-up last.
# Progress gets only a share of what the chat allows, so that it never holds up the others.
ANSWER, NEWS, TIDY_UP, PROGRESS = 0, 1, 2, 3


@dataclass(frozen=True)
class Remember:
    """Keep a mark for longer than any platform redelivers. A value of None forgets it."""

    key: str
    value: str | None = ""


@dataclass(frozen=True)
class Alive:
    at: datetime


@dataclass(frozen=True)
class Forget:
    """Drop the posts and runs that have not mattered since then. Requests are kept for ever."""

    before: datetime


@dataclass(frozen=True)
class Show:
    """Send a post, or edit it, so that it shows its requests as they are by then."""

    place: Place
    post_id: str
    urgency: int = NEWS
    effect: Literal["show"] = "show"


@dataclass(frozen=True)
class Say:
    place: Place
    card: Card
    reply_to: str | None = None
    replaces: str | None = None
    otherwise: tuple[Place, ...] = ()  # next in line, if the place cannot be reached
    urgency: int = NEWS
    effect: Literal["say"] = "say"


@dataclass(frozen=True)
class SendFile:
    place: Place
    exhibit: Exhibit
    reply_to: str
    effect: Literal["send-file"] = "send-file"


@dataclass(frozen=True)
class Log:
    """Append a line to a log beside a task file."""

    path: str
    log: Literal["notification", "monitor", "cache"]
    at: datetime
    line: str
    effect: Literal["log"] = "log"


@dataclass(frozen=True)
class Reclaim:
    """Delete the cache file of a completed phase."""

    path: str
    cache_path: str
    at: datetime
    effect: Literal["reclaim"] = "reclaim"


@dataclass(frozen=True)
class Launch:
    """Make one attempt at a phase. It is done when the attempt has ended."""

    id: str
    path: str
    key: str
    agent: str
    number: int
    text: str
    timeout: float  # seconds; 0 for none
    checkpoint_path: str
    cache_path: str
    log_path: str
    comment: str = ""
    earlier: tuple[Earlier, ...] = ()
    values: dict[str, str] = field(default_factory=dict)
    preferences: str = "{}"  # JSON
    runner: Literal["command", "agent"] = "command"
    workflow: str = ""
    effect: Literal["launch"] = "launch"


@dataclass(frozen=True)
class Abort:
    attempt_id: str
    effect: Literal["abort"] = "abort"


@dataclass(frozen=True)
class ReadPlan:
    wish: Wish
    effect: Literal["read-plan"] = "read-plan"


@dataclass(frozen=True)
class Copy:
    """A plan, made ready to run."""

    source: str
    path: str
    text: str


@dataclass(frozen=True)
class WritePlan:
    wish: Wish
    copy: Copy
    effect: Literal["write-plan"] = "write-plan"


@dataclass(frozen=True)
class Sync:
    """Commit the paths in the settings, and push."""

    run_id: str
    task: str
    again: bool = False
    effect: Literal["sync"] = "sync"


@dataclass(frozen=True)
class Wake:
    """Give a task's agent a turn, unless a later wake has been stored since."""

    run_id: str
    number: int
    agent: str
    session: str
    text: str
    effect: Literal["wake"] = "wake"


@dataclass(frozen=True)
class Relay:
    """Give an agent a person's message, and wait for its answer."""

    place: Place
    message_id: str
    agent: str
    session: str
    text: str
    effect: Literal["relay"] = "relay"


@dataclass(frozen=True)
class Resolve:
    """Tell OpenClaw whether its command may run."""

    request_id: str
    approval_id: str
    allow: bool
    effect: Literal["resolve"] = "resolve"


@dataclass(frozen=True)
class Review:
    """Read a task file afresh. Not stored: every start reviews every file."""

    path: str


@dataclass(frozen=True)
class Toast:
    """The answer to a tap, with the tapped card as it now is."""

    text: str
    level: Literal["success", "info", "error"] = "error"
    card: Card | None = None


@dataclass(frozen=True)
class Edit:
    """Set one of our fields in the task file, or with None remove it."""

    keys: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Found:
    """A caller's ask."""

    request: Request
    new: bool = False


@dataclass(frozen=True)
class Declined:
    why: Literal["invalid", "unknown", "conflict", "flood", "unreachable"]
    message: str


Change = Request | Run | Post | Chatter | Link | Move | Remember | Alive | Alarm | Forget
DriveEffect = Launch | Abort | ReadPlan | WritePlan | Sync
GatewayEffect = Wake | Relay | Resolve
Effect = Show | Say | SendFile | Log | Reclaim | DriveEffect | GatewayEffect
Result = Toast | Edit | Found | Declined
Step = Change | Effect | Review | Result

type Steps[T] = Generator[Step, None, T]
