"""The card of a request, from the question to its outcome."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from cards.card import Action, Button, Card, Section, Tone, Verb
from cards.text import one_line, progress_bar
from cards.wording import Voice


class Silence(StrEnum):
    """What becomes of a request that nobody answers."""

    APPROVE = "approve"
    SKIP = "skip"
    WAIT = "wait"


class Hearing(StrEnum):
    """What the bot can hear in a chat, and so how its card tells people to type."""

    ALL = "ask.how"
    REPLIES = "ask.how.reply"
    MENTIONS = "ask.how.mention"


class Ending(StrEnum):
    APPROVED = "approved"
    SKIPPED = "skipped"
    REFUSED = "refused"
    AUTO_APPROVED = "auto_approved"
    AUTO_SKIPPED = "auto_skipped"
    # The rest close a request with no decision, or void the one it had.
    CHANGED = "changed"
    NOT_DUE = "not_due"
    DROPPED = "dropped"
    TASK_OVER = "task_over"
    EXPIRED = "expired"
    BYPASSED = "bypassed"


@dataclass(frozen=True)
class Caution:
    """Something that the approver should know before deciding."""

    kind: str
    about: str = ""


@dataclass(frozen=True)
class Brief:
    """What an approver is told about a phase."""

    task: str
    phase: str
    number: int
    total: int
    done: int
    agent: str | None
    work: str
    type: str | None
    risk: str | None
    restarts_gateway: bool
    critical: bool
    input: str | None = None
    output: str | None = None
    previous: tuple[str, str] | None = None  # a phase's name and its result
    after_skip: str | None = None
    cautions: tuple[Caution, ...] = ()


@dataclass(frozen=True)
class Question:
    code: str
    brief: Brief
    silence: Silence
    deadline: datetime
    turns_unattended: bool = False  # at the deadline, for the rest of the task


@dataclass(frozen=True)
class Outcome:
    code: str
    brief: Brief
    ending: Ending
    at: datetime
    by: str | None = None
    comment: str | None = None


_TONES = {Ending.APPROVED: Tone.GOOD, Ending.AUTO_APPROVED: Tone.GOOD, Ending.BYPASSED: Tone.ALERT}


def question_card(voice: Voice, question: Question, hearing: Hearing) -> Card:
    brief, code = question.brief, question.code
    after_skip = "ask.after_skip" if brief.after_skip else "ask.after_skip.nothing"
    choice = Section(
        lines=(
            *(voice.say(f"caution.{each.kind}", about=each.about) for each in brief.cautions),
            voice.say(after_skip, phase=brief.after_skip),
            silence_line(voice, question),
            *_afterwards(voice, question),
        ),
        buttons=_buttons(voice, code),
        footnote=voice.say(hearing, code=code),
    )
    return Card(
        title=voice.say("ask.title.critical" if brief.critical else "ask.title", phase=brief.phase),
        tone=Tone.ALERT if brief.critical else Tone.ASK,
        sections=(_facts(voice, brief), choice),
        gist=voice.say("ask.gist", code=code),
    )


def outcome_card(voice: Voice, outcome: Outcome) -> Card:
    ending = voice.say(f"ended.{outcome.ending}")
    result = Section(
        lines=outcome_lines(voice, outcome), footnote=voice.say("ask.code", code=outcome.code)
    )
    return Card(
        title=voice.say("ended.title", ending=ending, phase=outcome.brief.phase),
        tone=_TONES.get(outcome.ending, Tone.MUTED),
        sections=(_facts(voice, outcome.brief), result),
        gist=voice.say("ended.title", ending=ending, phase=outcome.code),
    )


def outcome_lines(voice: Voice, outcome: Outcome) -> tuple[str, ...]:
    """Who decided and when, then their comment."""
    key = "ended.by" if outcome.by else "ended.at"
    line = voice.say(key, by=outcome.by, time=voice.time(outcome.at))
    if outcome.comment:
        return line, voice.say("ended.comment", comment=one_line(outcome.comment))
    return (line,)


def receipt(voice: Voice, outcome: Outcome) -> str:
    """One line that names what was decided, so that a slip is noticed at once."""
    ending = voice.say(f"ended.{outcome.ending}")
    return voice.say("answer.decided", ending=ending, phase=outcome.brief.phase, code=outcome.code)


def already_settled(voice: Voice, outcome: Outcome) -> str:
    who = outcome_lines(voice, outcome)[0]
    return voice.say("answer.late", receipt=receipt(voice, outcome), who=who)


def silence_line(voice: Voice, question: Question) -> str:
    return voice.say(f"silence.{question.silence}", time=voice.time(question.deadline))


def offer(voice: Voice, question: Question) -> Section:
    """A request in short, with its buttons, for a card that may hold several."""
    brief, code = question.brief, question.code
    key = "waiting.critical" if brief.critical else "waiting"
    return Section(
        lines=(
            voice.say(key, code=code, phase=brief.phase, task=brief.task),
            silence_line(voice, question),
        ),
        # Telegram stacks all buttons under the text, so each must name its request.
        buttons=_buttons(voice, code, f" {code} {one_line(brief.phase, 12)}"),
        request_id=code,
    )


def with_outcomes(voice: Voice, card: Card, outcomes: list[Outcome]) -> Card:
    """Put each outcome in the place of its offer."""
    settled: dict[str | None, Section] = {
        each.code: Section(lines=(receipt(voice, each), outcome_lines(voice, each)[0]))
        for each in outcomes
    }
    return replace(card, sections=tuple(settled.get(s.request_id, s) for s in card.sections))


def withheld(voice: Voice, card: Card) -> Card:
    """The card without its outside text, but with all that is needed to answer it."""
    rows = (Section(buttons=_unnamed(s.buttons)) for s in card.sections if s.buttons)
    notice = Section(lines=(voice.say("withheld"),))
    mentions = tuple(replace(each, name="") for each in card.mentions)
    return Card(card.gist, card.tone, (notice, *rows), mentions)


def _afterwards(voice: Voice, question: Question) -> tuple[str, ...]:
    if question.turns_unattended and question.brief.after_skip:
        return (voice.say("silence.unattended", time=voice.time(question.deadline)),)
    return ()


def _unnamed(buttons: tuple[Button, ...]) -> tuple[Button, ...]:
    return tuple(
        replace(button, label="".join(button.label.partition(button.action.target)[:2]))
        for button in buttons
    )


def _buttons(voice: Voice, code: str, suffix: str = "") -> tuple[Button, ...]:
    return tuple(
        Button(voice.say(f"button.{verb}") + suffix, Action(verb, code))
        for verb in (Verb.APPROVE, Verb.SKIP)
    )


def _facts(voice: Voice, brief: Brief) -> Section:
    bar = progress_bar(brief.done, brief.total)
    lines = [
        voice.say("ask.task", task=brief.task),
        voice.say("ask.progress", bar=bar, number=brief.number, total=brief.total),
        voice.say("ask.agent", agent=brief.agent or voice.say("unstated")),
    ]
    if brief.work != brief.phase:  # else the title has said it
        lines.append(voice.say("ask.work", work=brief.work))
    for name, value in (("input", brief.input), ("output", brief.output)):
        if value:
            lines.append(voice.say(f"ask.{name}", value=value))
    lines += [
        voice.say("ask.type", type=brief.type or voice.say("unstated")),
        voice.say("ask.risk", risk=_risk(voice, brief)),
        voice.say("ask.restart.yes" if brief.restarts_gateway else "ask.restart.no"),
    ]
    if brief.previous:
        lines.append(voice.say("ask.previous", phase=brief.previous[0], result=brief.previous[1]))
    return Section(lines=tuple(lines))


def _risk(voice: Voice, brief: Brief) -> str:
    if brief.risk in ("high", "medium", "low", "critical"):
        return voice.say(f"risk.{brief.risk}")
    return brief.risk or voice.say("risk.critical" if brief.critical else "unstated")
