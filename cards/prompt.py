"""Asking for the words that go with a decision: in a text box, or as a reply."""

from dataclasses import replace

from cards.card import Action, Button, Card, Form, Section, Verb
from cards.request import Brief, Hearing, Question
from cards.wording import Voice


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


def form(voice: Voice, question: Question) -> Form | None:
    brief = question.brief
    buttons = tuple(
        Button(voice.say(f"button.{_worded(brief, verb)}"), Action(verb, question.code))
        for verb in worded_verbs(brief)
    )
    title = voice.say("form.title.back" if brief.redoes else "form.title")
    hint = voice.say("form.hint.answer" if brief.wants_text else "form.hint")
    return Form(title, hint, buttons, folded=not brief.wants_text) if buttons else None
