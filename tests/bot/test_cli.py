import csv
import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.settings.environment import NAMES
from tests.office import case


@pytest.fixture
def cli(office, monkeypatch):
    monkeypatch.chdir(office.folder)
    variables = dict.fromkeys(NAMES) | {"PHASEGATE_HOME": "home"}
    return lambda *arguments: CliRunner().invoke(main, arguments, env=variables)


async def test_check_shows_what_would_be_asked_and_changes_nothing(office, cli):
    office.configure("telegram")
    office.write(case("gate-next"))
    phases = json.loads(cli("check", str(office.path), "--json").output)["phases"]
    assert [phase["gate"] for phase in phases] == ["none", "none", "ask", "none"]
    assert (phases[2]["chats"], phases[2]["approvers"]) == (["telegram:default -1001"], ["amy"])
    assert "关键操作待确认：在生产库建索引" in cli("check", "tasks/a").output
    assert (office.file, (office.folder / "home").exists()) == (case("gate-next"), False)

    office.path.write_text("{\n,")
    broken = cli("check", "tasks/a")
    assert (broken.exit_code, "line 2" in broken.output) == (2, True)
    assert "line 2" in cli("status").output


async def test_check_reads_a_completed_copy_of_a_plan(office, cli):
    copy = {"taskId": "a", "driver": "phasegate", "plan": "article", "status": "completed"}
    office.write(copy | {"phases": {"write": {"status": "completed"}}})
    checked = cli("check", "tasks/a")
    assert (checked.exit_code, "the file is valid" in checked.output) == (0, True)


async def test_routes_needs_no_credentials(office, cli):
    binding = {"channel": "telegram", "peer": {"kind": "group", "id": -2}}
    office.configure(
        channels={"telegram": {"botToken": "${UNSET}"}},
        agents={"ownership": "explicit", "entries": {"a": {}, "b": {}}},
        bindings=[{"agentId": "b", "match": binding}],
    )
    ask = "routes", "--json", "--channel", "telegram", "--peer", "group:-2:topic:7"
    assert json.loads(cli(*ask, "--parent", "group:-2").output) == {
        "agentId": "b",
        "matchedBy": "binding.peer.parent",
        "sessionKey": "agent:b:telegram:group:-2:topic:7",
    }
    lost = cli(*ask)
    assert (lost.exit_code, set(json.loads(lost.output).values())) == (1, {None})
    assert "group:-2" in cli("routes").output
    assert cli("routes", "--channel", "telegram", "--peer", "-2").exit_code == 2


async def test_status_and_audit_beside_a_running_bot(office, cli):
    assert cli("audit").output == "No decisions yet.\n"
    await office.open("telegram")
    await office.put(case("gate-next"))
    status = cli("status").output
    assert "telegram:default: listening" in status
    assert office.confirmation()["id"] in status

    await office.groups["telegram"].say("跳过，=1+1")
    [decision] = json.loads(cli("audit", "--json").output)
    assert decision.items() >= (office.confirmation() | {"userId": "7001"}).items()
    [row] = csv.DictReader(cli("audit", "--csv").output.splitlines())
    assert row["comment"] == "'=1+1"
    assert "amy" in cli("audit").output


@pytest.mark.parametrize(
    ("dotenv", "fix"),
    [("", "Set TELEGRAM_BOT_TOKEN"), ("FEISHU_APP_ID=cli_a", "FEISHU_APP_SECRET) is missing")],
)
def test_run_without_a_usable_bot_says_what_to_set(tmp_path, monkeypatch, dotenv, fix):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(dotenv)
    result = CliRunner().invoke(
        main, ["run"], env=dict.fromkeys(NAMES) | {"PHASEGATE_HOME": "home"}
    )
    assert (result.exit_code, fix in result.output) == (2, True)


async def test_status_says_when_no_card_could_be_delivered(office, cli):
    await office.open(channels={"telegram": office.accounts["telegram"] | {"chats": "-404"}})
    await office.put(case("gate-next"))
    assert "no approver has a working card" in cli("status").output


def test_a_fault_of_ours_does_not_read_as_a_skip(monkeypatch):
    monkeypatch.setattr("bot.callers.client.Client.__init__", lambda self: 1 / 0)
    result = CliRunner().invoke(main, ["wait", "file", "p1"])
    assert (result.exit_code, "ZeroDivisionError" in result.stderr) == (2, True)
