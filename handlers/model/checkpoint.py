"""What a phase leaves behind: its checkpoint, and its cache file."""

from typing import Any

from pydantic import Field, model_validator

from handlers.model.status import Status, ending_of
from handlers.model.task import Task
from handlers.model.values import Flag, Prose, Time, Written, fold


class Result(Written):
    success: Flag | None = None
    message: Prose = ""
    error_type: Prose = ""

    @model_validator(mode="before")
    @classmethod
    def _bare_message(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"message": written}


class Checkpoint(Written):
    status: Prose = ""
    phase: Prose | None = None
    task_id: Prose | None = None
    completed_at: Time = None
    output: Any = None
    result: Result = Field(default_factory=Result)
    whole_result: Any = None  # as it was written, for conditions and for later phases

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        return written | {"wholeResult": written.get("result")}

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


class Cache(Written):
    other_names = {"step": "currentStep"}  # noqa: RUF012

    current_step: int = Field(ge=0, lt=10**12)
    total_steps: int | None = Field(None, ge=0, lt=10**12)
