"""Whatever we parse ourselves gives a result or a named refusal, and never another exception."""

import copy
import json
import math
import re
from collections import Counter
from datetime import time

import pyjson5
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from bot.errors import UserError
from bot.settings.json5_outline import outline, repeated_keys
from bot.settings.load import load_settings
from bot.setup.json5_edit import DoesNotFit, with_added
from bot.taskfiles.documents import Unreadable, validated
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import NotATask, read_task
from bot.taskfiles.writer import write_edits
from cards.request import Ending
from handlers.chat.reading import Verdict, read, read_values, span_in
from handlers.model.checkpoint import Checkpoint
from handlers.model.condition import Undecidable, holds
from handlers.model.preferences import Preferences
from handlers.model.task import Phase, Task
from handlers.steps import Edit
from tests.chaos.form import sized
from tests.chaos.test_saved_files import CONFIG, PREFERENCES
from tests.desk import CRITICAL, STAFF, Desk, task
from tests.office import CASES


@pytest.fixture
def fuzz(record_property):
    """Runs a check on many inputs. Each outcome that is named must be seen, or it proves little."""

    def fuzz(check, *inputs, runs, outcomes):
        seen = Counter()

        @settings(
            max_examples=sized(runs, 25 * runs),
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.tuples(*inputs))
        def run(arguments):
            seen[check(*arguments)] += 1

        run()
        assert set(outcomes) <= set(seen)
        record_property("inputs", seen.total())
        record_property("outcomes", ", ".join(f"{n} {name}" for name, n in sorted(seen.items())))

    return fuzz


def made_of(words, most=6):
    """Texts of these words, with a | between them, and now and then of anything else."""
    word = st.sampled_from(words.split("|"))
    either = st.one_of(word, word.map(str.upper), st.text(max_size=3))
    return (st.lists(word, max_size=most) | st.lists(either, max_size=most)).map("".join)


REPLIES = made_of(
    "确认|同意|approve|跳过|skip|拒绝|退回|稍后|/approve |/later |/skip |/run a |/mode "
    "|/retry |/stop|不|吗|？|好的| |，|。|\n|👍|K7Q2|2h|半小时|9999999999d|a=|“|”|İ|ß",
    most=4,
)


def test_replies(fuzz):
    def check(text):
        verdict = read(text)
        assert all(value in text for value in (read_values(text) or {}).values())
        if not isinstance(verdict, Verdict):
            return "no decision"
        assert verdict.comment in text
        if verdict.ending is Ending.APPROVED and not verdict.by_command:
            assert not re.search("[不吗？?]|跳过|skip|拒绝", text)
        return "approval" if verdict.ending is Ending.APPROVED else "other decision"

    fuzz(check, REPLIES, runs=400, outcomes=["approval", "other decision", "no decision"])


def test_replies_to_a_card(fuzz):
    def check(texts):
        desk = Desk(task(CRITICAL))
        for text in texts:
            desk.say(text, reply_to=desk.chat[0])
        assert desk.status() != "approved" or re.search("(?i)确认|同意|approve", "".join(texts))
        return str(desk.status())

    replies = st.lists(REPLIES, min_size=1, max_size=3)
    fuzz(check, replies, runs=60, outcomes=["approved", "skipped", "pending"])


WORDS = st.sampled_from(
    [
        *("", " ", "p1", "phase1", "phase2", "true", "否", "high", "publish", "phasegate", "1h"),
        *("pending", "running", "completed", "failed", "skipped", "approved", "parallel", "auto"),
        *("²", "\0", "\ud83d", "../..", "~nobody", "~\0", "{a}", "${A}", "inf", "nan", "24:00"),
        *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59", "result.a > 0", "http://[", "\n"),
    ]
)
NUMBERS = st.sampled_from([0, 1, -1, 0.5, 1000, 2**63, 10**400, 1e308, -1e308, 253402300799])
LEAVES = st.one_of(WORDS, NUMBERS, st.none(), st.booleans(), st.text(max_size=5))


def keys_of(*models: type[BaseModel]):
    return [field.alias for model in models for field in model.model_fields.values()]


def values_with(keys):
    return LEAVES | st.recursive(
        LEAVES,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=5,
    )


