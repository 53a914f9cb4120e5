"""A task's `errorHandling`: how often a failed attempt is made again, and how soon."""

from typing import Annotated

from pydantic import Field

from handlers.model.values import Duration, Prose, Written, fold, word

_LONGEST_WAIT = 3600.0

Backoff = Annotated[str, word("exponential", "linear", "fixed", constant="fixed", none="fixed")]


class Strategy(Written):
    action: Prose = "retry"
    rollback_phase: Prose = "previous"
    max_retries: int = 0
    backoff: Backoff = "exponential"
    backoff_multiplier: float = Field(2, ge=1, le=100)
    initial_delay: Duration = Field(1000, ge=0)

    def wait(self, failures: int) -> float:
        """Seconds, after this many failures in a row."""
        growth = {
            "exponential": self.backoff_multiplier ** min(failures - 1, 100),
            "linear": failures,
            "fixed": 1,
        }
        return min(self.initial_delay / 1000 * growth[self.backoff], _LONGEST_WAIT)


class Strategies(Written):
    transient: Strategy = Field(default_factory=Strategy)
    recoverable: Strategy | None = None
    fatal: Strategy | None = None


class ErrorHandling(Written):
    strategies: Strategies = Field(default_factory=Strategies)

    def rollback(self, error_type: str) -> str | None:
        """The phase to do again before the next attempt, as the file names it."""
        strategy = self._strategy(error_type)
        return strategy.rollback_phase if strategy and "rollback" in fold(strategy.action) else None

    def wait(self, error_type: str, failures: int, max_retries: int | None) -> float | None:
        """Seconds until the next attempt, or None if there is none. The phase's own count wins."""
        strategy, kind = self._strategy(error_type), fold(error_type)
        if strategy is None or "retry" not in fold(strategy.action):
            return None
        allowed = strategy.max_retries if max_retries is None or kind == "fatal" else max_retries
        return strategy.wait(failures) if failures <= allowed else None

    def _strategy(self, error_type: str) -> Strategy | None:
        kinds, kind = self.strategies, fold(error_type)
        usual = (kinds.recoverable if kind == "recoverable" else None) or kinds.transient
        return kinds.fatal if kind == "fatal" else usual
