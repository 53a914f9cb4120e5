"""What is sent when a platform refuses a card's text."""

from dataclasses import replace

from cards.card import Button, Card, Section, Verb
from cards.wording import Voice


def withheld(voice: Voice, card: Card) -> Card:
    """The card without its outside text, but with all that is needed to answer it."""
    rows = (Section(buttons=_unnamed(s.buttons), form=s.form) for s in card.sections if s.buttons)
    notice = Section(lines=(voice.say("withheld"),))
    mentions = tuple(replace(each, name="") for each in card.mentions)
    bare = Card(card.gist, card.tone, (notice, *rows), mentions)
    return replace(bare, silent=card.silent, wants_reply=card.wants_reply)


def _unnamed(buttons: tuple[Button, ...]) -> tuple[Button, ...]:
    return tuple(replace(button, label=_own_words(button)) for button in buttons)


def _own_words(button: Button) -> str:
    """Of its label. What follows a request's code there is the phase's name."""
    action = button.action
    if action.verb is Verb.FILE:  # or it would look just like an option
        return f"📎 {action.option}"
    if action.option:
        return action.subject
    verb, code, _ = button.label.partition(action.target)
    return verb + code
