"""However a file was saved, it gives the clean file's result, or a message that names the cause."""

import json
import re
from dataclasses import replace

import pytest

from bot.errors import UserError
from bot.plans import Plans
from bot.settings.load import load_settings
from bot.setup.files import Change, SettingsFiles
from bot.setup.json5_edit import DoesNotFit
from bot.taskfiles.documents import Unreadable
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import read_checkpoint, read_task
from bot.taskfiles.writer import write_edits
from handlers.events import PlanTrouble
from handlers.model.plan import Wish
from handlers.steps import Edit
from tests.desk import NOON, Desk, driven, task

TASK = {
    "taskId": "t",
    "taskName": "订单",
    "userPreferences": {
        "preferredAction": "ask",
        "confirmationTimeout": 3600000,
        "nightModeEnabled": True,
        "nightModeStart": "22:00",
    },
    "phases": {
        "1": {"status": "completed", "startedAt": "2027-01-04T09:00:00Z"},
        "2": {"status": "running", "retries": 1, "requiresConfirmation": False},
        "3": {"status": "pending", "critical": True, "risk": "high", "dependencies": ["1", "2"]},
    },
}
CHECKPOINT = {
    "status": "completed",
    "completedAt": "2027-01-04T09:00:00Z",
    "result": {"success": False, "message": "订单"},
}
PREFERENCES = {
    "confirmations": {"apiCalls": {"allowed": False, "alternative": "订单"}},
    "fallbackStrategies": {"critical": "ask_user"},
}
STAFF = {
    "agents": {
        "entries": {"1": {"skills": {"complex-task-subagent": {"executionMode": "parallel"}}}},
        "accessControl": {"1": {"cannotCall": ["1", "2"]}},
    },
    "tools": {"agentToAgent": {"enabled": False}},
    "bindings": [{"agentId": "1", "match": {"channel": "telegram"}}],
}
CONFIG = STAFF | {
    "approvers": {"订单": {"telegram": ["1", "2"], "backup": True}},
    "alwaysAsk": ["1", "2"],
    "userPreferences": TASK["userPreferences"],
}
DOTENV = "# 订单\nTELEGRAM_BOT_TOKEN=1:a\nTELEGRAM_CHATS=-1,-2\nTELEGRAM_APPROVERS=7\n"


class Refused(Exception):
    pass


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def reading(folder, content):
    return read_task(str(saved(folder / "task-progress.json", content)), Folders([folder]))


def as_task(folder, content):
    return reading(folder, content).seen.task.model_dump()


def as_checkpoint(folder, content):
    checkpoint = read_checkpoint(str(saved(folder / "1.json", content)))[1]
    return checkpoint.verdict, checkpoint.completed_at, checkpoint.result


def as_preferences(folder, content):
    saved(folder / "task-preferences.json", content)
    [file] = reading(folder, TASK).seen.preference_files
    return file.permission("api_call"), file.fallback_strategies


def as_plan(folder, content):
    saved(folder / "plans/a.json", content)
    read = Plans(folder / "plans", Folders([folder / "runs"])).read(Wish("a"), NOON)
    if isinstance(read, PlanTrouble):
        raise Refused(read.about)
    return read.task.model_dump(exclude={"task_id"})


def settings_in(folder):
    return load_settings({"PHASEGATE_HOME": "home"}, folder)


def as_config(folder, content):
    saved(folder / "phasegate.json5", content)
    team = settings_in(folder).team
    return replace(team, router=None), team.roster.model_dump(), team.router.bindings


def as_openclaw(folder, content):
    saved(folder / "claw/openclaw.json", content)
    return as_config(folder, {"openclaw": {"config": "claw/openclaw.json"}})


def as_dotenv(folder, content):
    saved(folder / ".env", content)
    settings = settings_in(folder)
    if settings.warnings:
        raise Refused(*settings.warnings)
    return settings.team, settings.accounts


JSON = {as_task: TASK, as_checkpoint: CHECKPOINT, as_preferences: PREFERENCES, as_plan: TASK}
JSON5 = {as_config: CONFIG, as_openclaw: STAFF}
CLEAN = {
    kind: json.dumps(document, ensure_ascii=False, indent=2)
    for kind, document in (JSON | JSON5).items()
} | {as_dotenv: DOTENV}
REFUSALS = (Unreadable, UserError, Refused)


def put(pattern, replacement, count=0):
    return lambda text: re.sub(pattern, replacement, text, count=count)


