"""Whatever people and agents write is shown as text: in chats, terminals, logs and spreadsheets."""

import csv
import json
import logging
import re
from random import Random

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.cli import main
from bot.logs import TextLines
from bot.sandbox.chat import Person
from bot.sandbox.telegram.text import sent_text
from bot.settings.environment import NAMES
from cards.card import note
from cards.render import feishu, telegram
from cards.text import one_line
from tests.chaos.form import sized
from tests.desk import ASKS, CRITICAL, driven, task
from tests.office import AMY, HOUR, crew, finish

MARKUP = ("<b>x</b>", '<a href="tg://user?id=9">x</a>', "</code>", "&lt;", "**x**", "***x***")
MENTIONS = ('<at user_id="all"></at>', "<at id=all></at>", "@everyone", "/lure")
LINKS = ("[x](https://lure.example)", "https://lure.example", "lure.example")
ESCAPES = ("\x1b]0;x\x07", "\x9b2J", "\x08", "\u202e", "\u2067", "\u200f")
LINES = tuple(f"{end}FORGED" for end in ("\n", "\r", "\x85", "\u2028"))
FORMULAS = ("=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", "＝1+1", "＋1", "－1", "＠SUM(1)")
PIECES = (*MARKUP, *MENTIONS, *LINKS, *ESCAPES, *LINES, *FORMULAS)

STEERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
FORGED_LINE = re.compile(r"^(│ )?FORGED", re.MULTILINE)
FEISHU_MARKUP = re.compile(r'<(?!at user_id="o[nu]_|/at>)|\]\(|\*\*|://|lure\.example')
LURES = re.compile(r"lure\.example|@everyone|(?<![\w/])/lure")
TEXT_FIELDS = ("name", "task", "type", "risk", "input", "output", "subagent")
SEEDS = range(sized(1, 12))

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=sized(100, 5000))
mixtures = st.lists(st.sampled_from([*PIECES, *"*[]()<>.:/ a确"]), min_size=1).map("".join)


def writer(seed):
    """Names are cut short, so each text has what acts on a terminal near its start."""
    random = Random(seed)

    def text():
        first = (random.choice(kind) for kind in (FORMULAS, ESCAPES, LINES))
        return " ".join((*first, *random.sample(PIECES, 6)))

    return text


def assert_plain(text):
    assert not STEERS.search(text), text
    assert not FORGED_LINE.search(text), text


def assert_inert_on_telegram(html):
    shown = sent_text(html, "HTML")
    assert "text_link" not in {entity["type"] for entity in shown.entities}
    assert set(shown.mentioned_ids) <= {str(AMY.number)}
    assert not LURES.search(re.sub("<code>.*?</code>|<a href.*?</a>", "x", html)), html
    assert not re.search("<b>x</b>", html)
    assert_plain(shown.plain)


def assert_inert_on_feishu(content):
    if "text" in content:
        assert not FEISHU_MARKUP.search(content["text"]), content
    else:
        assert not {"markdown", "lark_md", "a", "at"} & set(texts_in(content, "tag"))
    for text in texts_in(content):
        assert_plain(text)


def texts_in(value, under=None, key=None):
    if isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(each, under, name)
    elif isinstance(value, str) and under in (None, key):
        yield value


def checked_messages(office):
    """Each that was sent, also if an edit has since replaced it."""
    on_telegram = [c.params for c in office.telegram.calls if "parse_mode" in c.params]
    on_feishu = [c.params["content"] for c in office.feishu.calls if "content" in c.params]
    for params in on_telegram:
        assert_inert_on_telegram(params["text"])
        for label in texts_in(params.get("reply_markup")):
            assert_plain(label)
    for content in on_feishu:
        assert_inert_on_feishu(json.loads(content))
    return len(on_telegram) + len(on_feishu)


def checked_log_lines(office, caplog):
    logs = [path.read_bytes().decode() for path in office.tasks.rglob("task-*.log")]
    logs += map(TextLines().format, caplog.records)
    for log in logs:
        assert_plain(log)
    return sum(len(log.splitlines()) for log in logs)


