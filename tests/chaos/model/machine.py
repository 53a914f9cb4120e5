"""All that people, agents, clocks and crashes can do to two tasks, in any order."""

import copy
from collections import defaultdict
from datetime import timedelta
from itertools import count

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from handlers import events
from handlers.model.work import Exit
from tests.chaos.model.slow_desk import SlowDesk
from tests.chaos.model.witness import (
    FALL_BACK_AFTER,
    FINISHED,
    KEEPS_TIME,
    REMIND_AFTER,
    Intent,
    Witness,
    require,
)
from tests.desk import AMY, ASKS, BO, CRITICAL, EVE, FREE, GROUP, HOUR, NOON, STAFF

PATHS = {f"/tasks/{name}/task-progress.json": name for name in "ab"}
BOT = events.Sender(AMY.ids, "Amy", "bot")
WORDS = {
    "确认": ("approved",),
    "approve": ("approved",),
    "/approve": ("approved",),
    "跳过": ("skipped",),
    "拒绝": ("refused",),
    "/back shorter": ("sent_back",),
    "/later": (),
    "先别执行": (),
    "确认？": ("sent_back",),  # as feedback, if the bot has asked for some
    "今天就不发了": ("sent_back", "skipped"),  # or as a reason
}
BUTTONS = {
    "approve": ("approved",),
    "approve-with": ("approved",),
    "skip": ("skipped",),
    "skip-with": ("skipped",),
    "send-back": ("sent_back",),
    "give-up": ("stopped",),
}
PREFERENCES = [
    {},
    {"nightModeEnabled": True},
    {"fallbackStrategies": {"critical": "skip_or_fallback"}},
]

paths = st.sampled_from(list(PATHS))
people = st.sampled_from([AMY, EVE, BO, AMY, BOT, BO])
picks = st.integers(0, 11)
outlines = st.fixed_dictionaries(
    {
        "gates": st.lists(st.sampled_from([ASKS, CRITICAL, FREE]), min_size=2, max_size=4),
        "driven": st.booleans(),
        "mode": st.sampled_from(["confirmation", "parallel"]),
        "preferences": st.sampled_from(PREFERENCES),
    }
)


def recent(things, pick):
    """Counted from the newest, so that a small pick is a likely one."""
    return list(things)[-1 - pick % len(things)]


def document(name, gates, driven, mode, preferences):
    phases = {
        f"{name}{n}": {"task": f"work {name}{n}", "status": "pending", "maxRetries": 1, **gate}
        for n, gate in enumerate(gates, 1)
    }
    patience = {
        "confirmationTimeout": REMIND_AFTER * 1000,
        "fallbackTimeout": FALL_BACK_AFTER * 1000,
    }
    return {
        "taskId": name,
        "executionMode": mode,
        "userPreferences": patience | preferences,
        "phases": phases,
    } | ({"driver": "phasegate"} if driven else {})