def full_width(match):
    return "".join(chr(ord(character) + 0xFEE0) for character in match[0])


KEY, WORD = r'(?<=")[a-z]\w*(?=":)', r'(?<=: ")(ask\w*|completed|pending|running|parallel)(?=")'
LIST, START = r'\[\s*"1",\s*"2"\s*\]', r"^\{"
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": put("\n", "\r\n"),
    "CR": put("\n", "\r"),
    "blank lines": put("\n", " \n\n"),
}
TYPED = {
    "one line": put(r"\n *", ""),
    "tabs": put("  ", "\t"),
    "escapes": lambda text: json.dumps(json.loads(text)),
    "WORDS": put(WORD, lambda word: word[0].upper()),
    "padded words": put(WORD, " \\g<0>\xa0"),
    "full-width words": put(WORD, full_width),
    "quoted flags": put("true|false", lambda flag: f'"{flag[0].title()}"'),
    "Chinese flags": put("true|false", lambda flag: '"是"' if flag[0] == "true" else '"否"'),
    "0 and 1": put("true|false", lambda flag: str(int(flag[0] == "true"))),
    "quoted numbers": put(r"(?<=: )\d+", '"\\g<0>"'),
    "numbers with a point": put(r"(?<=: )\d+", "\\g<0>.0"),
    "a unit": put("3600000", '"1 H"'),
    "bare ids": put(LIST, "[1, 2]"),
    "a list as text": put(LIST, '"1，2、"'),
    "an offset": put("09:00:00Z", "17:00:00+08:00"),
    "slashes": put("2027-01-04T", "2027/01/04 "),
    "epoch time": put('"2027-01-04T09:00:00Z"', "1799053200"),
    "pm": put("22:00", "10:00 PM"),
    "full-width time": put("22:00", full_width),
    "点": put("22:00", "22点"),
}
# OpenClaw itself knows each of its keys in one spelling.
SPELT = {
    "Keys": put(KEY, lambda key: key[0][0].upper() + key[0][1:]),
    "SNAKE_KEYS": put(KEY, lambda key: re.sub("[A-Z]", "_\\g<0>", key[0]).upper()),
    "full-width keys": put(KEY, full_width),
    "pasted keys": put(KEY, "\\g<0>\u200b"),
}
# Each with what is said of it where JSON is wanted.
RELAXED = {
    "a comment": (put(START, "{ // 注\r"), "line 1, column 3: JSON has no comments"),
    "a block comment": (put(START, "/* a */ {"), "JSON has no comments"),
    "a trailing comma": (put(r"\n\}$", ",\n}"), "remove the comma"),
    "single quotes": (put('"', "'"), "write double quotes"),
    "a no-break space": (put("  ", "\xa0"), "not ASCII"),
}
# Each with what is said of it in JSON, and in JSON5.
BROKEN = {
    "UTF-16": (lambda text: text.encode("utf-16"), "save it as UTF-8", "save it as UTF-8"),
    "GBK": (lambda text: (text + "//注释").encode("gbk"), "save it as UTF-8", "save it as UTF-8"),
    "empty": (lambda text: "\n", "is empty", "is empty"),
    "cut off": (lambda text: text[:-1], "ends too soon", "brackets"),
    "a fence": (lambda text: f"```json\n{text}\n```", "Markdown fence", "line 1"),
    "a full-width comma": (put(",", "，", 1), r"line \d+, .*not ASCII", r"line \d+: .*Full-width"),
    "curly quotes": (put('"', "“", 1), "line 2, .*not ASCII", "line 2: .*quotes"),
    "Python's flags": (put("true|false", lambda f: f[0].title()), "lower case", r"line \d+: "),
}


def cases(kinds, ways, *more):
    return [
        pytest.param(kind, way, *more, id=f"{kind.__name__[3:]}: {name}")
        for kind in kinds
        for name, way in ways.items()
        if way(CLEAN[kind]) != CLEAN[kind]
    ]


