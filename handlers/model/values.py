"""Values as people and models really write them, and what to say when one cannot be read."""

import re
from datetime import datetime
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar
from unicodedata import normalize

from pydantic import (
    AfterValidator,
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

_NO_PART_OF_A_WORD = re.compile(r"[\s_\-\u200b-\u200f\u2060\ufeff]+")
_SEPARATOR = re.compile("[,，、;；\n]")


def fold(key: str) -> str:
    """Whatever its case, its width, and the joints or invisible marks in it."""
    return _NO_PART_OF_A_WORD.sub("", normalize("NFKC", key).lower())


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
    safeguards: ClassVar[tuple[str, ...]] = ()  # keys that must not be lost to a typo

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        spellings = _spellings(cls)
        members: dict[str, Any] = {}
        for key, value in written.items():
            alias = spellings.get(key) or spellings.get(fold(key))
            if alias is None:
                cls.on_unknown_key(key)
                members[key] = value
            elif value is not None:
                give(members, alias, value)
        return cls.reshape(members)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """Bring other shapes to the one that the fields describe. Their keys are spelt as ours."""
        return written

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        """Task files hold many keys that are none of our business."""
        if cls.safeguards and (meant := _safeguard_like(key, cls.safeguards)):
            raise ValueError(f'unknown key "{key}"; did you mean "{meant}"?')


def give(members: dict[str, Any], key: str, value: Any) -> None:
    if members.setdefault(key, value) is not value and members[key] != value:
        raise ValueError(f'"{key}" is given twice, under two names; keep only "{key}"')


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


@lru_cache(maxsize=256)  # each phase of a task has the same keys
def _safeguard_like(key: str, safeguards: tuple[str, ...]) -> str | None:
    folded = {fold(each): each for each in safeguards}
    return next((folded[each] for each in get_close_matches(fold(key), folded, 1, 0.85)), None)


def word(*choices: str, **synonyms: str) -> BeforeValidator:
    """One of a few words, in any case and with - or _ or a space inside."""
    meanings = {fold(choice): choice for choice in choices} | synonyms

    def read(value: Any) -> str:
        if meaning := meanings.get(fold(str(value))):
            return meaning
        raise ValueError(f'"{one_line(str(value), 40)}" is not one of {", ".join(choices)}')

    return BeforeValidator(read)


def _flag(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return {"是": True, "否": False}.get(fold(value), fold(value))


def items_in(text: str) -> list[str]:
    return [item.strip() for item in _SEPARATOR.split(text) if item.strip()]


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return items_in(value)
    return [value] if isinstance(value, int | float) else value


def _names(items: tuple[str, ...]) -> tuple[str, ...]:
    """No name has a comma in it, so ["a，b"] is two."""
    return tuple(name for item in items for name in items_in(item))


def _distinct_keys(written: Any, read: ValidatorFunctionWrapHandler) -> Any:
    """Keys are tidied as they are read, and one entry must not replace another."""
    if len(entries := read(written)) < len(written):
        raise ValueError("two of its keys differ only in spaces or letter case; rename one")
    return entries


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
Names = Annotated[Items, AfterValidator(_names)]
Prose = Annotated[str, BeforeValidator(_prose)]
Time = Annotated[datetime | None, WrapValidator(_time)]
DISTINCT_KEYS = WrapValidator(_distinct_keys)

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
    if fault["type"] == "string_too_long":
        return fault["loc"], f"write at most {fault['ctx']['max_length']} characters"
    fix = _FIXES.get(fault["type"].partition("_")[0], fault["msg"].removeprefix("Value error, "))
    return fault["loc"], fix


def explain(error: ValidationError) -> str:
    where, fix = first_fault(error)
    place = ".".join(one_line(str(key), 80) for key in where)
    return f"{place}: {fix}" if where else fix
