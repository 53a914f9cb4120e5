"""The card of a request that is closed, and the lines that tell how."""

from dataclasses import replace

from cards.card import Card, Section, Tone
from cards.facts import facts_of
from cards.request import Ending, Outcome
from cards.text import one_line
from cards.wording import Voice

_TONES = {Ending.APPROVED: Tone.GOOD, Ending.AUTO_APPROVED: Tone.GOOD, Ending.BYPASSED: Tone.ALERT}


def outcome_card(voice: Voice, outcome: Outcome) -> Card:
    ending = _ending(voice, outcome)
    result = Section(
        lines=(*outcome_lines(voice, outcome), *outcome.result),
        footnote=voice.say("ask.code", code=outcome.code),
    )
    return Card(
        title=voice.say("ended.title", ending=ending, phase=outcome.brief.phase),
        tone=_TONES.get(outcome.ending, Tone.MUTED),
        sections=(*facts_of(voice, outcome.brief), result),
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


def with_outcomes(voice: Voice, card: Card, outcomes: list[Outcome]) -> Card:
    """Put each outcome in the place of its offer."""
    settled: dict[str | None, Section] = {
        each.code: Section(lines=(receipt(voice, each), outcome_lines(voice, each)[0]))
        for each in outcomes
    }
    return replace(card, sections=tuple(settled.get(s.request_id, s) for s in card.sections))


def _ending(voice: Voice, outcome: Outcome) -> str:
    if outcome.choice:
        return voice.say("ended.chosen", choice=one_line(outcome.choice, 80))
    retried = outcome.brief.stuck and outcome.ending is Ending.APPROVED
    return voice.say("ended.retried" if retried else f"ended.{outcome.ending}")
