"""How a platform says no, and whether the client is to blame."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Refusal(Exception):
    """An error that a correct client can meet too, such as having been removed from a chat."""

    def __init__(
        self,
        description: str,
        *,
        status: int = 400,
        code: int | None = None,
        retry_after: int | None = None,
        migrate_to: str | None = None,
    ) -> None:
        super().__init__(description)
        self.description = description
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.migrate_to = migrate_to


class Violation(Refusal):
    """An error that only a faulty client meets."""


class Shape(BaseModel):
    """Part of a request: no unknown property passes, and no type is coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}"
        for problem in error.errors()
    )
