"""The summary at the end of a night."""

from dataclasses import dataclass

from cards.card import Card, Section, Tone
from cards.lists import TaskReport, fit_tasks, progress_line
from cards.question import offer
from cards.text import one_line
from cards.wording import Voice

_NAMES_SHOWN = 8


@dataclass(frozen=True)
class NightReport:
    task: TaskReport
    names: dict[str, list[str]]  # of the phases that were done, approved alone and skipped alone


def morning_card(voice: Voice, reports: list[NightReport]) -> Card:
    """Tasks that wait come first: if the card is cut short, it is in what needs nobody."""
    sections = []
    for report in sorted(reports, key=lambda report: not report.task.questions):
        lines = (
            voice.say(f"night.{what}", names=_some(voice, names))
            for what, names in report.names.items()
            if names
        )
        sections.append(Section(report.task.name, (progress_line(voice, report.task), *lines)))
        sections += [offer(voice, question) for question in report.task.questions]
    title = voice.say("night.title")
    return Card(title, Tone.INFO, fit_tasks(voice, sections), gist=title)


def _some(voice: Voice, names: list[str]) -> str:
    more = [voice.say("more", n=len(names) - _NAMES_SHOWN)] if len(names) > _NAMES_SHOWN else []
    return voice.join([*(one_line(name, 40) for name in names[:_NAMES_SHOWN]), *more])
