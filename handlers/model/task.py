"""A task file, as the rules read it."""

import json
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from itertools import islice, pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from cards.text import one_line
from handlers.model.order import Keys, Order, order_of
from handlers.model.plan import Values
from handlers.model.preferences import YEAR_MS, Mode, Patience, Preferences
from handlers.model.retries import ErrorHandling
from handlers.model.status import FINISHED, WAITING, PhaseStatus, Status, ending_of
from handlers.model.values import (
    DISTINCT_KEYS,
    Duration,
    Flag,
    Items,
    Prose,
    Time,
    Written,
    fold,
    give,
)

MAX_PHASES = 5000
MAX_BRANCHES = 100  # of one phase
LONGEST_ID, LONGEST_PATH = 500, 4096
_LONGEST_NAME = 80
_MOST_ON_SHOW = 4
# Only a driven task is held to these. In another, they are the agent's to read as it likes.
_FOR_DRIVING = frozenset({"errorHandling", "maxParallel", "chains", "plan", "values"})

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

Label = Annotated[str, AfterValidator(str.lower)]
Width = Annotated[int, Field(ge=1, le=64)]
Id = Annotated[str, Field(max_length=LONGEST_ID)]
PathName = Annotated[str, Field(max_length=LONGEST_PATH)]


class Branch(Written):
    other_names = {"next": "nextPhase", "when": "condition", "if": "condition"}  # noqa: RUF012

    next_phase: Prose = ""
    condition: Prose = ""


class _Demand(Written):
    """A `confirmation` entry by the task's author."""

    required: Flag = False


class Phase(Written):
    other_names = _OTHER_NAMES
    safeguards = ("critical", "requiresConfirmation", "requiresGatewayRestart")

    name: Prose = ""
    status: PhaseStatus = Status.PENDING
    task: Prose = ""
    type: Label | None = None
    risk: Label | None = None
    agent_id: Id | None = None
    subagent: Prose | None = None
    input: Any = None
    output: Any = None
    dependencies: Items | None = None
    critical: Flag = False
    requires_confirmation: Flag | None = None
    requires_gateway_restart: Flag = False
    confirmation_timeout: Patience | None = None
    timeout: Duration = Field(1_800_000, ge=0, le=YEAR_MS)
    retries: int = 0
    max_retries: Any = None  # an agent may put what it likes here; see `retry_limit`
    started_at: Time = None
    completed_at: Time = None
    branches: Any = None
    default_next_phase: Prose = ""
    lobster: Prose = ""  # the name of a workflow in the plans folder
    checkpoint: PathName | None = None
    cache_file: PathName | None = None
    confirmation: Any = None  # ours to write, and never to trust
    sent_back: Any = None  # likewise

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        if demands_confirmation(written.get("confirmation")):
            give(written, "requiresConfirmation", True)
        if isinstance(each := written.get("branches"), dict | list) and len(each) > MAX_BRANCHES:
            raise ValueError(f"more than {MAX_BRANCHES} branches; choose in two steps")
        inline = isinstance(written.get("checkpoint"), dict)  # notes, and no file's name
        return written | {"checkpoint": None} if inline else written

    @cached_property
    def title(self) -> str:
        return one_line(self.name, _LONGEST_NAME)

    @cached_property
    def retry_limit(self) -> int | None:
        return None if self.max_retries is None else int(str(self.max_retries).removesuffix(".0"))

    @cached_property
    def choices(self) -> tuple[Branch, ...]:
        """Its branches, from an object or a list. Any other shape is a branch to nowhere."""
        written = self.branches or []
        entries = written.values() if isinstance(written, dict) else written
        return tuple(
            Branch.model_validate(entry if isinstance(entry, dict) else {})
            for entry in ([written] if isinstance(written, str | int | float) else entries)
        )

    @cached_property
    def targets(self) -> Keys:
        default = [self.default_next_phase] if self.choices and self.default_next_phase else []
        return tuple(dict.fromkeys([*(each.next_phase for each in self.choices), *default]))

    def content(self, agent: str | None) -> str:
        """A digest of all that a decision on this phase is a decision about."""
        about = [self.name, self.task, self.type, self.risk, agent, self.input, self.output]
        about += [self.requires_gateway_restart, *filter(None, [self.lobster])]
        return sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()[:32]

    def claim(self, key: str) -> str:
        """What the file's `confirmation` entry says under `key`, whoever wrote it."""
        entry = self.confirmation
        value = entry.get(key) if isinstance(entry, dict) else entry
        return one_line(str(value), 40) if value else ""


