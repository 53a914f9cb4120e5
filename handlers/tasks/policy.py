"""Whether a phase needs a person, and what silence may do with it."""

from dataclasses import dataclass, replace
from datetime import time
from enum import Enum, auto
from functools import reduce
from typing import Self

from cards.request import Silence
from handlers.events import TaskSeen
from handlers.model.preferences import Preferences, Strategies
from handlers.model.request import Rules
from handlers.model.roster import TaskDefaults
from handlers.model.run import EVENING, Night, Run
from handlers.model.task import Phase
from handlers.model.team import Team
from handlers.state import Context
from handlers.tasks.fallback import mode_of

_HOUR_MS = 3_600_000
_NIGHT_START, _NIGHT_END = time(22), time(8)
_HIGH_RISK = ("high", "critical", "severe", "高", "严重")


class Gate(Enum):
    ASK = auto()
    AUTO = auto()  # goes ahead, on record
    NONE = auto()


def is_marked_critical(phase: Phase, always_ask: frozenset[str]) -> bool:
    return (
        phase.critical
        or phase.requires_gateway_restart
        or phase.type in always_ask
        or (phase.risk is not None and any(word in phase.risk for word in _HIGH_RISK))
    )


@dataclass(frozen=True)
class Policy:
    preferences: Preferences
    unattended: bool = False
    ask_always: bool = False
    stale: bool = False
    night: Night | None = None  # this one or the next
    at_night: bool = False

    @classmethod
    def of(cls, ctx: Context, seen: TaskSeen, run: Run) -> Self:
        """A person's choice, over the file's own settings, over its agent's, over the config's."""
        task, agent = seen.task, ctx.team.task_agent(seen.task)
        modes = (mode_of(run, task), *(each.execution_mode for each in _defaults(ctx.team, agent)))
        mode = next(filter(None, modes), None)
        preferences = task.user_preferences.over(preferences_of(ctx.team, agent))
        for file in seen.preference_files:
            preferences = preferences.tightened(file.fallback_strategies)

        night = night_by(ctx, preferences)
        if run.choice and mode == "confirmation":
            night = night and replace(night, awake=run.choice.at >= night.start - EVENING)
            if preferences.preferred_action == "auto":
                preferences = preferences.model_copy(update={"preferred_action": None})
        at_night = night is not None and night.covers(ctx.now)
        fell_back = run.fallback is not None and not run.fallback.over
        ask_always = run.ask_always and not fell_back
        unattended = (at_night or mode == "unattended") and not ask_always
        return cls(preferences, unattended, ask_always, run.stale, night, at_night)

    def gate(self, phase: Phase, critical: bool) -> Gate:
        action = self.preferences.preferred_action
        if critical or self.ask_always or self.stale:
            return Gate.ASK
        if phase.requires_confirmation:
            return Gate.AUTO if self.unattended or action == "auto" else Gate.ASK
        if phase.requires_confirmation is None and action == "ask" and not self.unattended:
            return Gate.ASK
        return Gate.NONE

    def rules(self, phase: Phase, critical: bool) -> Rules:
        chosen = self.preferences
        remind = phase.confirmation_timeout or chosen.confirmation_timeout or _HOUR_MS
        # A default must not end the wait before the reminder that the file asked for.
        fall_back = chosen.fallback_timeout or max(2 * _HOUR_MS, remind + _HOUR_MS)
        falls_back = chosen.auto_fallback_to_unattended is not False and not self.stale
        strategies = chosen.fallback_strategies or Strategies()
        if not falls_back:
            silence = Silence.WAIT
        elif critical:
            silence = Silence.SKIP if strategies.critical == "skip_or_fallback" else Silence.WAIT
        else:
            silence = Silence.WAIT if strategies.non_critical == "ask_user" else Silence.APPROVE
        return Rules(
            remind_after=remind / 1000,
            fall_back_after=fall_back / 1000,
            silence=silence,
            turns_unattended=falls_back and not self.unattended,
            other_replies_skip=chosen.other_replies == "skip",
        )


def preferences_of(team: Team, agent: str | None) -> Preferences:
    return reduce(Preferences.over, (each.user_preferences for each in _defaults(team, agent)))


def _defaults(team: Team, agent: str | None) -> tuple[TaskDefaults, ...]:
    listed = team.roster.by_id.get(agent or "")
    return (listed.skills, team.defaults) if listed else (team.defaults,)


def night_by(ctx: Context, chosen: Preferences) -> Night | None:
    start, end = chosen.night_mode_start or _NIGHT_START, chosen.night_mode_end or _NIGHT_END
    enabled = chosen.night_mode_enabled and start != end
    return Night.around(ctx.now, start, end, ctx.voice.zone) if enabled else None
