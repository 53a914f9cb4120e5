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
    def unnamed(button: Button) -> str:
        action = button.action
        if action.verb is Verb.FILE:  # or it would look just like an option
            return f"📎 {action.option}"
        return (
            action.subject if action.option else "".join(button.label.partition(action.target)[:2])
        )

    return tuple(replace(button, label=unnamed(button)) for button in buttons)