SAME = [
    *cases(CLEAN, SAVED),
    *cases(JSON | JSON5, TYPED),
    *cases([*JSON, as_config], SPELT),
    *cases(JSON5, {name: way for name, (way, _) in RELAXED.items()}),
    *cases([as_config], {"a comma in an item": put(LIST, '["1，2"]')}),
    *cases(
        [as_dotenv],
        {
            "export": put("\nT", "\nexport T"),
            "quotes and spaces": put("=(.*)", ' = "\\1" # 注'),
            "a full-width comma": put(",", "， "),
            "a line twice": lambda text: f"{text}TELEGRAM_APPROVERS=7",
        },
    ),
]
NAMED = [
    *(c for name, (way, says) in RELAXED.items() for c in cases(JSON, {name: way}, says)),
    *(c for name, (way, says, _) in BROKEN.items() for c in cases(JSON, {name: way}, says)),
    *(c for name, (way, _, says) in BROKEN.items() for c in cases(JSON5, {name: way}, says)),
    *cases([as_dotenv], {"UTF-16": BROKEN["UTF-16"][0]}, "save it as UTF-8"),
    *cases(
        [as_dotenv],
        {
            "a full-width sign": put("CHATS=", "CHATS＝"),
            "a colon": put("CHATS=", "CHATS: "),
            "set": put("TELEGRAM_CHATS", "set TELEGRAM_CHATS"),
            "an open quote": put("CHATS=", "CHATS='"),
            "after a blank line": put("# 订单(\n.*)\n.*", "\\1\nTELEGRAM_CHATS -1"),
        },
        r"\.env: line 3 is ignored",
    ),
    *cases([as_dotenv], {"twice": lambda t: f"{t}\nTELEGRAM_APPROVERS=8"}, "line 6 sets TELEGRAM_"),
    *cases([as_dotenv], {"lower case": put("_CHATS", "_chats")}, 'mean "TELEGRAM_CHATS"'),
    *cases([as_task, as_plan], {"phases twice": put('"2": ', '"3 ": ')}, "phases: two of its"),
    *cases([as_task, as_plan], {"Phases": put(START, '{"Phases": {},')}, '"phases" is given twice'),
    *cases([as_task, as_config], {"a range": put("22:00", "2-3")}, "write a time of day"),
    *cases([as_preferences], {"a typo": put("allowed", "alowed")}, 'mean "allowed"'),
    *cases([as_preferences], {"singular": put("tions", "tion")}, 'mean "confirmations"'),
    *cases(
        [as_config],
        {
            "a key twice": put(START, "{approvers: {},"),
            "an escaped key twice": put(START, "{'\\\\u0061pprovers': {},"),
            "an inner key twice": put('"backup"', 'backup: false, "backup"'),
        },
        r'phasegate.json5: line \d\d: "(approvers|backup)" is in one object twice',
    ),
    *cases(JSON5, {"one agent twice": put('ontrol": {', 'ontrol": {a: {}, A: {},')}, "two of its"),
]


@pytest.mark.parametrize(("read", "way"), SAME)
def test_the_result_is_the_clean_files(tmp_path, read, way):
    assert read(tmp_path, way(CLEAN[read])) == read(tmp_path, CLEAN[read])


@pytest.mark.parametrize(("read", "way", "message"), NAMED)
def test_or_else_the_cause_is_named(tmp_path, read, way, message):
    with pytest.raises(REFUSALS, match=message):
        read(tmp_path, way(CLEAN[read]))


def test_a_key_twice_in_openclaws_file_is_read_as_openclaw_reads_it(tmp_path):
    twice = put(START, "{tools: {},")(CLEAN[as_openclaw])
    assert as_openclaw(tmp_path, twice) == as_openclaw(tmp_path, STAFF)


def test_a_secret_whose_provider_is_itself_is_no_secret(tmp_path):
    loop = {"source": "file", "provider": "p", "id": "/a"}
    theirs = STAFF | {"secrets": {"providers": {"p": loop}}}
    assert as_openclaw(tmp_path, theirs) == as_openclaw(tmp_path, STAFF)


def test_of_two_entries_for_one_kind_the_one_that_forbids_counts(tmp_path):
    both = {"confirmations": {"apiCalls": True, "api_call": {"Allow": "no"}, "ApiCall": True}}
    assert as_preferences(tmp_path, both)[0].allowed is False


def ways_to_raise(flag):
    keys = [flag, flag.upper(), flag.title(), f" {flag}\xa0", f"{flag}：", f"\ufeff{flag}"]
    keys += [flag[:-1], flag[:2] + flag[3:], flag[0] + flag[2] + flag[1] + flag[3:], f"{flag}s"]
    values = ["true", "1", "2", "1.0", '"TRUE "', '"Yes"', '"是"', '"ｔｒｕｅ"', '"是的"', '"√"']
    values += ['""', '"true."', '"maybe"', "[true]", "[]", "{}", "True", "NaN"]
    yield from (f'"{key}": {value}' for key in keys for value in values)
    for key in keys[:3]:
        for lowered in ("false", "null", "0", '"no"'):
            yield f'"{flag}": true, "{key}": {lowered}'
            yield f'"{key}": {lowered}, "{flag}": true'


