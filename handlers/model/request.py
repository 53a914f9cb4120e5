"""A request: one question, about a phase or from a caller, and its one decision."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cards.request import Brief, Ending, Outcome, Question, Silence

DAY = 86_400.0
_APPROVALS = (Ending.APPROVED, Ending.AUTO_APPROVED)


@dataclass(frozen=True)
class Rules:
    """What silence does. Times are seconds of waiting, not of the wall clock."""

    remind_after: float
    fall_back_after: float
    silence: Silence
    turns_unattended: bool
    other_replies_skip: bool

    def tightened(self, other: Rules) -> Rules:
        """These rules, with whatever in `other` leaves less to silence."""
        if other == self:
            return self
        return replace(
            self,
            silence=self.silence if other.silence is self.silence else Silence.WAIT,
            turns_unattended=self.turns_unattended and other.turns_unattended,
            fall_back_after=max(self.fall_back_after, other.fall_back_after),
        )

    def held(self) -> Rules:
        return replace(self, silence=Silence.WAIT, turns_unattended=False)


@dataclass(frozen=True)
class Decision:
    ending: Ending
    at: datetime
    by: str = "auto"
    via: str = "auto"
    approver: str | None = None  # their key in the settings; None when no person decided
    user_id: str | None = None
    comment: str | None = None
    choice: str | None = None  # the option, or the words, that answer an ask
    number: int = 0  # its place among its run's decisions, which a clock set back cannot change

    @property
    def approves(self) -> bool:
        return self.ending in _APPROVALS

    @property
    def status(self) -> str:
        return "approved" if self.approves else "skipped" if self.skips else self.ending.value

    @property
    def skips(self) -> bool:
        return not self.approves and self.ending not in (Ending.STOPPED, Ending.SENT_BACK)


@dataclass(frozen=True)
class Withdrawal:
    ending: Ending
    at: datetime


@dataclass(frozen=True)
class Reminder:
    at: datetime
    text: str


@dataclass(frozen=True)
class Ask:
    """What a request has in place of a run and a file. Its `run_id` is the caller's key."""

    digest: str
    expires_at: datetime  # by the wall clock, as its caller waits
    approval_id: str | None = None  # OpenClaw's, if it is one of its command approvals
    collector: str | None = None  # the first caller that was given its answer
    result: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    id: str  # also the code that people type; never used twice
    run_id: str
    path: str
    task_id: str
    phase_key: str
    content: str
    task_agent: str | None
    brief: Brief
    rules: Rules
    opened_at: datetime
    asked: bool = True  # False when policy let the phase through with no card

    # The clock: seconds banked so far, plus the stretch that began at `counting_since`.
    banked: float = 0
    counting_since: datetime | None = None
    reminded_at: float = 0  # the clock's reading at the last reminder
    snoozed_to: float = 0  # the reading before which there is none
    reminders: tuple[Reminder, ...] = ()
    fell_back_at: datetime | None = None
    last_decision_before_fallback: int = 0
    retry_at: datetime | None = None  # when to try again: no chat can be reached, or it is night

    notes: tuple[tuple[str, str], ...] = ()  # by approver: words to go with their approval
    decision: Decision | None = None
    withdrawal: Withdrawal | None = None  # beside a decision, it voids that decision
    used: bool = False  # an approval covers one start
    ask: Ask | None = None

    @property
    def is_a_callers(self) -> bool:
        return self.ask is not None and self.ask.approval_id is None

    @property
    def closed_at(self) -> datetime | None:
        closing = self.decision or self.withdrawal
        return closing.at if closing else None

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    @property
    def standing(self) -> Decision | None:
        """The decision, unless it was voided."""
        return None if self.withdrawal else self.decision

    @property
    def grants_start(self) -> bool:
        return bool(self.standing and self.standing.approves and not self.used)

    @property
    def turned_down(self) -> bool:
        return bool(self.decision and self.decision.approver and not self.decision.approves)

    def waited(self, now: datetime) -> float:
        if self.counting_since is None:
            return self.banked
        return self.banked + max(0, (now - self.counting_since).total_seconds())

    @property
    def past_deadline(self) -> bool:
        """The second reminder has gone out, and silence has done what it may."""
        return self.reminded_at >= self.rules.fall_back_after

    @property
    def calls_in_backups(self) -> bool:
        """From the first reminder on. The end of a short snooze is none."""
        return self.reminded_at >= min(self.rules.remind_after, self.rules.fall_back_after)

    @property
    def is_snoozed(self) -> bool:
        return self.snoozed_to > self.reminded_at

    @property
    def is_sent_back(self) -> bool:
        return self.standing is not None and self.standing.ending is Ending.SENT_BACK

    @property
    def next_reminder(self) -> float:
        """The clock's reading at which the next reminder is due."""
        first, second = self.rules.remind_after, self.rules.fall_back_after
        if self.is_snoozed:
            return self.snoozed_to
        if self.reminded_at < first < second:
            return first
        if not self.past_deadline:
            return second
        return second + ((self.reminded_at - second) // DAY + 1) * DAY

    @property
    def due_at(self) -> datetime | None:
        if not self.is_open:
            return None
        due = self.retry_at
        if self.counting_since:
            reminder = self.counting_since + timedelta(seconds=self.next_reminder - self.banked)
            due = max(reminder, due) if due and self.ask else reminder
        return min(due or self.ask.expires_at, self.ask.expires_at) if self.ask else due

    def question(self, now: datetime) -> Question:
        left = timedelta(seconds=max(0, self.rules.fall_back_after - self.waited(now)))
        turns = self.rules.turns_unattended and not self.past_deadline
        deadline = self.ask.expires_at if self.ask else now + left
        return Question(self.id, self.brief, self.rules.silence, deadline, turns)

    @property
    def outcome(self) -> Outcome:
        """Only a closed request has one."""
        if self.withdrawal:
            return Outcome(self.id, self.brief, self.withdrawal.ending, self.withdrawal.at)
        decision = self.decision
        assert decision is not None
        by = decision.by if decision.approver else None
        said = (decision.comment, decision.choice, self.ask.result if self.ask else ())
        return Outcome(self.id, self.brief, decision.ending, decision.at, by, *said)


def last_decision(requests: Iterable[Request]) -> int:
    return max((request.decision.number for request in requests if request.decision), default=0)
