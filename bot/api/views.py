"""What callers are told."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from cards.request import Ending
from handlers.model.request import Decision, Request
from handlers.tasks.clearance import Clearance, Word
from handlers.tasks.mirror import timestamp


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Answer(View):
    comment: str | None = None
    decided_by: str | None = None
    decided_at: str | None = None
    via: str | None = None


class AskView(Answer):
    id: str
    status: Literal["pending", "approved", "skipped", "expired", "withdrawn", "spent"]
    title: str
    agent_id: str | None
    choice: str | None = Field(description="The option, or the words, that answered it.")
    requested_at: str | None
    expires_at: str | None


class PhaseView(Answer):
    phase: str
    status: Clearance = Field(description="Only `approved` lets the phase start.")
    version: str = Field("", description="Changes when the task is replaced or the phase edited.")


class Started(View):
    task_id: str
    path: str


class Stored(View):
    id: str


class Problem(View):
    error: str


def ask_view(request: Request) -> AskView:
    assert request.ask is not None
    decision, status = request.standing, "pending"
    if request.withdrawal:
        status = "expired" if request.withdrawal.ending is Ending.TIMED_OUT else "withdrawn"
    about = {
        "id": request.id,
        "status": decision.status if decision else status,
        "title": request.brief.work,
        "agentId": request.brief.agent,
        "choice": decision and decision.choice,
        "requestedAt": timestamp(request.opened_at),
        "expiresAt": timestamp(request.ask.expires_at),
    }
    return AskView.model_validate(about | _answer(decision))


def phase_view(word: Word) -> PhaseView:
    own = {"phase": word.key, "status": word.status, "version": word.version}
    return PhaseView.model_validate(own | _answer(word.decision) | {"comment": word.comment})


def _answer(decision: Decision | None) -> dict[str, str | None]:
    if decision is None:
        return {}
    when = timestamp(decision.at)
    return {
        "comment": decision.comment,
        "decidedBy": decision.by,
        "decidedAt": when,
        "via": decision.via,
    }
