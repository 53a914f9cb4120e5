"""Cards about a run as a whole: steering it, starting it from a plan, pushing what it made."""

from datetime import datetime

from cards.card import Action, Button, Card, Section, Tone, Verb
from cards.lists import TaskReport, fit_tasks, progress_line
from cards.text import one_line
from cards.wording import Voice


def run_button(voice: Voice, verb: Verb, run_id: str, suffix: str = "") -> Button:
    return Button(voice.say(f"button.{verb}") + suffix, Action(verb, run_id))


def steered_line(voice: Voice, verb: Verb, task: str, by: str) -> str:
    return voice.say(f"steer.{verb}", task=task, by=by)


def steered(voice: Voice, verb: Verb, task: str, by: str) -> Card:
    body = Section(lines=(steered_line(voice, verb, task, by),))
    return Card(voice.say("steer.title", task=task), sections=(body,))


def which_task(voice: Voice, verbs: tuple[Verb, ...], runs: dict[str, TaskReport]) -> Card:
    """Runs of one plan share a name, and Telegram stacks all buttons, so each gets a number."""
    sections = []
    for number, (run_id, report) in enumerate(runs.items(), 1):
        suffix = f" #{number}" if len(runs) > 1 else ""
        buttons = tuple(run_button(voice, verb, run_id, suffix) for verb in verbs)
        lines = (progress_line(voice, report), one_line(report.task_id, 80))
        sections.append(Section(f"{suffix} {report.name}".strip(), lines, buttons))
    return Card(voice.say("steer.which"), Tone.ASK, fit_tasks(voice, sections))


def plan_trouble(voice: Voice, plan: str, kind: str, about: str) -> Card:
    body = Section(lines=(voice.say(f"plan.{kind}", about=about),))
    title = voice.say("plan.failed", plan=one_line(plan, 80)) if plan else voice.say("plan.usage")
    return Card(title, Tone.ALERT if plan else Tone.INFO, (body,))


def plan_blocked(voice: Voice, plan: str, run_id: str, old: TaskReport, began: datetime) -> Card:
    line = voice.say(
        "plan.blocked", time=voice.time(began), task=old.name, done=old.done, total=len(old.phases)
    )
    body = Section(lines=(line,), buttons=(run_button(voice, Verb.REPLACE, run_id),))
    return Card(voice.say("plan.failed", plan=one_line(plan, 80)), Tone.ALERT, (body,))


def push_failed(voice: Voice, task: str, run_id: str, reason: tuple[str, ...]) -> Card:
    lines = (voice.say("sync.failed.body"), *(f"› {line}" for line in reason))
    body = Section(lines=lines, buttons=(run_button(voice, Verb.SYNC, run_id),))
    return Card(voice.say("sync.failed", task=task), Tone.ALERT, (body,))
