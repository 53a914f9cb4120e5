"""The rules on an in-memory ledger, with a given time and no I/O."""

import copy
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from bot.ledger.ledger import Ledger
from bot.taskfiles.writer import apply_edit
from cards.card import Card, Exhibit
from cards.render.terminal import render
from cards.request import Hearing
from cards.wording import Voice
from handlers import events
from handlers.model.checkpoint import Checkpoint
from handlers.model.place import Place
from handlers.model.post import Position
from handlers.model.roster import Binding, Roster, Session, TaskDefaults
from handlers.model.task import Task
from handlers.model.team import Approver, Team
from handlers.model.work import Exit
from handlers.requests.posts import drawing
from handlers.routing import Router
from handlers.state import Context
from handlers.steps import Abort, Launch, Log, Reclaim, Say, Show

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
HOUR = 3600
GROUP = Place("telegram", "default", "-1")
PATH = "/tasks/a/task-progress.json"
AMY, BO, EVE = (events.Sender((n,), name) for n, name in (("1", "Amy"), ("2", "Bo"), ("9", "Eve")))


def approver(name, number, **more):
    return Approver(name, (("telegram", number),), name, **more)


def team(accounts=None, agents=None, bindings=(), approvers=None, defaults=None, zone=UTC, **more):
    bindings = tuple(map(Binding.model_validate, bindings))
    return Team(
        Voice("en", zone),
        Router(Roster.model_validate(agents or {}), bindings, Session()),
        {("telegram", "default"): ("-1",)} if accounts is None else accounts,
        (approver("amy", "1"), approver("bo", "2")) if approvers is None else approvers,
        TaskDefaults.model_validate(defaults or {}),
        **more,
    )


def task(*phases, **fields):
    """Phases are named p1, p2… and are pending unless they say otherwise."""
    named = {
        f"p{n}": {"name": f"Step {n}", "status": "pending", **phase}
        for n, phase in enumerate(phases, 1)
    }
    return {"taskId": "t", "phases": named, **fields}


def driven(*phases, **fields):
    return task(*phases, driver="phasegate", **fields)


STAFF = {"list": [{"id": name, "run": ["work"]} for name in ("main", "writer", "deployer")]}
ASKS = {"requiresConfirmation": True}
CRITICAL = {"critical": True}
FREE = {"requiresConfirmation": False}


@dataclass
class Shown:
    id: str
    place: Place
    card: Card
    reply_to: str | None

    @property
    def text(self):
        return render(self.card)


