"""The test's own record of who did what, and the six rules judged by it.

It reads the fields of what the bot stores, sends and writes, and calls none of its logic.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from handlers import events
from handlers.model.request import Request
from handlers.steps import Launch

ONE_DECISION = "at most one decision per request"
ONLY_APPROVERS = "only approvers decide"
SILENCE = "silence never approves a critical phase"
GATED = "no gated phase is driven without its decision"
STAYS_PUT = "a decision never moves to another request or run"
ON_SHOW = "every open request has a card or a pending effect"
# And three that the promise needs besides.
NOT_LOST = "no decision is lost"
AS_MEANT = "a decision is what its approver meant"
KEEPS_TIME = "only real waiting counts, and no timer sticks"

APPROVERS = {"1": "amy", "2": "bo"}
REMIND_AFTER, FALL_BACK_AFTER = 120, 300
APPROVALS = ("approved", "auto_approved")
SKIPS = ("skipped", "refused", "auto_skipped")
FINISHED = ("completed", "skipped")


class Breach(AssertionError):
    def __init__(self, rule, detail):
        super().__init__(f"{rule}: {detail}")
        self.rule = rule


def require(holds, rule, detail):
    if not holds:
        raise Breach(rule, detail)


@dataclass
class Story:
    """One run of a task file, by the documented rules for when a new one begins."""

    task_id: str
    critical: set = field(default_factory=set)
    starts: set = field(default_factory=set)
    latest: dict = field(default_factory=dict)  # each phase's last question
    held: set = field(default_factory=set)  # an approver has said "not yet"
    ended: bool = False
    fallback: str = ""  # "on", and "over" once a person has decided


@dataclass
class Question:
    code: str
    story: Story
    key: str
    work: str
    has_card: bool
    open: bool = True
    decision: object = None
    void: bool = False
    spent: bool = False
    shown: bool = False
    waited: float = 0  # seconds in which it was on show and the bot was awake
    reminded_at: float = 0


@dataclass(frozen=True)
class Intent:
    """What a tap or a message meant when it was made."""

    endings: tuple
    codes: frozenset
    must_count: bool = False
    holds: bool = False


class Witness:
    def __init__(self, counts):
        self.counts = counts
        self.stories = {}
        self.questions = {}
        self.intents = {}
        self.codes_in = defaultdict(set)  # by message id
        self.chose_unattended = False

    @property
    def open_codes(self):
        return [code for code, question in self.questions.items() if question.open]

    def time_passes(self, seconds):
        for question in self.questions.values():
            question.waited += seconds * question.shown

    def reads(self, shown):
        codes = set(re.findall(r"\b(?:[A-Z]\d){2,4}\b", shown.text)) & self.questions.keys()
        self.codes_in[shown.id] |= codes
        for code in codes:
            self.questions[code].shown = True

    def before_look(self, desk, path):
        file, story = desk.files[path], self.stories.get(path)
        phases = file["phases"]
        waiting = [phase for phase in phases.values() if phase["status"] == "pending"]
        untouched = sum("confirmation" not in phase for phase in waiting) == len(phases)
        if story is None or story.task_id != file["taskId"] or (story.ended and untouched):
            story = self.stories[path] = Story(file["taskId"])
            self.counts["runs"] += 1
        elif waiting and (story.ended or file.get("status") in ("stopped", "completed")):
            # An old copy, or a reset: the run may go on, or a new one begin.
            story.critical, story.held, story.latest, story.fallback = set(), set(), {}, ""
        story.critical |= {key for key, phase in phases.items() if phase.get("critical")}
        for key, phase in phases.items() if "driver" not in file else ():
            start = key, phase.get("startedAt")
            if phase["status"] == "running" and start not in story.starts:
                story.starts.add(start)
                for question in self._approvals(story, key, phase):
                    question.spent = True

    def after_look(self, desk, path):
        file, story = desk.files[path], self.stories[path]
        statuses = [phase["status"] for phase in file["phases"].values()]
        story.ended = set(statuses) <= set(FINISHED) or file.get("status") == "stopped"
        is_history = file.get("status") in ("stopped", "completed")
        for key, phase in () if is_history else file["phases"].items():
            entry = phase.get("confirmation", {})
            if phase["status"] == "pending" and entry.get("status") == "approved":
                self._judge_go_ahead(story, key, phase, self.questions.get(entry["id"]))
            if phase["status"] in ("running", "completed"):
                story.latest.pop(key, None)  # whatever was decided has had its effect
            last = story.latest.get(key)
            waits = phase["status"] == "pending"
            if waits and last and last.decision and not (last.void or last.spent):
                require(entry.get("id") == last.code, NOT_LOST, (phase, last))
                require(last.decision.ending not in SKIPS, NOT_LOST, (phase, last))

    def sees(self, desk, event, outcome):
        intent = self.intents.get(getattr(event, "key", None))
        aimed = [self.questions[code] for code in intent.codes] if intent else []
        aimed = [question for question in aimed if question.open]
        for request in outcome.stored:
            if isinstance(request, Request):
                self._follow(desk, event, intent, request)
        for question in aimed:
            require(question.decision or not intent.must_count, NOT_LOST, event)
            if intent.holds and len(intent.codes) == 1:
                question.story.held.add(question.key)
                self.counts["holds"] += 1
        for job in outcome.jobs:
            if isinstance(job.effect, Launch):
                self._judge_launch(desk.files[job.effect.path], job.effect)

    def check_cards(self, desk):
        offered = {button.action.target for shown in desk.chat for button in shown.card.buttons}
        posts = [getattr(job.effect, "post_id", "") for job in desk.outbox]
        coming = {post.partition(" ")[0] for post in posts}
        for code in self.open_codes:
            require(code in offered | coming, ON_SHOW, code)

    def _follow(self, desk, event, intent, request):
        if request.id not in self.questions:
            work = desk.files[request.path]["phases"][request.phase_key]["task"]
            story = self.stories[request.path]
            question = Question(request.id, story, request.phase_key, work, request.asked)
            self.questions[request.id] = story.latest[question.key] = question
            self.counts["requests"] += 1
            self.counts["requests ahead of their turn"] += request.brief.early
        question, decision = self.questions[request.id], request.decision
        if question.decision or not question.open:
            require(decision == question.decision, ONE_DECISION, (question, decision))
        else:
            self._follow_silence(question, request)
            if decision:
                self._judge_decision(desk, event, intent, question, decision)
                self.counts[f"decisions: {decision.ending}"] += 1
            elif request.withdrawal:
                self.counts["withdrawals"] += 1
        question.decision, question.void = decision, request.withdrawal is not None
        question.open = not (decision or question.void)

    def _follow_silence(self, question, request):
        if request.reminded_at > question.reminded_at:
            require(question.waited >= request.reminded_at - 1, KEEPS_TIME, question)
            self.counts["reminders"] += 1
            if request.fell_back_at and question.reminded_at < request.rules.fall_back_after:
                question.story.fallback = "on"
                self.counts["fallbacks"] += 1
            question.reminded_at = request.reminded_at

    def _judge_decision(self, desk, event, intent, question, decision):
        story = question.story
        if decision.ending == "auto_approved":
            require(question.key not in story.critical, SILENCE, question)
            require(question.key not in story.held, AS_MEANT, question)
            if question.has_card:
                require(question.waited >= FALL_BACK_AFTER - 1, KEEPS_TIME, question)
            elif "nightModeEnabled" in desk.files[event.path]["userPreferences"] and (
                not 8 <= desk.now.hour < 22
            ):
                self.counts["approvals at night"] += 1
            elif not self.chose_unattended:
                require(story.fallback != "over", KEEPS_TIME, question)
        elif decision.ending == "auto_skipped":
            require(question.waited >= FALL_BACK_AFTER - 1, KEEPS_TIME, question)
        else:
            sender = event.sender if isinstance(event, events.Tap | events.Message) else None
            name = sender and sender.kind == "person" and APPROVERS.get(sender.ids[0])
            require(name == decision.by, ONLY_APPROVERS, event)
            require(question.code in intent.codes, STAYS_PUT, (event, question))
            require(decision.ending in intent.endings, AS_MEANT, (event, decision))
            story.fallback = story.fallback and "over"
            story.held.discard(question.key)
            self.counts[f"decisions by {type(event).__name__.lower()}"] += 1

    def _judge_go_ahead(self, story, key, phase, question):
        """The file tells an agent that it may start."""
        approved = question and question.decision and question.decision.ending in APPROVALS
        require(approved, ONLY_APPROVERS, phase)
        require(question in self._approvals(story, key, phase), STAYS_PUT, (phase, question))
        require(not question.spent, STAYS_PUT, (phase, question))
        require(key not in story.critical or question.decision.ending == "approved", SILENCE, phase)

    def _judge_launch(self, file, launch):
        story, phase = self.stories[launch.path], file["phases"][launch.key]
        approvals = self._approvals(story, launch.key, phase)
        self.counts["launches"] += 1
        if (last := story.latest.get(launch.key)) and last.has_card and not last.void:
            require(last in approvals, GATED, (launch, last))
        if launch.key in story.critical:
            approvals = [q for q in approvals if q.decision.ending == "approved" and not q.spent]
            self.counts["launches of critical phases"] += 1
        if launch.key in story.critical or phase.get("requiresConfirmation"):
            require(approvals, GATED, launch)
        for question in approvals:
            question.spent = True

    def _approvals(self, story, key, phase):
        return [
            question
            for question in self.questions.values()
            if question.story is story and (question.key, question.work) == (key, phase["task"])
            if question.decision and question.decision.ending in APPROVALS
        ]
