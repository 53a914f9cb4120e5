"""Plans: task files of which a run is a copy."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from hashlib import sha256
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from handlers.model.place import Place
from handlers.model.values import Ours, Prose

VALUE_NAME = r"[^\W\d]\w{0,63}"
_LONGEST_VALUE = 4000
_MOST_VALUES = 50


def checked_values(values: dict[str, str]) -> dict[str, str]:
    """Each becomes an environment variable, with its name in capitals."""
    if len(values) > _MOST_VALUES:
        raise ValueError(f"more than {_MOST_VALUES} values")
    for name, value in values.items():
        if not re.fullmatch(VALUE_NAME, name):
            raise ValueError(f'"{name}" is no name for a value; use letters, digits and _')
        if len(value) > _LONGEST_VALUE or "\0" in value:
            raise ValueError(f"{name} must be text of at most {_LONGEST_VALUE} characters")
    return values


def _cron(text: str) -> str:
    try:
        next(CronSim(text, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f'{error or "It never comes"}; write five fields: "0 9 * * 1-5"') from None
    return text


Values = Annotated[dict[str, Prose], AfterValidator(checked_values)]


def plan_key(plan: str, values: dict[str, str]) -> str:
    """Two runs with the same key would do the same work."""
    return sha256(json.dumps([plan, values], sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Wish:
    """Somebody, or a schedule, wants a plan started."""

    plan: str
    values: dict[str, str] = field(default_factory=dict)
    approver: str | None = None  # their key in the settings
    place: Place | None = None  # where they wait for an answer
    message_id: str | None = None


class Schedule(Ours):
    plan: str
    cron: Annotated[str, AfterValidator(_cron)]
    values: Values = Field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{plan_key(self.plan, self.values)} {self.cron}"

    def nearest(self, moment: datetime, zone: tzinfo, before: bool = False) -> datetime:
        """In the hour that autumn repeats, the next time on the wall clock may have passed."""
        start = moment + timedelta(hours=2) * before
        times = (t.astimezone(UTC) for t in CronSim(self.cron, start.astimezone(zone), before))
        return next(time for time in times if (time <= moment if before else time > moment))


@dataclass(frozen=True)
class Alarm:
    """When a schedule, or a word on an account that is down, is due. None forgets it."""

    key: str
    due_at: datetime | None