class Desk:
    """Plays the part of the chats and the disk: every effect succeeds at once."""

    def __init__(self, document=None, age=0, now=NOON, **settings):
        self.team = team(**settings)
        self.ledger = Ledger()
        self.now = now
        self.clock_error = timedelta()
        self.chat = []
        self.files = {}
        self.checkpoints = {}
        self.caches = set()
        self.outputs = {}
        self.unreachable = set()
        self.preference_files = ()
        self.launches = []
        self.running = {}
        self.errands = []  # the effects that only a test can answer
        self._modified = {}
        self._ids = count(1)
        self.restart()
        if document:
            self.write(document, age=age)

    # What people and agents do

    def write(self, document, path=PATH, age=0):
        self.now += timedelta(seconds=1)
        self.files[path] = copy.deepcopy(document)
        self._modified[path] = self.now.timestamp() - age
        self.review(path)

    def set(self, key, **fields):
        """An agent edits a phase. None removes a field."""
        phase = self.phase(key) | fields
        self.file["phases"][key] = {k: v for k, v in phase.items() if v is not None}
        self.write(self.file)

    def checkpoint(self, key, age=0, **fields):
        self.now += timedelta(seconds=1)
        written = Checkpoint.model_validate({"status": "completed", **fields})
        self.checkpoints[key] = written, self.now.timestamp() - age
        for path in self.files:
            self.review(path)

    def end(self, key="p1", kind="done", about="", output="", **checkpoint):
        """The bot's own attempt ends."""
        self.now += timedelta(seconds=1)
        written = json.dumps({"status": "completed", **checkpoint}) if checkpoint else None
        if written:
            self.checkpoints[key] = Checkpoint.model_validate_json(written), self.now.timestamp()
        exit = Exit(kind, about, output, written, left_cache=key in self.caches)
        self.handle(events.AttemptEnded(self.running.pop(key), exit))

    def fail(self, key="p1", **more):
        self.end(key, "exit", "1", **more)

    def output(self, key, text):
        """A phase's output file is saved."""
        self.outputs[key] = (Exhibit("out.md", f"/tasks/{key}.md", text, 9, excerpt=(text,)),)
        for path in self.files:
            self.review(path)

    def tap(self, shown, label="Approve", who=AMY, card=None, place=None, **more):
        card = card or shown.card
        worded = (b for section in card.sections if section.form for b in section.form.buttons)
        action = next(b.action for b in (*card.buttons, *worded) if b.label.startswith(label))
        [toast] = self.handle(events.Tap(place or shown.place, shown.id, who, action, **more))
        return toast

    def message(self, text, who=AMY, place=GROUP, reply_to=None, **more):
        number = next(self._ids)
        key, position = f"m{number}", self._position(number)
        more = {"private": place.is_person, "reply_to": reply_to and reply_to.id, **more}
        return events.Message(key, f"shared {key}", place, str(number), position, who, text, **more)

    def say(self, *words, **how):
        """Returns what the bot says back, or an empty string."""
        return self.hear(self.message(*words, **how))

    def hear(self, message):
        before = len(self.chat)
        self.handle(message)
        return "".join(s.text for s in self.chat[before:] if s.reply_to == message.message_id)

    def wait(self, seconds):
        """Time passes with the bot awake."""
        while seconds > 0:
            self.now += timedelta(seconds=min(seconds, 50))
            seconds -= 50
            self.handle(events.Tick())

    def set_clock(self, by):
        """The machine's clock is changed. No time passes, and the platform's clock stays right."""
        self.now += timedelta(seconds=by)
        self.clock_error += timedelta(seconds=by)

    def restart(self, down=0):
        self.now += timedelta(seconds=down)
        self.handle(events.Started())
        for channel, account in self.team.accounts:
            self.handle(events.Listening(f"{channel}:{account}"))
        for path in self.files:
            self.review(path)

    # What they see

    @property
    def file(self):
        return self.files[PATH]

    def phase(self, key="p1"):
        return self.file["phases"][key]

    def status(self, key="p1"):
        return self.phase(key).get("confirmation", {}).get("status")

    def code(self, key="p1"):
        return self.phase(key)["confirmation"]["id"]

    @property
    def cards(self):
        return [s for s in self.chat if s.card.buttons and "pprove?" in s.card.title]

    @property
    def statuses(self):
        return " ".join(phase["status"] for phase in self.file["phases"].values())

    @property
    def started(self):
        return [launch.key for launch in self.launches]

    @property
    def aborted(self):
        asked = {each.attempt_id for each in self.errands if isinstance(each, Abort)}
        return [launch.key for launch in self.launches if launch.id in asked]

    def offering(self, label):
        return [s for s in self.chat if any(b.label.startswith(label) for b in s.card.buttons)]

    def said(self, words):
        return [shown for shown in self.chat if words in shown.text]

    # The bot's side

    def handle(self, event):
        outcome = self.ledger.apply(self.team, event, self.now)
        for job in outcome.jobs:
            self._perform(job.effect)
            self.ledger.finish(job)
        for path in outcome.reviews:
            self.review(path)
        return outcome.results

    def review(self, path):
        for _ in range(4):
            parsed = Task.model_validate(copy.deepcopy(self.files[path]))
            files = {key: self._files(parsed, key) for key in parsed.phases}
            times = self._modified[path], self.now.timestamp()
            seen = events.TaskSeen(path, parsed, *times, files, self.preference_files)
            edits = self.handle(seen)
            if not edits:
                return
            for edit in edits:
                apply_edit(self.files[path], edit)
            self._modified[path] = self.now.timestamp()
        raise AssertionError(f"the edits never settle: {edits}")

    def _position(self, number):
        return Position(self.now - self.clock_error, number)

    def _files(self, parsed, key):
        checkpoint, modified = self.checkpoints.get(key, (None, 0))
        path = f"/tasks/{parsed.checkpoints_dir}/{key}.json"
        shown = self.outputs.get(key, ()) if self.outputs and key in parsed.phases_on_show() else ()
        cached = key in self.caches
        return events.PhaseFiles(path, key, cached, False, checkpoint, modified, exhibits=shown)

    def _perform(self, effect):
        if isinstance(effect, Show | Say) and effect.place in self.unreachable:
            self.handle(events.Unreached(effect.place, effect if isinstance(effect, Say) else None))
        elif isinstance(effect, Say):
            self._put(effect.place, effect.card, effect.replaces, effect.reply_to)
        elif isinstance(effect, Reclaim):
            self.caches.remove(effect.cache_path)
        elif isinstance(effect, Launch):
            self.launches.append(effect)
            self.running[effect.key] = effect
        elif isinstance(effect, Show):
            context = Context(self.ledger, self.team, self.now)
            if drawn := drawing(context, effect.post_id, Hearing.ALL):
                post = drawn.post
                shown = self._put(post.place, drawn.card, post.message_id, post.reply_to)
                position = self._position(int(shown.id))
                self.handle(events.Delivered(post.id, drawn.drawn, shown.id, position, post.place))
        elif not isinstance(effect, Log):
            self.errands.append(effect)

    def _put(self, place, card, message_id, reply_to):
        shown = next((shown for shown in self.chat if shown.id == message_id), None)
        if shown is None:
            shown = Shown(message_id or str(next(self._ids)), place, card, reply_to)
            self.chat.append(shown)
        shown.card = card
        return shown
