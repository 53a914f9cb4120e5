"""Everything that can happen to the bot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from cards.card import Action, Exhibit
from handlers.model.ask import CommandResult, Note, Query
from handlers.model.checkpoint import Cache, Checkpoint
from handlers.model.place import Place
from handlers.model.plan import Wish
from handlers.model.post import Position
from handlers.model.preferences import PreferenceFile
from handlers.model.task import Task
from handlers.model.work import Exit
from handlers.steps import Copy, Launch, Relay, Say, Sync, Wake


@dataclass(frozen=True)
class Sender:
    ids: tuple[str, ...]  # the first is the one to list as an approver
    name: str = ""
    kind: Literal["person", "bot", "anonymous"] = "person"


@dataclass(frozen=True)
class Tap:
    place: Place
    message_id: str
    sender: Sender
    action: Action | None
    words: str = ""  # from the card's text box
    key: str | None = None  # the same for a redelivery


@dataclass(frozen=True)
class Message:
    key: str  # the same for a redelivery
    shared_key: str  # the same for each of our bots that hears it
    place: Place
    message_id: str
    position: Position
    sender: Sender
    text: str  # without the mention of our bot; empty for a picture or a forward
    private: bool = False
    mentions_bot: bool = False
    reply_to: str | None = None
    reply_buttons: tuple[Action, ...] = ()  # if the platform shows those of our replied message


@dataclass(frozen=True)
class Joined:
    place: Place
    key: str | None = None  # the same for a redelivery


@dataclass(frozen=True)
class Moved:
    place: Place
    new_chat: str
    notice: Say | None = None  # what could not be said at the old place


@dataclass(frozen=True)
class Unreached:
    """A chat cannot be written to, and trying again at once would not help."""

    place: Place
    notice: Say | None = None
    key: str | None = None  # if the platform announced it: the same for a redelivery


@dataclass(frozen=True)
class Misheard:
    """An account got something that it cannot read, and that may have been an answer."""

    bot: str


@dataclass(frozen=True)
class Proven:
    """Whether an account would notice if taps stopped getting through to it."""

    bot: str
    is_so: bool


@dataclass(frozen=True)
class Delivered:
    post_id: str
    drawn: str
    message_id: str
    position: Position | None
    landed: Place
    bare: bool = False  # the platform took it only without its text


@dataclass(frozen=True)
class Vanished:
    """A post can no longer be edited: it was deleted, or is too old."""

    post_id: str


@dataclass(frozen=True)
class Listening:
    """An account is receiving, and has caught up with what was waiting for it."""

    bot: str


@dataclass(frozen=True)
class Deaf:
    bot: str
    since: datetime
    problem: str


@dataclass(frozen=True)
class Started:
    pass


@dataclass(frozen=True)
class Stalled:
    """The ledger works again. Answers that came while it did not may be lost."""

    since: datetime


@dataclass(frozen=True)
class Tick:
    pass


@dataclass(frozen=True)
class PhaseFiles:
    """A phase's checkpoint and cache file, as found on disk."""

    checkpoint_path: str
    cache_path: str
    cache_exists: bool = False
    outside: bool = False  # the checkpoint is not within the task folders
    checkpoint: Checkpoint | None = None
    checkpoint_modified: float = 0
    cache: Cache | None = None  # read only while the bot runs the phase
    unsafe_output: str | None = None  # an output outside the preferences' safePaths
    exhibits: tuple[Exhibit, ...] = ()  # its output, while a phase that waits for it has not begun


@dataclass(frozen=True)
class TaskSeen:
    """Times that are floats are on the file system's clock, and compare only with each other."""

    path: str
    task: Task
    modified: float
    read_at: float
    files: Mapping[str, PhaseFiles] = field(default_factory=dict)
    preference_files: tuple[PreferenceFile, ...] = ()
    preferences_written: Mapping[str, Any] = field(default_factory=dict)  # all that they say


@dataclass(frozen=True)
class TaskGone:
    path: str
    mangled: str | None = None  # if a file is still there: why it is no task


@dataclass(frozen=True)
class FileTrouble:
    path: str
    kind: Literal["unreadable", "unwritable"]
    cause: str


@dataclass(frozen=True)
class AttemptEnded:
    launch: Launch
    exit: Exit


@dataclass(frozen=True)
class PlanRead:
    wish: Wish
    task: Task
    copy: Copy


@dataclass(frozen=True)
class PlanTrouble:
    wish: Wish
    kind: str
    about: str


@dataclass(frozen=True)
class Synced:
    sync: Sync
    problem: str | None


@dataclass(frozen=True)
class Asked:
    query: Query
    approval_id: str | None = None
    exhibits: tuple[Exhibit, ...] = ()
    caller: str = ""


@dataclass(frozen=True)
class Noted:
    note: Note


@dataclass(frozen=True)
class Collected:
    """A caller comes for the answer."""

    request_id: str
    caller: str


@dataclass(frozen=True)
class Retracted:
    request_id: str


@dataclass(frozen=True)
class CommandEnded:
    request_id: str
    result: CommandResult


@dataclass(frozen=True)
class GatewayState:
    link: str
    problem: str | None


@dataclass(frozen=True)
class GatewayTrouble:
    """Something for an agent cannot be delivered: not now, or for a `wake`, not at all."""

    kind: str
    about: str
    agent: str
    relay: Relay | None = None
    wake: Wake | None = None


@dataclass(frozen=True)
class AgentAnswered:
    relay: Relay
    text: str
    problem: str = ""


@dataclass(frozen=True)
class ApprovalsOpen:
    """All the command approvals that OpenClaw still waits for."""

    approval_ids: frozenset[str]


@dataclass(frozen=True)
class ApprovalUnheard:
    request_id: str
    why: str


ChatEvent = Tap | Message | Joined | Moved | Unreached | Misheard | Proven
FileEvent = TaskSeen | TaskGone | FileTrouble
DriveEvent = AttemptEnded | PlanRead | PlanTrouble | Synced
CallerEvent = Asked | Noted | Collected | Retracted | CommandEnded
GatewayEvent = GatewayState | GatewayTrouble | AgentAnswered | ApprovalsOpen | ApprovalUnheard
OwnEvent = Delivered | Vanished | Listening | Deaf | Started | Stalled | Tick
Event = ChatEvent | FileEvent | DriveEvent | CallerEvent | GatewayEvent | OwnEvent
