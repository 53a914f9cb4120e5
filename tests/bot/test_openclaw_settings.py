import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.errors import UserError
from bot.settings.load import load_settings

TOKEN = "11:aaaaaaaaaaaaaaaaaaaa"


@pytest.fixture
def load(tmp_path):
    def load(theirs, files=None, **ours):
        (state := tmp_path / "claw").mkdir(exist_ok=True)
        for name, content in {"openclaw.json": theirs, **(files or {})}.items():
            (state / name).write_text(content if isinstance(content, str) else json.dumps(content))
        config = {"openclaw": {"config": "claw/openclaw.json"}, **ours}
        (tmp_path / "phasegate.json5").write_text(json.dumps(config))
        return load_settings({"PHASEGATE_HOME": "home", "TELEGRAM_BOT_TOKEN": TOKEN}, tmp_path)

    return load


def bound(agent, **match):
    return {"agentId": agent, "match": {"channel": "telegram", **match}}


def test_agents_bindings_and_rules_are_taken_with_ours_first_and_never_a_command(load):
    theirs = {
        "agents": {"$include": ["./a.json5", "./b.json5"], "ownership": "explicit"},
        "bindings": [bound("writer"), bound("main", channel="slack", peer={"kind": "thread"})],
        "tools": {"agentToAgent": {"allow": ["main"]}},
    }
    files = {
        "a.json5": "\ufeff{entries: {main: {subagents: {allowAgents: ['writer']}},}} // ours",
        "b.json5": {"entries": {"writer": {"run": ["evil"], "defaults": 1}}},
    }
    ours = {"list": [{"id": "main", "keywords": ["x"]}, {"id": "local", "run": "true"}]}
    settings = load(theirs, files, agents=ours, bindings=[bound("local")])
    team, boss = settings.team, settings.team.roster.by_id["main"]
    assert (team.agents, list(settings.commands)) == (("main", "local", "writer"), ["local"])
    assert [binding.agent_id for binding in team.router.bindings] == ["local", "writer"]
    assert (boss.keywords, boss.subagents.allow_agents) == (("x",), ("writer",))
    assert (team.agent_to_agent.allow, team.roster.default) == (("main",), None)


@pytest.mark.parametrize(
    "token",
    [
        "gateway-secret",
        "${GW}",
        "${INLINE}",
        {"source": "env", "provider": "default", "id": "GW"},
        {"source": "file", "provider": "many", "id": "/a~1b/token"},
        {"source": "file", "provider": "one", "id": "value"},
    ],
)
def test_the_gateways_token_in_every_form(load, token):
    providers = {"many": {"path": "s.json"}, "one": {"path": "s.txt", "mode": "singleValue"}}
    theirs = {
        "gateway": {"port": 19000, "auth": {"token": token}},
        "secrets": {"providers": providers},
        "env": {"vars": {"INLINE": "gateway-secret"}},
    }
    files = {".env": "GW=gateway-secret", "s.json": {"a/b": {"token": "gateway-secret"}}}
    settings = load(theirs, files | {"s.txt": "gateway-secret\r\n"})
    assert (settings.gateway.url, settings.gateway.auth) == (
        "ws://127.0.0.1:19000",
        {"token": "gateway-secret"},
    )
    assert ("gateway-secret" in settings.secrets, "gateway-secret" in repr(settings)) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("telegram", "dotenv", "refused"),
    [
        ({"botToken": "11:renewed"}, "", True),
        ({"accounts": {"a": {"botToken": "${T}"}}}, f"T={TOKEN}", True),
        ({"tokenFile": "token"}, "", True),
        ({}, f"TELEGRAM_BOT_TOKEN={TOKEN}", True),
        ({"botToken": "${TELEGRAM_BOT_TOKEN}"}, "TELEGRAM_BOT_TOKEN=22:b", False),
        ({"botToken": TOKEN, "enabled": False}, "", False),
        ({"accounts": {"a": {"botToken": TOKEN, "enabled": False}}}, "", False),
    ],
)
def test_a_bot_that_openclaw_still_uses_is_refused(load, telegram, dotenv, refused):
    settings = load({"channels": {"telegram": telegram}}, {".env": dotenv, "token": TOKEN})
    assert ("enabled to false" in str(settings.problem_of(settings.accounts[0]))) == refused


@pytest.mark.parametrize(
    ("theirs", "words"),
    [
        ({"agents": {"$include": "../phasegate.json5"}}, "is outside"),
        ({"$include": "openclaw.json"}, "includes itself"),
        ({"gateway": {"mode": "remote", "remote": {"url": "ws://10.0.0.2"}}}, "wss://"),
        ("{token: 'hunter2',,}", "line 1"),
        ("[]", "write an object"),
    ],
)
def test_a_fault_in_their_file_names_it(load, theirs, words):
    with pytest.raises(UserError, match=rf"openclaw\.json.*{words}") as error:
        load(theirs)
    assert "hunter2" not in str(error.value)


def test_skill_installs_and_names_what_would_keep_agents_from_it(load, tmp_path, monkeypatch):
    load({"agents": {"entries": {"main": {"skills": ["github"]}, "free": {}}}})
    config, heartbeat = (
        tmp_path / "claw/openclaw.json",
        tmp_path / "claw/workspace/HEARTBEAT-TASK.md",
    )
    heartbeat.parent.mkdir()
    heartbeat.write_text(own := "1. 读取 task-progress.json\n")
    monkeypatch.chdir(tmp_path)
    before = config.read_bytes()

    def skill(*arguments):
        return CliRunner().invoke(main, ["skill", *arguments], env={"PHASEGATE_HOME": "home"})

    assert 'agents.entries.main.skills to ["github", "phasegate"]' in skill().output
    assert heartbeat.read_text() == own
    assert [skill("--heartbeat").output.count("Added them") for _ in range(2)] == [1, 0]
    assert (heartbeat.read_text().endswith(own), config.read_bytes()) == (True, before)
    (tmp_path / "claw/skills/phasegate/SKILL.md").write_text("mine")
    assert [skill().exit_code, skill("--force").exit_code] == [2, 0]


def test_secrets_are_found_wherever_and_however_openclaw_keeps_them(load):
    theirs = {
        "gateway": {"auth": {"token": "$GATE"}},
        "plugins": {"entries": [{"search": {"apiKey": "sk-search-12345"}}]},
        "agents": {"entries": {"main": {"keywords": ["marketing"]}}},
    }
    settings = load(theirs, {".env": "GATE=gateway-secret"})
    assert settings.gateway.auth == {"token": "gateway-secret"}
    assert ("sk-search-12345" in settings.secrets, "marketing" in settings.secrets) == (True, False)


def test_a_channel_with_no_token_of_its_own_uses_the_exported_one(load):
    settings = load({"channels": {"telegram": {"enabled": True}}})
    assert "OpenClaw uses this bot too" in settings.problem_of(settings.accounts[0])


def test_an_include_may_come_from_a_root_that_openclaw_allows(load, tmp_path):
    (tmp_path / "agents.json5").write_text("{entries: {writer: {}}}")
    files = {".env": f"OPENCLAW_INCLUDE_ROOTS={tmp_path}"}
    assert "writer" in load({"agents": {"$include": "../agents.json5"}}, files).team.agents
