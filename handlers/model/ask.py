"""What a caller may send: a question, a note, or how its command ended."""

from hashlib import sha256
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from handlers.model.duration import seconds_in
from handlers.model.plan import Values
from handlers.model.roster import AgentId
from handlers.model.values import Flag, Ours, fold

LONGEST_TITLE, LONGEST_DETAIL = 500, 100_000
MOST_EXHIBITS = 4
_DAY = 86_400


def _seconds(written: Any) -> Any:
    spelt = seconds_in(written) if isinstance(written, str) else None
    return written if spelt is None else spelt


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(fold, options))) < len(options):
        raise ValueError("two of them read the same")
    return options


Seconds = Annotated[float, BeforeValidator(_seconds)]
Option = Annotated[str, Field(min_length=1, max_length=80)]


class Query(Ours):
    title: str = Field(min_length=1, max_length=LONGEST_TITLE)
    detail: str = Field("", max_length=LONGEST_DETAIL)
    agent_id: AgentId | None = None
    options: Annotated[tuple[Option, ...], Field(max_length=10), AfterValidator(_distinct)] = ()
    files: tuple[str, ...] = Field((), max_length=MOST_EXHIBITS, description="Ids from /v1/files.")
    free_text: Flag = Field(False, description="The answer is a reply in words.")
    timeout: Seconds = Field(_DAY, gt=0, le=30 * _DAY, description="Seconds, or text such as 30m.")
    key: str | None = Field(None, min_length=1, max_length=200)
    kind: Literal["question", "command", "workflow"] = "question"

    @property
    def digest(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()[:32]


class Note(Ours):
    text: str = Field(min_length=1, max_length=LONGEST_DETAIL)
    agent_id: AgentId | None = None


class CommandResult(Ours):
    exit_status: int = Field(ge=-255, le=255)
    output: str = Field("", max_length=LONGEST_DETAIL)


class Start(Ours):
    plan: str = Field(min_length=1, max_length=200)
    values: Values = Field(default_factory=dict)


class Patience(Ours):
    wait: Seconds = Field(0, ge=0, le=300, description="How long to wait, in seconds.")


class PhaseWait(Patience):
    file: str = Field(
        min_length=1, max_length=4096, pattern=r"^/[^\x00]*$", description="Its whole path."
    )
    phase: str = Field(min_length=1, max_length=500, description="Its key, or its name.")
    version: str = Field("", max_length=200, description="From an earlier answer, to hold it to.")


class Upload(Ours):
    name: str = Field(pattern=r"^[^/\x00-\x1f]{1,80}$")
