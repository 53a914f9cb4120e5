"""A task file and its checkpoints, as the rules read them."""

import json
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from cards.text import one_line
from handlers.model.status import FINISHED, WAITING, PhaseStatus, Status, ending_of
from handlers.model.values import Duration, Flag, Items, Prose, Time, Written, fold, word

MAX_PHASES = 5000
_YEAR_MS = 366 * 86_400_000
_LONGEST_NAME = 80
_W = TypeVar("_W", bound=Written)

# Missing one of these would let a phase through that its author meant to be asked.
_OTHER_NAMES = {
    "requireconfirmation": "requiresConfirmation",
    "needsconfirmation": "requiresConfirmation",
    "needconfirmation": "requiresConfirmation",
    "confirmation.required": "requiresConfirmation",
    "requiresapproval": "requiresConfirmation",
    "iscritical": "critical",
    "risklevel": "risk",
    "operationtype": "type",
    "dependson": "dependencies",
}


def _patience(milliseconds: float) -> float:
    if not 1000 <= milliseconds <= _YEAR_MS:
        raise ValueError("write milliseconds, from 1000 (a second) to a year")
    return milliseconds


Patience = Annotated[Duration, AfterValidator(_patience)]
Mode = Annotated[str, word("confirmation", "unattended", "parallel", sequential="confirmation")]
Label = Annotated[str, AfterValidator(str.lower)]


class Strategies(Written):
    critical: Annotated[str, word("ask_user", "skip_or_fallback")] | None = None
    non_critical: Annotated[str, word("auto_proceed", "ask_user")] | None = None


class Preferences(Written):
    """None means not written out, so that the next layer of defaults shows through."""

    preferred_action: Annotated[str, word("ask", "ask-critical", "auto")] | None = None
    auto_fallback_to_unattended: Flag | None = None
    confirmation_timeout: Patience | None = None
    fallback_timeout: Patience | None = None
    fallback_strategies: Strategies | None = None
    other_replies: Annotated[str, word("hold", "skip")] | None = None

    def over(self, defaults: "Preferences") -> "Preferences":
        merged = _over(self, defaults)
        if self.fallback_strategies and defaults.fallback_strategies:
            strategies = _over(self.fallback_strategies, defaults.fallback_strategies)
            return merged.model_copy(update={"fallback_strategies": strategies})
        return merged


def _over(chosen: _W, defaults: _W) -> _W:
    return defaults.model_copy(update={key: value for key, value in chosen if value is not None})


class Phase(Written):
    other_names = _OTHER_NAMES

    name: Prose = ""
    status: PhaseStatus = Status.PENDING
    task: Prose = ""
    type: Label | None = None
    risk: Label | None = None
    agent_id: str | None = None
    subagent: Prose | None = None
    input: Any = None
    output: Any = None
    dependencies: Items | None = None
    critical: Flag = False
    requires_confirmation: Flag | None = None
    requires_gateway_restart: Flag = False
    confirmation_timeout: Patience | None = None
    timeout: Duration = Field(1_800_000, ge=0, le=_YEAR_MS)
    retries: int = 0
    started_at: Time = None
    checkpoint: str | None = None
    cache_file: str | None = None
    confirmation: Any = None  # ours to write, and never to trust

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        entry = written.get("confirmation")
        if (entry.get("required") if isinstance(entry, dict) else entry) in (True, "required"):
            written = written | {"confirmation.required": True}
        inline = isinstance(written.get("checkpoint"), dict)  # notes, and no file's name
        return written | {"checkpoint": None} if inline else written

    def content(self, agent: str | None) -> str:
        """A digest of all that a decision on this phase is a decision about."""
        about = [self.name, self.task, self.type, self.risk, agent, self.input, self.output]
        about.append(self.requires_gateway_restart)
        return sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()[:32]

    def claim(self, key: str) -> str:
        """What the file's `confirmation` entry says under `key`, whoever wrote it."""
        entry = self.confirmation
        value = entry.get(key) if isinstance(entry, dict) else entry
        return one_line(str(value), 40) if value else ""


class Task(Written):
    task_id: Prose
    task_name: Prose = ""
    agent_id: str | None = None
    status: Prose | None = None
    execution_mode: Mode | None = None
    user_preferences: Preferences = Field(default_factory=Preferences)
    checkpoints_dir: str = "checkpoints"
    cache_dir: str = "cache"
    phases: dict[str, Phase]
    current_phase: Any = None
    completed_phases: Any = None
    notification: Any = None

    @staticmethod
    def is_one(document: object) -> bool:
        """Other tools use the same file name. Ours have a taskId and an object of phases."""
        if not isinstance(document, dict):
            return False
        keys = {fold(key): value for key, value in document.items()}
        return "taskid" in keys and isinstance(keys.get("phases"), dict)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        if len(written.get("phases") or ()) > MAX_PHASES:
            raise ValueError(f"more than {MAX_PHASES} phases; split the task")
        return written

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        """A phase that can never be due would wait for ever, in silence."""
        for key, needs in self.waits_for.items():
            if unknown := [need for need in needs if need not in self.phases]:
                raise ValueError(f'phases.{key}.dependencies: there is no phase "{unknown[0]}"')
        try:
            TopologicalSorter(self.waits_for).prepare()
        except CycleError as cycle:
            raise ValueError(f"phases wait for each other: {' → '.join(cycle.args[1])}") from None
        return self

    @cached_property
    def waits_for(self) -> dict[str, tuple[str, ...]]:
        order: dict[str, tuple[str, ...]] = {}
        previous: tuple[str, ...] = ()
        for key, phase in self.phases.items():
            order[key] = previous if phase.dependencies is None else phase.dependencies
            previous = () if self.execution_mode == "parallel" else (key,)
        return order

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.phases, 1)}

    @cached_property
    def stated_ending(self) -> str | None:
        return ending_of(self.status)

    @cached_property
    def ending(self) -> str | None:
        """completed, failed or stopped; None while the task goes on."""
        finished = self.phases and all(p.status in FINISHED for p in self.phases.values())
        return self.stated_ending or ("completed" if finished else None)

    @property
    def title(self) -> str:
        return one_line(self.task_name or self.task_id, _LONGEST_NAME)

    def title_of(self, key: str) -> str:
        return one_line(self.phases[key].name or key, _LONGEST_NAME)

    def phases_at_hand(self) -> set[str]:
        """Those whose checkpoints matter now: the running, and those just before a waiting one."""
        running = {key for key, phase in self.phases.items() if phase.status is Status.RUNNING}
        return running | {
            need
            for key, phase in self.phases.items()
            if phase.status in WAITING
            for need in self.waits_for[key]
            if self.phases[need].status is Status.COMPLETED
        }


class Result(Written):
    success: Flag | None = None
    message: Prose = ""

    @model_validator(mode="before")
    @classmethod
    def _bare_message(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"message": written}


class Checkpoint(Written):
    status: Prose = ""
    phase: Prose | None = None
    task_id: Prose | None = None
    completed_at: Time = None
    result: Result = Field(default_factory=Result)

    @property
    def verdict(self) -> Status | None:
        """Completed or failed; None for a checkpoint written along the way."""
        ending = ending_of(self.status)
        if ending == "failed" or self.result.success is False:
            return Status.FAILED
        return Status.COMPLETED if ending == "completed" else None

    def belongs_to(self, task: Task, key: str) -> bool:
        own_names = (key, task.phases[key].name, str(task.numbers[key]))
        return self.task_id in (None, task.task_id) and (
            not self.phase or fold(self.phase) in map(fold, own_names)
        )
