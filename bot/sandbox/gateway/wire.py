"""The gateway's frames, its errors and the parameters of the simulated methods."""

import time
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from bot.sandbox.chat import Json
from bot.sandbox.refusals import Refusal, Shape, Violation, explain

Text = Annotated[str, Field(min_length=1)]


class Refused(Refusal):
    def __init__(self, message: str, kind: str = "INVALID_REQUEST", **more: Any) -> None:
        super().__init__(message, status=503 if kind == "UNAVAILABLE" else 400)
        self.error = {"code": kind, "message": message, **more}


class Misuse(Refused, Violation):
    """A refusal that only a faulty client meets."""


def now_ms() -> int:
    return int(time.time() * 1000)


def success(payload: object) -> Json:
    return {"ok": True, "payload": payload}


def parse[S: Shape](shape: type[S], method: str, params: object) -> S:
    try:
        return shape.model_validate(params)
    except ValidationError as error:
        raise Misuse(f"invalid {method} params: {explain(error)}") from None


class Request(Shape):
    type: Literal["req"]
    id: Text
    method: Text
    params: Json = Field(default_factory=dict)


# The real methods take more parameters. Refusing those is safer than pretending to honour them.
class Agent(Shape):
    message: Text
    idempotency_key: Text = Field(alias="idempotencyKey")
    agent_id: str = Field("", alias="agentId", min_length=1)
    session_key: str = Field("main", alias="sessionKey")
    timeout: int = Field(0, ge=0)
    label: str = Field("", min_length=1, max_length=512)
    deliver: bool = False


class Wait(Shape):
    run_id: Text = Field(alias="runId")
    timeout_ms: int = Field(30_000, alias="timeoutMs", ge=0)


class Abort(Shape):
    key: Text
    run_id: str = Field("", alias="runId", min_length=1)


class History(Shape):
    session_key: Text = Field(alias="sessionKey")
    limit: int = Field(200, ge=1, le=1000)
    max_chars: int = Field(8000, ge=1, le=500_000, alias="maxChars")


class Resolve(Shape):
    id: Text
    decision: Text
