"""The state of things, from the task files and the ledger. Works with the bot stopped, too."""

from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from bot.home import Home
from bot.ledger.ledger import Ledger
from bot.settings.load import Settings
from bot.taskfiles.documents import Unreadable
from bot.taskfiles.reader import NotATask, read_task
from cards.card import Card
from cards.lists import TaskReport, task_sections
from cards.question import offer
from cards.render.terminal import render
from cards.request import Question
from cards.text import one_line
from cards.wording import Voice
from handlers.gateway import APPROVALS, GATEWAY
from handlers.model.post import Link
from handlers.model.request import Request
from handlers.model.run import trouble_mark
from handlers.model.task import Task
from handlers.tasks.mirror import timestamp
from handlers.tasks.reports import report_of_file


@dataclass(frozen=True)
class Overview:
    voice: Voice
    running: bool
    links: list[Link]
    tasks: list[tuple[str, Task, TaskReport]]
    problems: dict[str, str]
    asks: list[Question]

    def as_json(self) -> dict[str, Any]:
        return {
            "running": self.running,
            "accounts": [
                {"account": link.bot, "listening": self._listening(link), "problem": link.problem}
                for link in self.links
            ],
            "tasks": [_task_json(*entry) for entry in self.tasks],
            "asks": [
                {"id": each.code, "title": each.brief.work, "expiresAt": timestamp(each.deadline)}
                for each in self.asks
            ],
            "problems": [{"path": path, "cause": cause} for path, cause in self.problems.items()],
        }

    def as_text(self) -> str:
        lines = ["The bot is running." if self.running else "The bot is not running."]
        for link in self.links if self.running else ():
            state = "listening" if self._listening(link) else link.problem or "connecting"
            lines.append(one_line(f"{link.bot}: {state}", 1000))
        for path, _, report in self.tasks:
            sections = task_sections(self.voice, report, limit=len(report.phases))
            plain = (replace(section, buttons=()) for section in sections)
            lines += ["", one_line(path, 500), render(Card(sections=tuple(plain)))]
        for question in self.asks:
            plain_offer = replace(offer(self.voice, question), buttons=())
            lines += ["", render(Card(sections=(plain_offer,)))]
        for path, cause in self.problems.items():
            lines += ["", one_line(f"{path}: {cause}", 1000)]
        return "\n".join(
            lines if self.tasks or self.problems or self.asks else [*lines, "No tasks found."]
        )

    def _listening(self, link: Link) -> bool:
        return self.running and link.deaf_since is None


def overview(settings: Settings) -> Overview:
    with closing(Home(settings.home).read_ledger()) as ledger:
        return _overview(settings, ledger)


def _overview(settings: Settings, ledger: Ledger) -> Overview:
    folders, now = settings.folders(), datetime.now(UTC)
    tasks, problems = [], {}
    for path in sorted({*folders.search(), *ledger.task_paths()}):
        try:
            task = read_task(path, folders).seen.task
        except Unreadable as error:
            problems[path] = str(error)
        except NotATask:
            continue
        else:
            run = ledger.run_at(path)
            same = run is not None and run.task_id == task.task_id
            requests = ledger.requests_of(run.id) if run and same else []
            tasks.append((path, task, report_of_file(task, run if same else None, requests, now)))
            if stuck := _why_stuck(ledger, path, requests):
                problems[path] = stuck
    bots = {account.bot for account in settings.accounts}
    if settings.gateway:
        bots |= {GATEWAY, APPROVALS} if settings.gateway.exec_approvals else {GATEWAY}
    links = [link for link in ledger.links().values() if link.bot in bots or not bots]
    asks = [request.question(now) for request in ledger.open_asks()]
    running = Home(settings.home).is_occupied()
    return Overview(settings.team.voice, running, links, tasks, problems, asks)


def _why_stuck(ledger: Ledger, path: str, requests: list[Request]) -> str | None:
    if cause := ledger.recall(trouble_mark("unwritable", path)):
        return f"the file cannot be written ({cause}); its decisions wait in the ledger"
    due = (request for request in requests if request.is_open and not request.brief.early)
    if stopped := [request.id for request in due if request.counting_since is None]:
        return (
            f"no approver has a working card for {', '.join(stopped)}, so no reminder or "
            "fallback is coming; the bot's log says why"
        )
    return None


def _task_json(path: str, task: Task, report: TaskReport) -> dict[str, Any]:
    return {
        "path": path,
        "taskId": task.task_id,
        "taskName": report.name,
        "status": task.ending or "in_progress",
        "phases": [
            {"key": key, "name": name, "status": task.phases[key].status, "state": state}
            for key, (name, state) in zip(task.phases, report.phases, strict=True)
        ],
        "requests": [
            {
                "id": question.code,
                "phase": question.brief.phase,
                "critical": question.brief.critical,
                "silence": question.silence,
                "deadline": timestamp(question.deadline),
            }
            for question in report.questions
        ],
    }