class Machine(RuleBasedStateMachine):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts
        self.witness = Witness(counts)
        self.numbers = count(1)
        self.sent = []  # any of these may be delivered late, or again
        self.copies = defaultdict(list)
        self.attempts_ended = set()
        self.halted = False

    @initialize(
        a=outlines,
        b=outlines,
        hours=st.sampled_from([0, 9.45, 9.95, 19.9]),
        head_start=st.integers(0, 6),
    )
    def begin(self, a, b, hours, head_start):
        self.desk = SlowDesk(self.witness, now=NOON + timedelta(hours=hours), agents=STAFF)
        self.heard_at = self.desk.now
        for (path, name), outline in zip(PATHS.items(), (a, b), strict=True):
            self.save(path, document(name, **outline))
        for pick in range(head_start):
            self.desk.catch_up()
            self.get_on_with_the_work(pick, "completed")
        self.counts["walks"] += 1

    @invariant()
    def the_bot_works_and_the_rules_hold(self):
        """The witness judges the other rules as each event is handled."""
        self.witness.check_cards(self.desk)
        self.desk.work()
        self.witness.check_cards(self.desk)
        for path, file in self.desk.files.items():
            self.keep_copy(path, file)
        self.counts["steps"] += 1

    # People

    @precondition(lambda self: self.desk.buttons)
    @rule(pick=st.integers(0, 60), who=people, words=st.sampled_from(["", "why"]))
    def tap_any_button_ever_shown(self, pick, who, words):
        self.tap(*recent(self.desk.buttons, pick), who, words)

    @precondition(lambda self: self.live_buttons("approve"))
    @rule(pick=picks, verb=st.sampled_from(["approve", "approve", *BUTTONS]), who=people)
    def tap_an_open_card(self, pick, verb, who):
        buttons = self.live_buttons(verb) or self.live_buttons("approve")
        self.tap(*recent(buttons, pick), who, "why" * (pick % 3 > 0))

    @precondition(lambda self: self.live_buttons("send-back"))
    @rule(pick=picks)
    def send_work_back(self, pick):
        self.tap(*recent(self.live_buttons("send-back"), pick), BO, "shorter")

    @precondition(lambda self: self.live_buttons("approve"))
    @rule(words=st.sampled_from(list(WORDS)), pick=picks, who=people, late=st.booleans())
    def reply_to_an_open_card(self, words, pick, who, late):
        message_id, _ = recent(self.live_buttons("approve"), pick)
        newest_first = [shown.id for shown in reversed(self.desk.chat)]
        self.type_words(words, "reply", newest_first.index(message_id), who, late)

    @precondition(lambda self: self.desk.chat)
    @rule(
        words=st.sampled_from(list(WORDS)),
        aim=st.sampled_from(["bare", "reply", "code"]),
        pick=picks,
        who=people,
        late=st.booleans(),
    )
    def type_words(self, words, aim, pick, who, late):
        shown = [code for code, question in self.witness.questions.items() if question.shown]
        endings, reply_to = WORDS[words], None
        if aim == "reply":
            reply_to = recent(self.desk.chat, pick)
            codes = self.witness.codes_in[reply_to.id]
        elif aim == "code" and shown:
            codes = {code := recent(shown, pick)}
            words = f"{words} {code}"
        else:
            codes = set(shown) & set(self.witness.open_codes)
            codes = codes if len(codes) == 1 else ()
        message = self.desk.message(words, who, reply_to=reply_to)
        holds = (words, aim) == ("先别执行", "reply") and who in (AMY, BO)
        self.send(message, Intent(endings, frozenset(codes), holds=holds), late)

    @precondition(lambda self: self.sent)
    @rule(pick=picks)
    def deliver_late_or_again(self, pick):
        self.counts["late or repeated deliveries"] += 1
        self.desk.handle(recent(self.sent, pick))

    @rule(
        path=paths, command=st.sampled_from(["/mode unattended", "/mode ask", "/stop", "/resume"])
    )
    def steer(self, path, command):
        self.witness.chose_unattended |= "unattended" in command
        self.halted |= command == "/stop"
        self.desk.say(f"{command} {self.desk.files[path]['taskId']}")

    # Agents, and other writers

    @rule(pick=picks, ending=st.sampled_from(["completed", "completed", "checkpoint", "failed"]))
    def get_on_with_the_work(self, pick, ending):
        """One honest step of a task: an attempt ends, a cleared phase starts, or Amy approves."""
        if attempts := [each for each in self.desk.launches if each.id not in self.attempts_ended]:
            launch = recent(attempts, pick)
            self.attempts_ended.add(launch.id)
            exit = Exit("exit", "1") if ending == "failed" else Exit("done")
            self.desk.handle(events.AttemptEnded(launch, exit))
        elif steps := list(self.agents_steps()):
            path, key, status = recent(steps, pick)
            if status == "running" and ending == "checkpoint":
                self.desk.checkpoint(key)
                self.witness.time_passes(1)
            else:
                self.set_status(path, key, ending if status == "running" else "running")
        elif buttons := self.live_buttons("approve"):
            self.tap(*recent(buttons, pick), AMY)

    @rule(path=paths, pick=picks, status=st.sampled_from(["running", "pending", *FINISHED]))
    def set_any_status(self, path, pick, status):
        self.set_status(path, self.key(path, pick), status)

    @rule(path=paths, pick=picks, flag=st.sampled_from(["critical", "requiresConfirmation"]))
    def flip_a_flag(self, path, pick, flag):
        key = self.key(path, pick)
        self.edit(path, key, **{flag: not self.desk.files[path]["phases"][key].get(flag)})

    @rule(path=paths, pick=picks)
    def change_the_work(self, path, pick):
        self.edit(path, self.key(path, pick), task=f"work {next(self.numbers)}")

    @rule(path=paths, pick=picks, code=picks)
    def forge_an_approval(self, path, pick, code):
        self.counts["forged approvals"] += 1
        code = recent([*self.witness.questions, "A2B3"], code)
        entry = {"id": code, "status": "approved", "decidedBy": "amy", "via": "telegram"}
        self.edit(path, self.key(path, pick), confirmation=entry)

    @rule(path=paths, pick=picks)
    def write_back_an_old_copy(self, path, pick):
        self.counts["stale copies"] += 1
        self.save(path, recent(self.copies[path], pick))

    @rule(path=paths, afresh=st.booleans(), renamed=st.booleans())
    def reset(self, path, afresh, renamed):
        file = copy.deepcopy(self.copies[path][0] if afresh else self.desk.files[path])
        for phase in file["phases"].values():
            phase["status"] = "pending"
        file["taskId"] = PATHS[path] + str(next(self.numbers)) if renamed else file["taskId"]
        self.save(path, file)

    # Time, and the machine

    @rule(seconds=st.sampled_from([FALL_BACK_AFTER + 70, REMIND_AFTER, 40, 4]))
    def wait(self, seconds):
        for left in range(seconds, 0, -50):
            self.witness.time_passes(min(left, 50))
            self.desk.wait(min(left, 50))
            self.desk.work()
        self.heard_at = self.desk.now

    @rule(by=st.sampled_from([-9 * HOUR, 9 * HOUR, -200, 200, -72 * HOUR, 72 * HOUR]))
    def set_the_clock(self, by):
        self.counts["clock jumps"] += 1
        self.heard_at = self.desk.now
        self.desk.set_clock(by)
        self.desk.handle(events.Tick())

    @rule(seconds=st.sampled_from([10 * HOUR, 200, 72 * HOUR]))
    def sleep(self, seconds):
        self.counts["sleeps"] += 1
        self.desk.now += timedelta(seconds=seconds)
        self.desk.handle(events.Tick())

    @rule(down=st.sampled_from([0, 600, 13 * HOUR]), set_back=st.booleans(), mid_send=st.booleans())
    def restart(self, down, set_back, mid_send):
        self.counts["restarts"] += 1
        self.counts["restarts with effects pending"] += bool(self.desk.outbox)
        self.desk.set_clock(-9 * HOUR * set_back)
        self.desk.crash(down, mid_send)

    @rule(seconds=st.sampled_from([0, FALL_BACK_AFTER]))
    def lose_the_connection(self, seconds):
        self.counts["lost connections"] += 1
        self.desk.handle(events.Deaf(GROUP.bot, self.heard_at, "no network"))
        self.desk.wait(seconds)
        self.desk.handle(events.Listening(GROUP.bot))

    @rule()
    def fall_behind_or_catch_up(self):
        self.desk.lagging = not self.desk.lagging

    @precondition(lambda self: self.desk.outbox or self.desk.unread)
    @rule(pick=picks, look=st.booleans())
    def do_one_thing_that_is_owed(self, pick, look):
        if self.desk.unread and (look or not self.desk.outbox):
            self.desk.look(recent(self.desk.unread, pick))
        else:
            self.desk.do(recent(self.desk.outbox, pick))

    @precondition(lambda self: not self.halted)
    @rule()
    def see_that_nothing_hangs(self):
        """Left in peace, a driven task is at work, asks someone, or is done."""
        self.desk.lagging = False
        self.desk.catch_up()
        self.wait(10)
        busy = {each.path for each in self.desk.launches if each.id not in self.attempts_ended}
        asking = [self.witness.questions[code].story for code in self.witness.open_codes]
        for path, story in self.witness.stories.items():
            if "driver" in (file := self.desk.files[path]) and file.get("status") != "completed":
                require(path in busy or any(story is each for each in asking), KEEPS_TIME, file)

    # What the rules above share

    def tap(self, message_id, action, who, words=""):
        tap = events.Tap(GROUP, message_id, who, action, words, key=f"tap {next(self.numbers)}")
        self.halted |= action.verb == "give-up"
        plain = action.verb in ("approve", "skip") and who in (AMY, BO)
        codes = {action.target} & self.witness.questions.keys()  # or the button is about a run
        self.counts["taps on closed requests"] += bool(codes - set(self.witness.open_codes))
        self.send(tap, Intent(BUTTONS.get(action.verb, ()), frozenset(codes), plain))

    def send(self, event, intent, late=False):
        self.counts["tries by strangers and bots"] += event.sender in (EVE, BOT)
        self.witness.intents[event.key] = intent
        self.sent.append(event)
        if not late:
            self.desk.handle(event)

    def live_buttons(self, verb):
        codes = self.witness.open_codes
        return [(m, a) for m, a in self.desk.buttons if a.verb == verb and a.target in codes]

    def agents_steps(self):
        for path, file in self.desk.files.items():
            in_turn = True
            for key, phase in file["phases"].items() if "driver" not in file else ():
                status, said = phase["status"], phase.get("confirmation", {}).get("status")
                gated = phase.get("critical") or phase.get("requiresConfirmation")
                cleared = said == "approved" or not (said or gated)
                if status == "running" or (status == "pending" and in_turn and cleared):
                    yield path, key, status
                in_turn = file.get("executionMode") == "parallel" or (
                    in_turn and status in FINISHED
                )

    def key(self, path, pick):
        """Most often one that is still to be done."""
        phases = self.desk.files[path]["phases"]
        to_do = [key for key in phases if phases[key]["status"] not in FINISHED]
        return recent([*phases, *reversed(to_do)], pick)

    def set_status(self, path, key, status):
        stamp = {"startedAt": self.desk.now.isoformat()} if status == "running" else {}
        self.edit(path, key, status=status, **stamp)

    def edit(self, path, key, **fields):
        file = copy.deepcopy(self.desk.files[path])
        file["phases"][key] |= fields
        self.save(path, file)

    def save(self, path, file):
        self.keep_copy(path, file)
        self.witness.time_passes(1)
        self.desk.write(file, path)

    def keep_copy(self, path, file):
        if self.copies[path][-1:] != [file]:
            self.copies[path].append(copy.deepcopy(file))
