"""What the bot says unasked: reminders, and news of a task."""

from cards.card import Card, Section, Tone, Verb
from cards.question import silence_line
from cards.request import Question, Silence
from cards.steering import run_button
from cards.wording import Voice

_REMINDERS = {
    Silence.WAIT: "remind",
    Silence.APPROVE: "remind.approved",
    Silence.SKIP: "remind.skipped",
}


def reminder(
    voice: Voice,
    question: Question,
    waited: float,
    *,
    taken: Silence = Silence.WAIT,
    turns_unattended: bool = False,
    daily: bool = False,
) -> Card:
    """How long a request has waited, and what silence has just done with it or will do."""
    brief, code, span = question.brief, question.code, voice.span(waited)
    key = "remind.stuck" if brief.stuck else _REMINDERS[taken]
    lines = [voice.say(key, phase=brief.phase, task=brief.task, code=code, span=span)]
    if taken is Silence.WAIT and not daily:
        lines.append(silence_line(voice, question))
    if turns_unattended:
        lines.append(voice.say("remind.unattended"))
    return Card(sections=(Section(lines=tuple(lines)),))


def task_found(voice: Voice, task: str, total: int, run_id: str) -> Card:
    button = run_button(voice, Verb.ASK_ALWAYS, run_id)
    body = Section(lines=(voice.say("news.found.body", total=total),), buttons=(button,))
    return Card(voice.say("news.found", task=task), sections=(body,))


def task_ended(voice: Voice, task: str, status: str, completed: int, skipped: int) -> Card:
    body = Section(lines=(voice.say("news.completed.body", completed=completed, skipped=skipped),))
    tone = Tone.GOOD if status == "completed" else Tone.ALERT
    return Card(voice.say(f"news.{status}", task=task), tone, (body,))


def phase_alert(voice: Voice, kind: str, task: str, phase: str, **details: str) -> Card:
    lines = (voice.say("ask.task", task=task), voice.say(f"news.{kind}.body", **details))
    return Card(voice.say(f"news.{kind}", phase=phase), Tone.ALERT, (Section(lines=lines),))


def file_trouble(voice: Voice, kind: str, path: str, cause: str) -> Card:
    lines = (
        voice.say("trouble.file", path=path),
        voice.say("trouble.cause", cause=cause),
        voice.say(f"trouble.{kind}.fix"),
    )
    title = voice.say(f"trouble.{kind}")
    return Card(title, Tone.ALERT, (Section(lines=lines),), gist=title)


def gateway_trouble(voice: Voice, kind: str, about: str) -> Card:
    lines = [voice.say(f"gateway.{kind}", about=about)]
    lines += [] if kind in ("declined", "failed") else [voice.say("gateway.later")]
    title = voice.say("gateway.title")
    return Card(title, Tone.ALERT, (Section(lines=tuple(lines)),), gist=title)
