"""Cards that list things, each cut to what one message can hold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, tee

from cards.card import Card, Section, Tone
from cards.outcome import outcome_lines, receipt
from cards.question import offer
from cards.request import Outcome, Question
from cards.text import one_line, progress_bar
from cards.wording import Voice

# Telegram takes 4096 units. The rest is room for the title and for outcomes that replace offers.
_ROOM = 3300
_PHASES_SHOWN = 12
_SECTIONS_SHOWN = 20
OFFERS_SHOWN = 8
_END_TONES = {"completed": Tone.GOOD, "failed": Tone.ALERT, "stopped": Tone.MUTED}


@dataclass(frozen=True)
class Pace:
    """What tells a phase at work from one that is stuck. Times are seconds."""

    elapsed: float
    attempt: int = 1
    steps: tuple[int, int | None] | None = None
    since_step: float = 0


@dataclass(frozen=True)
class TaskReport:
    name: str
    state: str
    phases: tuple[tuple[str, str], ...]  # each phase's name and state
    questions: tuple[Question, ...] = ()
    pace: dict[int, Pace] = field(default_factory=dict)  # by the phase's number
    task_id: str = ""

    @property
    def done(self) -> int:
        return sum(state in ("completed", "skipped") for _, state in self.phases)


def status_card(
    voice: Voice, reports: Iterable[TaskReport], asks: list[Question], more: bool
) -> Card:
    offers = (offer(voice, question) for question in asks)
    sections = chain(offers, (*task_sections(voice, report) for report in reports))
    return Card(voice.say("status.title"), sections=fit_tasks(voice, sections, more))


def fit_tasks(voice: Voice, sections: Iterable[Section], more: bool = False) -> tuple[Section, ...]:
    tried, every = tee(sections)
    shown = _fit(tried)
    if more or any(islice(every, len(shown), None)):
        shown.append(Section(footnote=voice.say("status.more")))
    return tuple(shown)


def progress_card(voice: Voice, report: TaskReport, values: dict[str, str]) -> Card:
    """A driven task's own card. Its requests have theirs."""
    given = tuple(one_line(f"{name} = {value}", 100) for name, value in values.items())[:5]
    over = report.state in _END_TONES
    body = Section(
        lines=(*given, *task_sections(voice, report)[0].lines),
        footnote="" if over else voice.say("progress.how"),
    )
    title, tone = voice.say("progress.title", task=report.name), _END_TONES.get(report.state)
    return Card(title, tone or Tone.INFO, (body,), silent=True)


def task_sections(voice: Voice, report: TaskReport, limit: int = _PHASES_SHOWN) -> list[Section]:
    """A task's progress, the phases around the one at hand, and its open requests."""
    lines = [progress_line(voice, report)]
    for number in _worth_showing(report, limit):
        name, state = report.phases[number - 1]
        line = voice.say(f"phase.{state}", number=number, name=name)
        lines.append(" · ".join((line, *_pace(voice, report.pace.get(number)))))
    if len(report.phases) > limit:
        lines.append(voice.say("more", n=len(report.phases) - limit))
    overview = Section(heading=report.name, lines=tuple(lines))
    return [overview, *(offer(voice, question) for question in report.questions)]


def progress_line(voice: Voice, report: TaskReport) -> str:
    done, total, state = report.done, len(report.phases), voice.say(f"task.{report.state}")
    bar = progress_bar(done, total)
    return voice.say("status.progress", bar=bar, done=done, total=total, state=state)


def _worth_showing(report: TaskReport, limit: int) -> list[int]:
    """By number: those that run or have failed, then those around the first unfinished."""
    states = list(enumerate((state for _, state in report.phases), 1))
    at_hand = next((n for n, state in states if state not in ("completed", "skipped")), len(states))
    first = max(1, min(at_hand - 2, len(states) - limit + 1))
    busy = [number for number, state in states if state in ("running", "failed")]
    return sorted(list(dict.fromkeys((*busy, *range(first, len(states) + 1)[:limit])))[:limit])


def _pace(voice: Voice, pace: Pace | None) -> Iterator[str]:
    if pace is None:
        return
    yield voice.span(pace.elapsed)
    if pace.attempt > 1:
        yield voice.say("pace.attempt", n=pace.attempt)
    if pace.steps:
        done, total = pace.steps
        yield voice.say("pace.step", step=f"{done}/{total}" if total else done)
        if pace.since_step >= 60:
            yield voice.say("pace.still", span=voice.span(pace.since_step // 60 * 60))


def which_card(voice: Voice, questions: list[Question], in_doubt: bool) -> Card:
    """The open requests with their buttons, for when a word did not settle one."""
    one = ".one" if len(questions) == 1 else ""
    shown = _fit(offer(voice, question) for question in questions)
    more = (voice.say("status.more"),) if len(shown) < len(questions) else ()
    way = ".choice" if questions[0].brief.wants_more else one
    how = Section(lines=more, footnote=voice.say(f"which.how{way}", code=questions[0].code))
    title = voice.say(f"which.title{one}" if in_doubt else "which.title.open")
    return Card(title, Tone.ASK, (*shown, how), gist=title)


def noted_card(voice: Voice, question: Question, words: str) -> Card:
    title = voice.say("noted.title")
    said = Section(lines=(voice.say("ended.comment", comment=words),))
    return Card(title, Tone.ASK, (said, offer(voice, question)), gist=title)


def history_card(voice: Voice, outcomes: list[Outcome]) -> Card:
    entries = (
        Section(
            lines=(
                receipt(voice, each),
                voice.say("ask.task", task=each.brief.task),
                *outcome_lines(voice, each),
            )
        )
        for each in outcomes
    )
    return Card(voice.say("history.title"), sections=tuple(_fit(entries)))


@dataclass(frozen=True)
class Role:
    agent: str
    default: bool
    chats: tuple[str, ...]
    cards_go_to: tuple[str, ...]
    accounts: tuple[str, ...]
    approvers: tuple[str, ...]


def agents_card(voice: Voice, roles: list[Role]) -> Card:
    shown = _fit(_role_section(voice, role) for role in roles)
    if len(shown) < len(roles):
        shown.append(Section(footnote=voice.say("more", n=len(roles) - len(shown))))
    return Card(voice.say("agents.title"), sections=tuple(shown))


def _role_section(voice: Voice, role: Role) -> Section:
    lines = []
    if role.chats:
        lines.append(voice.say("agents.chat", chat=voice.join(role.chats)))
    elif role.cards_go_to:
        lines.append(voice.say("agents.borrowed", chat=voice.join(role.cards_go_to)))
    if role.accounts:
        lines.append(voice.say("agents.account", account=voice.join(role.accounts)))
    approvers = "agents.approvers" if role.approvers else "agents.nobody"
    lines.append(voice.say(approvers, names=voice.join(role.approvers)))
    heading = voice.say("agents.default", agent=role.agent) if role.default else role.agent
    return Section(heading, tuple(lines))


def _fit(sections: Iterable[Section]) -> list[Section]:
    """The leading sections that fit one message on either platform."""
    shown: list[Section] = []
    size = offers = 0
    for section in sections:
        size += section.size
        offers += bool(section.buttons)
        if size > _ROOM or offers > OFFERS_SHOWN or len(shown) == _SECTIONS_SHOWN:
            break
        shown.append(section)
    return shown
