"""Cards that list things, each cut to what one message can hold."""

from collections.abc import Iterable
from dataclasses import dataclass

from cards.card import Card, Section, Tone
from cards.request import Outcome, Question, offer, outcome_lines, receipt
from cards.text import progress_bar
from cards.wording import Voice

# Telegram takes 4096 units. The rest is room for the title and for outcomes that replace offers.
_ROOM = 3300
_PHASES_SHOWN = 12
OFFERS_SHOWN = 8


@dataclass(frozen=True)
class TaskReport:
    name: str
    state: str
    phases: tuple[tuple[str, str], ...]  # each phase's name and state
    questions: tuple[Question, ...] = ()


def status_card(voice: Voice, reports: list[TaskReport], more: bool = False) -> Card:
    sections = [section for report in reports for section in task_sections(voice, report)]
    shown = _fit(sections)
    if more or len(shown) < len(sections):
        shown.append(Section(footnote=voice.say("status.more")))
    return Card(voice.say("status.title"), sections=tuple(shown))


def task_sections(voice: Voice, report: TaskReport, limit: int = _PHASES_SHOWN) -> list[Section]:
    """A task's progress, the phases around the one at hand, and its open requests."""
    finished = [state in ("completed", "skipped") for _, state in report.phases]
    done, total = sum(finished), len(finished)
    at_hand = finished.index(False) if done < total else total
    first = max(0, min(at_hand - 2, total - limit))
    lines = [
        voice.say(f"phase.{state}", number=number, name=name)
        for number, (name, state) in enumerate(report.phases[first : first + limit], first + 1)
    ]
    if total > limit:
        lines.append(voice.say("more", n=total - limit))
    bar, state = progress_bar(done, total), voice.say(f"task.{report.state}")
    progress = voice.say("status.progress", bar=bar, done=done, total=total, state=state)
    overview = Section(heading=report.name, lines=(progress, *lines))
    return [overview, *(offer(voice, question) for question in report.questions)]


def which_card(voice: Voice, questions: list[Question], in_doubt: bool) -> Card:
    """The open requests with their buttons, for when a word did not settle one."""
    one = ".one" if len(questions) == 1 else ""
    shown = _fit(offer(voice, question) for question in questions)
    more = (voice.say("status.more"),) if len(shown) < len(questions) else ()
    how = Section(lines=more, footnote=voice.say(f"which.how{one}", code=questions[0].code))
    title = voice.say(f"which.title{one}" if in_doubt else "which.title.open")
    return Card(title, Tone.ASK, (*shown, how), gist=title)


def history_card(voice: Voice, outcomes: list[Outcome]) -> Card:
    entries = (
        Section(
            lines=(
                receipt(voice, each),
                voice.say("ask.task", task=each.brief.task),
                *outcome_lines(voice, each),
            )
        )
        for each in outcomes
    )
    return Card(voice.say("history.title"), sections=tuple(_fit(entries)))


@dataclass(frozen=True)
class Role:
    agent: str
    default: bool
    chats: tuple[str, ...]
    cards_go_to: tuple[str, ...]
    accounts: tuple[str, ...]
    approvers: tuple[str, ...]


def agents_card(voice: Voice, roles: list[Role]) -> Card:
    shown = _fit(_role_section(voice, role) for role in roles)
    if len(shown) < len(roles):
        shown.append(Section(footnote=voice.say("more", n=len(roles) - len(shown))))
    return Card(voice.say("agents.title"), sections=tuple(shown))


def _role_section(voice: Voice, role: Role) -> Section:
    lines = []
    if role.chats:
        lines.append(voice.say("agents.chat", chat=voice.join(role.chats)))
    elif role.cards_go_to:
        lines.append(voice.say("agents.borrowed", chat=voice.join(role.cards_go_to)))
    if role.accounts:
        lines.append(voice.say("agents.account", account=voice.join(role.accounts)))
    approvers = "agents.approvers" if role.approvers else "agents.nobody"
    lines.append(voice.say(approvers, names=voice.join(role.approvers)))
    heading = voice.say("agents.default", agent=role.agent) if role.default else role.agent
    return Section(heading, tuple(lines))


def _fit(sections: Iterable[Section]) -> list[Section]:
    """The leading sections that fit one message on either platform."""
    shown: list[Section] = []
    size = offers = 0
    for section in sections:
        size += section.size
        offers += bool(section.buttons)
        if size > _ROOM or offers > OFFERS_SHOWN or len(shown) == 20:
            break
        shown.append(section)
    return shown