def test_conditions(fuzz):
    def check(condition, result):
        try:
            answer = holds(condition, result)
        except Undecidable:
            return "undecidable"
        assert answer in (True, False)
        return "decided"

    conditions = made_of(
        "result|result.a|.length|[0]|[-1]|==|!==|<|>=|&&|!|(|)|-|1|1e999|1j|'1'|b'a'|\"|null|true"
        "|...| |\n|\\|#|\0| in | if |lambda:|f'{1}'|await "
    )
    results = values_with(st.just("a"))
    fuzz(check, conditions, results, runs=300, outcomes=["decided", "undecidable"])


def test_conditions_agree_with_arithmetic(fuzz):
    def compared(a, sign, b):
        truths = {"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b, "===": a == b, "!=": a != b}
        return f"result.n[{a}] {sign} {b}", truths[sign]

    def joined(inner):
        pairs = st.tuples(inner, inner)
        return st.one_of(
            inner.map(lambda a: (f"!({a[0]})", not a[1])),
            pairs.map(lambda p: (f"({p[0][0]} && {p[1][0]})", p[0][1] and p[1][1])),
            pairs.map(lambda p: (f"({p[0][0]} || {p[1][0]})", p[0][1] or p[1][1])),
        )

    def check(case):
        assert holds(case[0], {"n": [0, "1", 2.0]}) is case[1]
        return str(case[1]).lower()

    signs = st.sampled_from(["<", "<=", ">", ">=", "===", "!="])
    plain = st.builds(compared, st.integers(0, 2), signs, st.integers(-1, 3))
    fuzz(check, st.recursive(plain, joined, max_leaves=6), runs=100, outcomes=["true", "false"])


def test_durations_and_times(fuzz):
    def check(text):
        span = span_in(text)
        assert span is None or 0 <= span < math.inf
        try:
            phase = validated(Phase, {"startedAt": text, "timeout": text})
            assert math.isfinite(phase.timeout)
            return "duration"
        except Unreadable as error:
            assert str(error).startswith("timeout: ")  # noqa: PT017
        try:
            start = validated(Preferences, {"nightModeStart": text}).night_mode_start
            assert start is None or isinstance(start, time)
            return "time of day"
        except Unreadable as error:
            assert "write a time of day" in str(error)  # noqa: PT017
        return "refused"

    texts = made_of(
        f"1|22|0|75|{'9' * 400}|２|²|.|-|:|:30|：|点| |pm|h|ms|d|半|小时|分钟|e9|nan", 3
    )
    fuzz(check, texts, runs=300, outcomes=["duration", "time of day", "refused"])


def objects_in(document):
    if isinstance(document, dict):
        yield document
    for inner in document.values() if isinstance(document, dict) else ():
        yield from objects_in(inner)


def changes(keys):
    """Each says in which object, under which key (or which of its own), and what."""
    keys = st.sampled_from(keys)
    change = st.tuples(st.integers(0, 40), keys | st.integers(0, 20), values_with(keys | WORDS))
    return st.lists(change, min_size=1, max_size=3)


def changed(document, changes):
    document = copy.deepcopy(document)
    for where, key, value in changes:
        objects = [each for each in objects_in(document) if each]
        members = objects[where % len(objects)]
        own = list(members)[key % len(members)] if isinstance(key, int) else key
        members[own] = copy.deepcopy(value)
    return document


TASKS = [json.loads(path.read_bytes()) for path in sorted(CASES.glob("*/task-progress.json"))]
TASK_KEYS = [*keys_of(Task, Phase, Preferences, Checkpoint), "nextPhase", "condition", "required"]


def test_task_files(fuzz, tmp_path):
    """From the disk, through the rules, and back to the disk until nothing is left to write."""
    path = tmp_path / "task-progress.json"
    (tmp_path / "checkpoints").mkdir()

    def look(desk):
        reading = read_task(str(path), Folders([tmp_path]))
        edits = [each for each in desk.handle(reading.seen) if isinstance(each, Edit)]
        if edits:
            write_edits(reading, edits)
        return edits

    def check(document, driven, known, changes):
        files = {
            "task-preferences.json": PREFERENCES,
            "checkpoints/phase1.json": {"status": "completed", "result": {"message": "a"}},
            path.name: document | {"driver": "phasegate"} if driven else document,
        }
        desk, wrote = Desk(agents=STAFF), False
        for state in [files] * known + [changed({"": files}, changes)[""]]:
            for name in files:
                (tmp_path / name).write_text(
                    json.dumps(state.get(name) if isinstance(state, dict) else state)
                )
            try:
                wrote = look(desk)
            except Unreadable, NotATask:
                return "refused"
            assert not (wrote and all(look(desk) for _ in range(4))), "the edits never settle"
        return "written to" if wrote else "left alone"

    inputs = st.sampled_from(TASKS), st.booleans(), st.booleans(), changes(TASK_KEYS)
    fuzz(check, *inputs, runs=100, outcomes=["refused", "written to", "left alone"])


@pytest.mark.parametrize("text", [r'{openclaw: {config: "a\0"}}', r'{tasks: ["a\\\u0000"]}'])
def test_a_nul_in_the_settings_is_named(tmp_path, text):
    (tmp_path / "phasegate.json5").write_text(text)
    with pytest.raises(UserError, match="NUL"):
        load_settings({"PHASEGATE_HOME": "home"}, tmp_path)


def test_settings(fuzz, tmp_path):
    def check(changes):
        files = changed({"ours": ours, "theirs": CONFIG | {"gateway": {"port": 1}}}, changes)
        (tmp_path / "phasegate.json5").write_text(json.dumps(files["ours"]))
        (tmp_path / "openclaw.json").write_text(json.dumps(files["theirs"]))
        try:
            loaded = load_settings({"PHASEGATE_HOME": "home"}, tmp_path)
        except UserError as error:
            assert "hunter2" not in str(error)  # noqa: PT017
            return "refused"
        assert loaded.team.agents
        assert {seat.place.channel for seat in loaded.team.seats} <= {"feishu", "telegram"}
        return "loaded"

    ours = CONFIG | {
        "channels": {"telegram": {"botToken": "1:hunter2", "chats": [-1], "apiRoot": "http://a"}},
        "openclaw": {"config": "openclaw.json"},
        "schedules": [{"plan": "a", "cron": "0 9 * * *"}],
        "tasks": ["a"],
        "timezone": "UTC",
    }
    keys = ["$include", "accounts", "feishu", "tokenFile", "proxy", "run", "list", "plans", "env"]
    fuzz(check, changes(keys), runs=100, outcomes=["loaded", "refused"])


GAPS = st.sampled_from(
    ["", " ", "\n", "\ufeff", "\xa0", "/* } ' */", '// " ]\n', "//\u2028", "/**/"]
)
NAMES = st.sampled_from(["a", "b", "名", "c d", "}", "//"])
PLAIN = st.sampled_from([1, -0.5, True, None, "x", "'\"", "/* ]", "\\", "y, z"])
DATA = st.recursive(
    PLAIN, lambda v: st.lists(v, max_size=3) | st.dictionaries(NAMES, v, max_size=3), max_leaves=5
)
ADDED = st.recursive(
    st.just("new") | st.lists(st.sampled_from(["x", "新"]), min_size=1, unique=True),
    lambda inner: st.dictionaries(NAMES, inner, min_size=1, max_size=2),
    max_leaves=3,
)


def as_json5(draw, value):
    """With comments, commas and quotes wherever and however they may be."""
    if isinstance(value, dict | list):
        keys = [""] * len(value)
        if isinstance(value, dict):
            keys = [
                k if k.isidentifier() and draw(st.booleans()) else as_json5(draw, k) for k in value
            ]
            keys, value = [f"{key}{draw(GAPS)}:" for key in keys], value.values()
        parts = [draw(GAPS) + key + as_json5(draw, v) for key, v in zip(keys, value, strict=True)]
        inside = ",".join(parts) + "," * (bool(parts) and draw(st.booleans())) + draw(GAPS)
        text = f"[{inside}]" if isinstance(value, list) else f"{{{inside}}}"
    else:
        text = repr(value) if isinstance(value, str) and draw(st.booleans()) else json.dumps(value)
    return draw(GAPS) + text + draw(GAPS)


def with_both(held, added):
    if isinstance(added, dict):
        return held | {k: with_both(held[k], v) if k in held else v for k, v in added.items()}
    if isinstance(added, list):
        held = held if isinstance(held, list) else [held]
        return held + [item for item in added if item not in held]
    return held


def test_the_json5_editor(fuzz):
    def check(data, held, added):
        text = as_json5(data.draw, held)
        assert not any(repeated_keys(text, outline(text)))
        try:
            edited = with_added(text, added)
        except DoesNotFit:
            return "does not fit"
        assert pyjson5.loads(edited) == with_both(held, added)
        remaining = iter(edited)
        assert all(character in remaining for character in text)
        return "edited"

    documents = (st.dictionaries(NAMES, each, max_size=3) for each in (DATA, ADDED))
    fuzz(check, st.data(), *documents, runs=100, outcomes=["edited", "does not fit"])
