"""The card of a request, from the question to its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from cards.card import Action, Button, Card, Exhibit, Form, Section, Tone, Verb
from cards.text import one_line, progress_bar, size_in_words
from cards.wording import Voice

DETAIL_UNITS = 1800  # what is left of a message beside a title, options and a result
_BODY_UNITS = 3850  # Telegram takes 4096, with the title
_FILE_LABEL = 16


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
    STOPPED = "stopped"
    SENT_BACK = "sent_back"
    AUTO_APPROVED = "auto_approved"
    AUTO_SKIPPED = "auto_skipped"
    # The rest close a request with no decision, or void the one it had.
    CHANGED = "changed"
    OUTPUT_CHANGED = "output_changed"
    NOT_DUE = "not_due"
    DROPPED = "dropped"
    TASK_OVER = "task_over"
    EXPIRED = "expired"
    BYPASSED = "bypassed"
    CAME_DUE = "came_due"
    TIMED_OUT = "timed_out"
    RETRACTED = "retracted"
    ELSEWHERE = "elsewhere"


@dataclass(frozen=True)
class Caution:
    """Something that the approver should know before deciding."""

    kind: str
    about: str = ""


@dataclass(frozen=True)
class Failure:
    """Why a phase did not complete, or could not start."""

    kind: str
    about: str = ""
    output: tuple[str, ...] = ()  # its last lines
    log: str = ""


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
    early: bool = False  # asked ahead of its turn
    failure: Failure | None = None  # of the last attempt
    stuck: bool = False  # it has failed for good, so that approving it is a retry
    exhibits: tuple[Exhibit, ...] = ()
    reshown: int = 0  # how many cards in a row were void because their exhibits changed
    redoes: str | None = None  # the key of the phase that it can be sent back to
    # An ask has no task: `task` says where it came from, and `phase` is its title.
    standalone: bool = False
    detail: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    wants_text: bool = False

    @property
    def wants_more(self) -> bool:
        """Than a yes."""
        return bool(self.options or self.wants_text)

    @property
    def can_wait(self) -> bool:
        """An ask's deadline is its caller's, and one ahead of its turn has none."""
        return not (self.standalone or self.early)

    @property
    def kind(self) -> str:
        """What its wording goes by."""
        if self.standalone:
            return ".choice" * self.wants_more
        return ".stuck" if self.stuck else ".early" if self.early else ".critical" * self.critical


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
    choice: str | None = None
    result: tuple[str, ...] = ()  # what came of it


_TONES = {Ending.APPROVED: Tone.GOOD, Ending.AUTO_APPROVED: Tone.GOOD, Ending.BYPASSED: Tone.ALERT}
_ANSWERS = {"approve": Verb.APPROVE, "skip": Verb.SKIP}
_WAYS_ON = {"retry": Verb.APPROVE, "skip": Verb.SKIP, "stop": Verb.GIVE_UP}


def fitted(exhibits: Sequence[Exhibit]) -> tuple[Exhibit, ...]:
    """Only the first text keeps its excerpt: a message has no room for more."""
    first = next((each for each in exhibits if each.excerpt), None)
    return tuple(each if each is first else replace(each, excerpt=()) for each in exhibits)


def question_card(voice: Voice, question: Question, hearing: Hearing) -> Card:
    brief, code = question.brief, question.code
    after_skip = "ask.after_skip" if brief.after_skip else "ask.after_skip.nothing"
    choice = Section(
        lines=(
            *_cautions(voice, brief),
            *([] if brief.standalone else [voice.say(after_skip, phase=brief.after_skip)]),
            silence_line(voice, question),
            *_afterwards(voice, question),
        ),
        buttons=(*_buttons(voice, question), *_extras(voice, question)),
        form=_form(voice, question),
        footnote=voice.say(_how(brief) or hearing, code=code),
    )
    facts = (*_failure(voice, brief), _facts(voice, brief))
    room = _BODY_UNITS - sum(section.size for section in (*facts, choice))
    return Card(
        title=voice.say(f"ask.title{brief.kind}", phase=brief.phase),
        tone=Tone.ALERT if brief.critical or brief.stuck else Tone.ASK,
        sections=(*facts, *_exhibits(brief, room), choice),
        gist=voice.say("ask.gist", code=code),
    )


def outcome_card(voice: Voice, outcome: Outcome) -> Card:
    ending = _ending(voice, outcome)
    result = Section(
        lines=(*outcome_lines(voice, outcome), *outcome.result),
        footnote=voice.say("ask.code", code=outcome.code),
    )
    return Card(
        title=voice.say("ended.title", ending=ending, phase=outcome.brief.phase),
        tone=_TONES.get(outcome.ending, Tone.MUTED),
        sections=(*_failure(voice, outcome.brief), _facts(voice, outcome.brief), result),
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
    ending = _ending(voice, outcome)
    return voice.say("answer.decided", ending=ending, phase=outcome.brief.phase, code=outcome.code)


def already_settled(voice: Voice, outcome: Outcome) -> str:
    who = outcome_lines(voice, outcome)[0]
    return voice.say("answer.late", receipt=receipt(voice, outcome), who=who)


def silence_line(voice: Voice, question: Question) -> str:
    brief = question.brief
    what = "expire" if brief.standalone else "early" if brief.early else question.silence
    return voice.say(f"silence.{what}", time=voice.time(question.deadline))


def cause(voice: Voice, failure: Failure) -> str:
    return voice.say(f"cause.{failure.kind}", about=failure.about)


def offer(voice: Voice, question: Question) -> Section:
    """A request in short, with its buttons, for a card that may hold several."""
    brief, code = question.brief, question.code
    return Section(
        lines=(
            voice.say(f"waiting{brief.kind}", code=code, phase=brief.phase, task=brief.task),
            *(one_line(line, 200) for line in brief.detail[:2]),
            *_cautions(voice, brief),
            silence_line(voice, question),
        ),
        # Telegram stacks all buttons under the text, so each must name its request.
        buttons=_buttons(voice, question, f" {code} {one_line(brief.phase, 12)}"),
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
    rows = (Section(buttons=_unnamed(s.buttons), form=s.form) for s in card.sections if s.buttons)
    notice = Section(lines=(voice.say("withheld"),))
    mentions = tuple(replace(each, name="") for each in card.mentions)
    bare = Card(card.gist, card.tone, (notice, *rows), mentions)
    return replace(bare, silent=card.silent, wants_reply=card.wants_reply)


def _afterwards(voice: Voice, question: Question) -> tuple[str, ...]:
    if question.turns_unattended and question.brief.after_skip and not question.brief.early:
        return (voice.say("silence.unattended", time=voice.time(question.deadline)),)
    return ()


def _unnamed(buttons: tuple[Button, ...]) -> tuple[Button, ...]:
    def unnamed(button: Button) -> str:
        action = button.action
        if action.verb is Verb.FILE:  # or it would look just like an option
            return f"📎 {action.option}"
        return (
            action.subject if action.option else "".join(button.label.partition(action.target)[:2])
        )

    return tuple(replace(button, label=unnamed(button)) for button in buttons)


def _buttons(voice: Voice, question: Question, suffix: str = "") -> tuple[Button, ...]:
    brief, code = question.brief, question.code
    options = (
        Button((one_line(option, 40) or str(number)) + suffix, Action(Verb.APPROVE, code, number))
        for number, option in enumerate(brief.options, 1)
    )
    verbs = _WAYS_ON if brief.stuck else {"skip": Verb.SKIP} if brief.wants_more else _ANSWERS
    others = (Button(voice.say(f"button.{n}") + suffix, Action(v, code)) for n, v in verbs.items())
    return (*options, *others)


def _extras(voice: Voice, question: Question) -> list[Button]:
    brief, code = question.brief, question.code
    later = [Button(voice.say("button.later"), Action(Verb.LATER, code))] * brief.can_wait
    return later + [
        Button(voice.say("button.file", name=_short(each.name)), Action(Verb.FILE, code, n))
        for n, each in enumerate(brief.exhibits, 1)
    ]


def _short(name: str) -> str:
    """Files that belong together differ at the end."""
    half = _FILE_LABEL // 2
    return name if len(name) <= _FILE_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def worded_verbs(brief: Brief) -> list[Verb]:
    if brief.wants_more:
        return [Verb.APPROVE_WITH] * brief.wants_text
    return [Verb.APPROVE_WITH, Verb.SKIP_WITH, *[Verb.SEND_BACK] * bool(brief.redoes)]


def prompt(voice: Voice, question: Question, verb: Verb) -> Card:
    """Asks for the words that go with a button."""
    brief, code = question.brief, question.code
    previous = brief.previous[0] if brief.previous else ""
    key = f"prompt.{_worded(brief, verb)}"
    way_out = [] if brief.wants_text else [voice.say("prompt.way_out")]
    asking = voice.say(key, phase=brief.phase, code=code, previous=previous)
    words = Section(lines=(asking, *way_out))
    gist = voice.say(key, phase="…", code=code, previous="…")
    return Card(sections=(words,), gist=gist, wants_reply=True)


def as_heard(voice: Voice, card: Card, hearing: Hearing) -> Card:
    """A prompt is no use where its reply would not reach us."""
    if not (card.wants_reply and hearing is Hearing.MENTIONS):
        return card
    return replace(card, sections=(*card.sections, Section(lines=(voice.say("prompt.mention"),))))


def _worded(brief: Brief, verb: Verb) -> str:
    if verb is Verb.APPROVE_WITH and (brief.wants_text or brief.stuck):
        return "answer-with" if brief.wants_text else "retry-with"
    return verb


def _form(voice: Voice, question: Question) -> Form | None:
    brief = question.brief
    buttons = tuple(
        Button(voice.say(f"button.{_worded(brief, verb)}"), Action(verb, question.code))
        for verb in worded_verbs(brief)
    )
    title = voice.say("form.title.back" if brief.redoes else "form.title")
    hint = voice.say("form.hint.answer" if brief.wants_text else "form.hint")
    return Form(title, hint, buttons, folded=not brief.wants_text) if buttons else None


def _exhibits(brief: Brief, room: int) -> list[Section]:
    """These give way first: a card that is too long goes out with none of its text."""
    pictures = tuple(each for each in brief.exhibits if each.is_picture)
    names = [f"📎 {one_line(e.name, 60)} · {size_in_words(e.size)}" for e in brief.exhibits]
    whole = [line for n, e in zip(names, brief.exhibits, strict=True) for line in (n, *e.excerpt)]
    sections = (Section(lines=tuple(lines), pictures=pictures) for lines in (whole, names))
    fitting = next((each for each in sections if each.size <= room), Section(pictures=pictures))
    return [fitting] if fitting.lines or pictures else []


def _how(brief: Brief) -> str | None:
    if brief.wants_more:
        return "ask.how.text" if brief.wants_text else "ask.how.choice"
    return "ask.how.stuck" if brief.stuck else None


def _cautions(voice: Voice, brief: Brief) -> tuple[str, ...]:
    return tuple(voice.say(f"caution.{each.kind}", about=each.about) for each in brief.cautions)


def _ending(voice: Voice, outcome: Outcome) -> str:
    if outcome.choice:
        return voice.say("ended.chosen", choice=one_line(outcome.choice, 80))
    retried = outcome.brief.stuck and outcome.ending is Ending.APPROVED
    return voice.say("ended.retried" if retried else f"ended.{outcome.ending}")


def _failure(voice: Voice, brief: Brief) -> tuple[Section, ...]:
    if (failure := brief.failure) is None:
        return ()
    lines = [voice.say("trouble.cause" if brief.stuck else "ask.last", cause=cause(voice, failure))]
    if failure.output:
        lines += [voice.say("ask.output_end"), *(f"› {line}" for line in failure.output)]
    log = voice.say("ask.log", path=failure.log) if failure.log else ""
    return (Section(lines=tuple(lines), footnote=log),)


def _ask_facts(voice: Voice, brief: Brief) -> Section:
    source = voice.say("ask.source", source=brief.task, agent=brief.agent or voice.say("unstated"))
    whole_title = [voice.say("ask.work", work=brief.work)] if brief.work != brief.phase else []
    options = (
        voice.say("ask.option", number=n, text=text) for n, text in enumerate(brief.options, 1)
    )
    return Section(lines=(source, *whole_title, *brief.detail, *options))


def _facts(voice: Voice, brief: Brief) -> Section:
    if brief.standalone:
        return _ask_facts(voice, brief)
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