class Task(Written):
    task_id: Prose = Field(max_length=LONGEST_ID)
    task_name: Prose = ""
    agent_id: Id | None = None
    status: Prose | None = None
    execution_mode: Mode | None = None
    user_preferences: Preferences = Field(default_factory=Preferences)
    checkpoints_dir: PathName = "checkpoints"
    cache_dir: PathName = "cache"
    phases: Annotated[dict[Id, Phase], DISTINCT_KEYS]
    current_phase: Any = None
    completed_phases: Any = None
    notification: Any = None
    session_key: Prose = ""
    driver: Prose = ""
    error_handling: ErrorHandling = Field(default_factory=ErrorHandling)
    max_parallel: Width | None = None
    chains: dict[str, Items] = Field(default_factory=dict)
    plan: Prose = ""
    values: Values = Field(default_factory=dict)

    @staticmethod
    def is_one(document: object) -> bool:
        """Other tools use the same file name. Ours have a taskId and an object of phases."""
        if not isinstance(document, dict):
            return False
        keys = {fold(key): value for key, value in document.items()}
        return "taskid" in keys and isinstance(keys.get("phases"), dict)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        if isinstance(phases := written.get("phases"), dict) and len(phases) > MAX_PHASES:
            raise ValueError(f"more than {MAX_PHASES} phases; split the task")
        if _is_us(written.get("driver")):
            return written
        return {key: value for key, value in written.items() if key not in _FOR_DRIVING}

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        _ = self.order
        for key, phase in self.phases.items() if self.driven else ():
            try:
                _ = phase.retry_limit
            except ValueError:
                raise ValueError(f"phases.{key}.maxRetries: write a whole number") from None
        return self

    @cached_property
    def driven(self) -> bool:
        return _is_us(self.driver)

    @cached_property
    def order(self) -> Order:
        if self.driven:
            return self._order(branching=True)
        with suppress(ValueError):  # an agent may loop back, or leave; such branches are its own
            return self._order(branching=True)
        return self._order(branching=False)

    def _order(self, branching: bool) -> Order:
        in_turn = self.execution_mode != "parallel"
        chains = () if in_turn else self.chains.values()
        chained = {later: (earlier,) for chain in chains for earlier, later in pairwise(chain)}
        outline = tuple(
            (
                key,
                chained.get(key) if phase.dependencies is None else phase.dependencies,
                phase.targets if branching and phase.branches else (),
            )
            for key, phase in self.phases.items()
        )
        return order_of(outline, in_turn)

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

    @cached_property
    def title(self) -> str:
        return one_line(self.task_name or self.task_id, _LONGEST_NAME)

    def title_of(self, key: str) -> str:
        return self.phases[key].title or one_line(key, _LONGEST_NAME)

    def phases_at_hand(self) -> set[str]:
        """Those whose checkpoints matter now: the running, and those just before a waiting one."""
        running = {key for key, phase in self.phases.items() if phase.status is Status.RUNNING}
        return running | {
            need
            for key, phase in self.phases.items()
            if phase.status in WAITING
            for need in self.order.needs[key]
            if self.phases[need].status is Status.COMPLETED
        }

    def needs_on_show(self, key: str) -> list[str]:
        """Those whose output its card may show, the latest first. A join can wait for thousands."""
        needs = reversed(self.order.needs[key])
        done = (need for need in needs if self.phases[need].status is not Status.SKIPPED)
        return list(islice(done, _MOST_ON_SHOW))

    def phases_on_show(self) -> set[str]:
        """Those whose output is read. A running one too, since this very look may complete it."""
        return {
            need
            for key, phase in self.phases.items()
            if phase.status in WAITING
            for need in self.needs_on_show(key)
            if self.phases[need].status in (Status.RUNNING, Status.COMPLETED)
        }


def demands_confirmation(entry: Any) -> bool:
    if isinstance(entry, dict):
        return _Demand.model_validate(entry).required
    return entry is not None and fold(str(entry)) in ("required", "true", "yes", "1", "是")


def _is_us(driver: object) -> bool:
    return fold(str(driver)) == "phasegate"
