"""Values as people and models really write them, and what to say when one cannot be read."""

import re
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from cards.text import one_line
from handlers.model.duration import seconds_in


def fold(key: str) -> str:
    return key.strip().lower().replace("_", "").replace("-", "").replace(" ", "")


class Written(BaseModel):
    """Something a user wrote. Keys match in any case or style, and null means absent.

    A flag must not be missed, and so taken as false, because it was spelt `Critical`.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        coerce_numbers_to_str=True,
        defer_build=True,
        frozen=True,
        hide_input_in_errors=True,
        str_strip_whitespace=True,
    )

    other_names: ClassVar[dict[str, str]] = {}  # a folded key → the key that it stands for

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        spellings = _spellings(cls)
        known: dict[str, Any] = {}
        for key, value in cls.reshape(written).items():
            alias = spellings.get(key) or spellings.get(fold(key))
            if alias is None:
                cls.on_unknown_key(key)
            elif value is not None and known.setdefault(alias, value) != value:
                raise ValueError(f'"{alias}" is given twice, under two names; keep only "{alias}"')
        return known

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """Bring the other shapes that users write to the one that the fields describe."""
        return written

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        """Task files hold many keys that are none of our business."""


class Shared(Written):
    """Settings in OpenClaw's shape. Its other keys pass; a near miss of one of ours is a typo."""

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        if meant := _closest(cls, key, 0.8):
            raise ValueError(f'unknown key "{key}"; did you mean "{meant}"?')


class Ours(Written):
    """Settings that only phasegate reads, so that every unknown key is a mistake."""

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        if meant := _closest(cls, key, 0.6):
            raise ValueError(f'unknown key "{key}"; did you mean "{meant}"?')
        known = ", ".join(dict.fromkeys(_spellings(cls).values()))
        raise ValueError(f'unknown key "{key}"; the keys here are {known}')


@cache
def _spellings(model: type[Written]) -> dict[str, str]:
    aliases = [field.alias or to_camel(name) for name, field in model.model_fields.items()]
    own = {spelling: alias for alias in aliases for spelling in (alias, fold(alias))}
    return own | model.other_names


def _closest(model: type[Written], key: str, cutoff: float) -> str | None:
    matches = get_close_matches(fold(key), _spellings(model), n=1, cutoff=cutoff)
    return _spellings(model)[matches[0]] if matches else None


def word(*choices: str, **synonyms: str) -> BeforeValidator:
    """One of a few words, in any case and with - or _ or a space inside."""
    meanings = {fold(choice): choice for choice in choices} | synonyms

    def read(value: Any) -> str:
        if meaning := meanings.get(fold(str(value))):
            return meaning
        raise ValueError(f'"{one_line(str(value), 40)}" is not one of {", ".join(choices)}')

    return BeforeValidator(read)


def _flag(value: Any) -> Any:
    return (
        {"是": True, "否": False}.get(value.strip(), value.strip())
        if isinstance(value, str)
        else value
    )


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in re.split("[,，、;；\n]", value) if item.strip()]
    return [value] if isinstance(value, int) else value


def _prose(value: Any) -> str:
    # Half of an emoji, as a model that was cut short writes it, is not valid text.
    return str(value).encode(errors="replace").decode()


def _duration(value: Any) -> Any:
    seconds = seconds_in(value) if isinstance(value, str) else None
    return value if seconds is None else 1000 * seconds


def _time(value: Any, parse: ValidatorFunctionWrapHandler) -> Any:
    try:
        return parse(value.strip().replace("/", "-") if isinstance(value, str) else value)
    except ValidationError:
        return None  # these times only refine what the bot has seen for itself


Duration = Annotated[float, BeforeValidator(_duration)]  # in milliseconds
Flag = Annotated[bool, BeforeValidator(_flag)]
Items = Annotated[tuple[str, ...], BeforeValidator(_items)]
Prose = Annotated[str, BeforeValidator(_prose)]
Time = Annotated[datetime | None, WrapValidator(_time)]

_FIXES = {
    "bool": "write true or false",
    "dict": "write an object, {…}",
    "model": "write an object, {…}",
    "float": "write a number; durations are in milliseconds",
    "finite": "write a number",
    "int": "write a whole number",
    "missing": "this key is needed",
    "string": "write text, in quotes",
    "tuple": "write a list, […]",
}


def first_fault(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """Where the first fault is, and how to mend it. Never the value: it may be a secret."""
    fault = error.errors(include_input=False)[0]
    fix = _FIXES.get(fault["type"].partition("_")[0], fault["msg"].removeprefix("Value error, "))
    return fault["loc"], fix


def explain(error: ValidationError) -> str:
    where, fix = first_fault(error)
    return f"{'.'.join(map(str, where))}: {fix}" if where else fix