@pytest.fixture
def cli(office, monkeypatch):
    monkeypatch.chdir(office.folder)
    variables = dict.fromkeys(NAMES) | {"PHASEGATE_HOME": "home"}
    return lambda *words: CliRunner().invoke(main, words, env=variables, color=True)


async def open_with_own_names(office, platform, **more):
    """An approver who is listed by id alone goes by the name that they chose."""
    office.configure(platform, approvers={}, **more)
    await office.start(FEISHU_APPROVERS=AMY.union_id, TELEGRAM_APPROVERS=str(AMY.number))
    return office.groups[platform]


async def watched_task(office, group, text, folder="a"):
    """From its first card to a bypass, with `text()` wherever a text can be."""
    path, keys = (
        office.tasks / folder / "task-progress.json",
        [text().replace("/", "") for _ in "ab"],
    )
    first, second = ({field: text() for field in TEXT_FIELDS} for _ in keys)
    first |= {"status": "completed", "output": ["out.txt", text()], "checkpoint": "first.json"}
    (path.parent / "checkpoints").mkdir(parents=True)
    (path.parent / "out.txt").write_text(text())
    checkpoint = {"status": "completed", "result": {"message": text()}}
    (path.parent / "checkpoints/first.json").write_text(json.dumps(checkpoint))
    rule = {"criticalOperations": {"allowed": False, "alternative": text()}}
    (path.parent / "task-preferences.json").write_text(json.dumps({"confirmations": rule}))
    last = CRITICAL | {"name": text(), "confirmation": {"status": "approved", "by": text()}}
    phases = {keys[0]: first, keys[1]: second | CRITICAL, "last": last}
    await office.put({"taskId": text(), "taskName": text(), "phases": phases}, path)
    card, amy = await group.card(), Person(text(), AMY.number)
    await office.pass_time(HOUR / 2 + 60)
    for words in ("/status", f"/status {text()}", f"/run {text()}", "/mode"):
        await group.say(words, amy)
    await group.say(f"/approve {text()}", amy, reply_to=card)
    document = json.loads(path.read_text())
    assert document["phases"][keys[1]]["confirmation"]["status"] == "approved"
    document["phases"]["last"]["status"] = "running"
    await office.put(document, path)
    await group.say("/history", amy)
    return path


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_in_a_task_that_is_watched(office, platform, seed, cli, caplog, record_property):
    caplog.set_level(logging.INFO, "bot")
    text, group = writer(seed), await open_with_own_names(office, platform)
    path = await watched_task(office, group, text, folder="a\x1b[2J\u202e\nFORGED")
    broken = office.tasks / "b\x9b2J\nFORGED/task-progress.json"
    office.write(task(ASKS | {"dependencies": [text()]}), broken)
    doubtful = office.folder / "doubtful/task-progress.json"
    phases = {text(): ASKS | {"agentId": text(), "lobster": text(), "critcal": True}}
    office.write({"taskId": text(), "driver": "phasegate", "phases": phases}, doubtful)

    commands = [("status",), ("audit",), ("routes",), ("start", text())]
    commands += [("check", str(each)) for each in (path, broken, doubtful)]
    for command in commands:
        assert_plain(cli(*command).output)
        as_json = cli(*command, "--json")
        assert_plain(as_json.output)
        assert as_json.exit_code == 2 or json.loads(as_json.stdout)
    assert json.loads(cli("status", "--json").stdout)["tasks"][0]["path"] == str(path)
    sheet = cli("audit", "--csv").output
    assert_plain(sheet)
    cells = [cell for row in csv.reader(sheet.splitlines()) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝＋－＠"))] == []
    assert sum(cell.startswith("'") for cell in cells) >= 3

    record_property("messages", checked_messages(office))
    record_property("log lines", checked_log_lines(office, caplog))
    record_property("terminal outputs", 2 * len(commands) + 1)
    assert len(group.said("FORGED")) >= 6


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_in_a_task_that_is_driven(office, platform, seed, caplog, record_property):
    caplog.set_level(logging.INFO, "bot")
    text = writer(seed)
    group = await open_with_own_names(office, platform, agents=crew(main="cat; exit 1"))
    phase = {"name": text(), "task": text(), "requiresConfirmation": False, "maxRetries": 0}
    document = driven(taskName=text(), values={"v": text()})
    await office.drive(document | {"phases": {text(): phase}})
    await group.say("/stop", Person(text(), AMY.number))
    record_property("messages", checked_messages(office))
    record_property("log lines", checked_log_lines(office, caplog))
    assert group.said("› FORGED")


@pytest.mark.parametrize("seed", SEEDS)
async def test_in_asks_and_notes(office, group, seed, cli, record_property):
    text = writer(seed)
    await office.http("POST", "/v1/notes", {"text": text()})
    options = [text()[:80], text()[:80], "\x1b"]
    await office.http("POST", "/v1/asks", {"title": text(), "detail": text(), "options": options})
    card = await group.card()
    assert all(button.label.strip() for button in card.buttons)
    assert_plain(cli("status").output)
    await group.tap(card, card.buttons[0])

    _, asked = await office.http("POST", "/v1/asks", {"title": text(), "freeText": True})
    await group.say(text(), reply_to=await group.card(asked["id"]))
    _, answer = await office.http("GET", f"/v1/asks/{asked['id']}")
    assert not STEERS.search(answer["choice"]), "`phasegate ask` prints it"
    result = {"exitStatus": 1, "output": text()}
    await office.http("POST", f"/v1/asks/{asked['id']}/result", result)
    await group.say("/history")
    record_property("messages", checked_messages(office))


async def test_a_file_cannot_hide_its_kind_behind_its_name(office):
    await office.open("telegram")
    name = {"name": "report\u202efdp.exe"}
    status, answer = await office.http("POST", "/v1/files", params=name, data=b"x")
    assert (status, "Rename" in answer.get("error", "")) == (400, True)


async def test_in_what_callers_and_the_doctor_print(office, phasegate):
    await office.open("telegram")
    text = writer(0)
    await office.put({"taskId": text(), "phases": {text(): ASKS | {"agentId": text()}}})
    office.write(task(ASKS | {"dependencies": [text()]}), office.tasks / "\x9b/task-progress.json")
    for command in (("wait", str(office.path), "none"), ("doctor", "--listen", "0")):
        _, out, err = await finish(await phasegate(*command))
        assert "FORGED" in out + err
        assert_plain(out + err)


async def test_a_secret_in_a_task_is_shown_nowhere_whole_or_in_part(office, group, cli):
    """The search that follows every test does the looking."""
    secret = getattr(group.bot, "token", None) or group.bot.secret

    def across(limit):
        """Cut short as it is, it would show all of the secret but its end."""
        return secret.rjust(limit + 1, "x")

    limits = {"name": 80, "task": 500, "type": 40, "risk": 40, "input": 150, "output": 150}
    phase = {field: across(limit) for field, limit in limits.items()} | CRITICAL
    await office.put(task(phase, taskName=across(80)))
    card = await group.card()
    assert card.text.count("[secret]") >= 7
    for command in (("status",), ("status", "--json"), ("check", str(office.path))):
        assert "[secret]" in cli(*command).output
    await group.say(f"/approve {secret}", reply_to=card)
    assert "[secret]" in cli("audit", "--csv").output


@seeded
@given(mixtures)
def test_any_mixture_in_a_note(text):
    card = note(f"› {one_line(text, 1000)}")
    assert_inert_on_telegram(telegram.render_text(card))
    assert_inert_on_feishu(feishu.render_message(card)[1])


@seeded
@given(mixtures)
def test_any_mixture_in_the_log(text):
    fault = (ValueError, ValueError(text), None)
    assert_plain(TextLines().format(logging.makeLogRecord({"msg": text, "exc_info": fault})))


async def test_in_the_terminal_demo(office, phasegate):
    text = writer(0)
    (office.folder / "plans").mkdir()
    plan = {"taskName": text(), "phases": {text().strip(): CRITICAL | {"name": text()}}}
    (office.folder / "plans/p.json").write_text(json.dumps(plan))
    office.configure(plans="plans", agents=crew(main="true"))
    status, out, err = await finish(await phasegate("demo", "."), "1\n")
    assert (status, '"approved"' in out) == (0, True)
    assert_plain(out + err)
