"""Records as JSON. A field added with a default needs no migration; any other change does."""

from functools import cache
from typing import Annotated, Any, cast

from pydantic import Field, TypeAdapter

from bot.ledger.failure import Explained
from handlers.steps import Effect

_ANY_EFFECT = Annotated[Effect, Field(discriminator="effect")]  # made once: it is a cache key


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(record: object) -> str:
    return _adapter(cast(Any, type(record))).serializer.to_json(record).decode()


def load[T](kind: type[T], body: str) -> T:
    with Explained():
        return cast(T, _adapter(cast(Any, kind)).validator.validate_json(body))


def load_effect(body: str) -> Effect:
    return cast(Effect, load(cast(Any, _ANY_EFFECT), body))
