"""What users prefer: in a task file, in the config, and in the preference files."""

import re
from datetime import time
from functools import cached_property
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from handlers.model.values import DISTINCT_KEYS, Duration, Flag, Items, Prose, Written, fold, word

YEAR_MS = 366 * 86_400_000


def _patience(milliseconds: float) -> float:
    if not 1000 <= milliseconds <= YEAR_MS:
        raise ValueError("write milliseconds, from 1000 (a second) to a year")
    return milliseconds


def _time_of_day(written: Any) -> time:
    plain = normalize("NFKC", str(written)).strip().lower()
    spelt = re.fullmatch(r"(\d\d?)(?: ?[:点] ?([0-5]\d)?(?::\d\d)?)? *([ap]m)?", plain)
    if spelt is None or int(spelt[1]) > (12 if spelt[3] else 24):
        raise ValueError('write a time of day, such as "22:00"')
    hour = int(spelt[1]) % (12 if spelt[3] else 24) + 12 * (spelt[3] == "pm")
    return time(hour, int(spelt[2] or 0))


Patience = Annotated[Duration, AfterValidator(_patience)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Mode = Annotated[str, word("confirmation", "unattended", "parallel", sequential="confirmation")]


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
    night_mode_enabled: Flag | None = None
    night_mode_start: TimeOfDay | None = None
    night_mode_end: TimeOfDay | None = None

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """A blank time is no time, and with night mode off, none is worth stopping a task for."""
        off = written.get("nightModeEnabled") is False
        times = ("nightModeStart", "nightModeEnd")
        return {k: v for k, v in written.items() if k not in times or not (off or v == "")}

    def over(self, defaults: Preferences) -> Preferences:
        merged = _over(self, defaults)
        if self.fallback_strategies and defaults.fallback_strategies:
            strategies = _over(self.fallback_strategies, defaults.fallback_strategies)
            return merged.model_copy(update={"fallback_strategies": strategies})
        return merged

    def tightened(self, strategies: Strategies) -> Preferences:
        """A preference file fills in what is unsaid. Beyond that, it can only make silence wait."""
        waits = {key: value for key, value in strategies if value == "ask_user"}
        merged = _over(self.fallback_strategies or Strategies(), strategies)
        return self.model_copy(update={"fallback_strategies": merged.model_copy(update=waits)})


def _over[W: Written](chosen: W, defaults: W) -> W:
    return defaults.model_copy(update={key: value for key, value in chosen if value is not None})


class Permission(Written):
    other_names = {"allow": "allowed"}  # noqa: RUF012
    safeguards = ("allowed", "safePaths")

    allowed: Flag = True
    alternative: Prose = ""
    safe_paths: Items | None = Field(None, max_length=1000)

    @model_validator(mode="before")
    @classmethod
    def _bare_flag(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"allowed": written}


class PreferenceFile(Written):
    safeguards = ("confirmations", "fallbackStrategies")

    confirmations: Annotated[dict[str, Permission], DISTINCT_KEYS] = Field(default_factory=dict)
    fallback_strategies: Strategies = Field(default_factory=Strategies)

    def permission(self, kind: str) -> Permission | None:
        return self._by_kind.get(_kind(kind))

    @cached_property
    def _by_kind(self) -> dict[str, Permission]:
        """Of two entries for one kind, the one that forbids it counts."""
        entries = sorted(self.confirmations.items(), key=lambda entry: not entry[1].allowed)
        return {_kind(name): entry for name, entry in entries}


def _kind(name: str) -> str:
    """`apiCalls` is also the entry of a phase whose type is `api_call`."""
    return fold(name).removesuffix("s")