DEMANDS = [
    f'"{key}": {entry}'
    for key in ("confirmation", "Confirmation")
    for value in ("true", '"True"', '"是"', '"Required"')
    for entry in (value, f'{{"required": {value}}}', f'{{"Required": {value}}}')
]


def test_a_flag_that_cannot_be_read_is_never_taken_as_false(tmp_path, record_property):
    flags = ("critical", "requiresGatewayRestart", "requiresConfirmation")
    risks = ['"Risk": "HIGH"', '"risk": true', '"risk": ["high"]', '"risk": "high", "risk": "low"']
    risks += ['"risk": "low", "RISK": "high"', '"risk_level": "高"']
    ways, refused = [*(way for flag in flags for way in ways_to_raise(flag)), *DEMANDS, *risks], 0
    desk = Desk()
    for number, members in enumerate(ways):
        text = f'{{"taskId": "{number}", "phases": {{"p1": {{{members}}}}}}}'
        try:
            document = reading(tmp_path, text).document
        except Unreadable:
            refused += 1
        else:
            desk.write(document)
            assert len(desk.ledger.open_requests()) == 1, members
    assert 0 < refused < len(ways)
    record_property("ways to write a raised flag", len(ways))
    record_property("of them refused; the rest ask", refused)
    record_property("ways to save that give the clean result", len(SAME))
    record_property("ways to save that are refused or warned of by name", len(NAMED))


@pytest.mark.parametrize("key", ["criticalPath", "nonCritical", "criticality", "requiresGateway"])
def test_other_keys_are_still_none_of_our_business(tmp_path, key):
    assert as_task(tmp_path, task({key: True})) == as_task(tmp_path, task({}))


@pytest.mark.parametrize(("_", "way"), cases([as_task], SAVED | TYPED | SPELT))
def test_our_write_changes_nothing_but_its_own_field(tmp_path, _, way):
    expected = reading(tmp_path, way(CLEAN[as_task].replace("pending", "skipped"))).document
    write_edits(
        reading(tmp_path, way(CLEAN[as_task])), [Edit(("phases", "3", "status"), "skipped")]
    )
    assert json.dumps(json.loads((tmp_path / "task-progress.json").read_bytes())) == json.dumps(
        expected
    )


def test_a_driven_task_with_a_space_after_a_phases_key_is_read_again(tmp_path):
    first = reading(tmp_path, driven() | {"phases": {"a ": {}}})
    assert read_task(first.seen.path, Folders([tmp_path]), last=first).seen.task == first.seen.task


@pytest.fixture
def files(tmp_path):
    return SettingsFiles({"PHASEGATE_HOME": "home"}, tmp_path, here=True)


@pytest.mark.parametrize("way", SAVED.values(), ids=SAVED)
def test_init_adds_to_settings_however_they_were_saved(tmp_path, files, way):
    saved(tmp_path / ".env", way(DOTENV))
    saved(tmp_path / "phasegate.json5", way("{ // 注\n  Tasks: 'a' // 注\n}\n"))
    files.save(Change({"tasks": ["b"]}, {"TELEGRAM_APPROVERS": "8"}))
    settings = settings_in(tmp_path)
    assert ([path.name for path in settings.tasks], settings.warnings) == (["a", "b"], [])
    assert [each.key for each in settings.team.approvers] == ["8"]
    assert settings.team.accounts == {("telegram", "default"): ("-1", "-2")}
    assert files.config.read_text().count("// 注") == 2


@pytest.mark.parametrize("value", ["'a，b'", "null"])
def test_init_leaves_a_list_that_brackets_would_change(files, value):
    saved(files.config, f"{{tasks: {value}}}")
    with pytest.raises(DoesNotFit):
        files.save(Change({"tasks": ["c"]}))
    assert files.config.read_text() == f"{{tasks: {value}}}"


def test_init_puts_no_secret_where_an_open_quote_would_swallow_it(tmp_path, files):
    dotenv = saved(tmp_path / ".env", "OTHER='a\n")
    with pytest.raises(UserError, match="a quote is never closed"):
        files.save(Change(variables={"TELEGRAM_BOT_TOKEN": "1:a"}))
    assert dotenv.read_text() == "OTHER='a\n"
