"""The card of an open request, in full and in short."""

from cards.card import Action, Button, Card, Section, Tone, Verb
from cards.facts import facts_of
from cards.prompt import form
from cards.request import Brief, Hearing, Question
from cards.text import one_line, size_in_words
from cards.wording import Voice

_BODY_UNITS = 3850  # Telegram takes 4096, with the title
_FILE_LABEL = 16
_ANSWERS = {"approve": Verb.APPROVE, "skip": Verb.SKIP}
_WAYS_ON = {"retry": Verb.APPROVE, "skip": Verb.SKIP, "stop": Verb.GIVE_UP}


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
        form=form(voice, question),
        footnote=voice.say(_how(brief) or hearing, code=code),
    )
    facts = facts_of(voice, brief)
    room = _BODY_UNITS - sum(section.size for section in (*facts, choice))
    return Card(
        title=voice.say(f"ask.title{brief.kind}", phase=brief.phase),
        tone=Tone.ALERT if brief.critical or brief.stuck else Tone.ASK,
        sections=(*facts, *_exhibits(brief, room), choice),
        gist=voice.say("ask.gist", code=code),
    )


def silence_line(voice: Voice, question: Question) -> str:
    brief = question.brief
    what = "expire" if brief.standalone else "early" if brief.early else question.silence
    return voice.say(f"silence.{what}", time=voice.time(question.deadline))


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


def _afterwards(voice: Voice, question: Question) -> tuple[str, ...]:
    if question.turns_unattended and question.brief.after_skip and not question.brief.early:
        return (voice.say("silence.unattended", time=voice.time(question.deadline)),)
    return ()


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


def _exhibits(brief: Brief, room: int) -> list[Section]:
    """These give way first: a card that is too long goes out with none of its text."""
    pictures = tuple(each for each in brief.exhibits if each.is_picture)
    names = [f"📎 {one_line(e.name, 60)} · {size_in_words(e.size)}" for e in brief.exhibits]
    whole = [*(name, *each.excerpt) for name, each in zip(names, brief.exhibits, strict=True)]
    sections = (Section(lines=tuple(lines), pictures=pictures) for lines in (whole, names))
    fitting = next((each for each in sections if each.size <= room), Section(pictures=pictures))
    return [fitting] if fitting.lines or pictures else []


def _how(brief: Brief) -> str | None:
    if brief.wants_more:
        return "ask.how.text" if brief.wants_text else "ask.how.choice"
    return "ask.how.stuck" if brief.stuck else None


def _cautions(voice: Voice, brief: Brief) -> tuple[str, ...]:
    return tuple(voice.say(f"caution.{each.kind}", about=each.about) for each in brief.cautions)
