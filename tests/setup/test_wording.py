from string import Formatter

from cards.wording import PHRASES
from cards.wording.setup import SETUP_PHRASES


def test_both_languages_have_the_same_phrases_and_blanks():
    zh, en = (
        {key: {part[1] for part in Formatter().parse(text)} - {None} for key, text in each.items()}
        for each in SETUP_PHRASES.values()
    )
    assert zh == en


def test_no_phrase_hides_one_of_the_bots():
    assert SETUP_PHRASES["en"].keys().isdisjoint(PHRASES["en"])
