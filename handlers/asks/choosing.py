"""Reading a typed answer to a question that wants more than yes or no."""

import re

from cards.request import Brief
from handlers.model.values import fold

_LEADS = r"(?:\s*+[,，.。:：、]\s*+|$)"  # a space will not do: "2 minutes, please" is no choice


def choice_in(brief: Brief, text: str) -> tuple[str, str] | None:
    """The answer and a comment. An option's own words go before its number."""
    text = text.strip()
    if brief.wants_text:
        return (text, "") if text else None
    if whole := [option for option in brief.options if fold(option) == fold(text)]:
        return whole[0], ""
    numbered = re.fullmatch(rf"(\d\d?){_LEADS}(\D[^?？]*)?", text, re.DOTALL)
    by_number = not any(option[0].isdigit() for option in brief.options)
    if numbered and by_number and 1 <= int(numbered[1]) <= len(brief.options):
        return brief.options[int(numbered[1]) - 1], numbered[2] or ""
    return None
