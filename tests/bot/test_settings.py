import json
from dataclasses import astuple
from pathlib import Path

import pytest

from bot.errors import UserError
from bot.settings.environment import NAMES
from bot.settings.load import load_settings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(config=None, dotenv=None, **variables):
        if config is not None:
            text = config if isinstance(config, str) else json.dumps(config)
            (tmp_path / "phasegate.json5").write_text(text)
        if dotenv is not None:
            (tmp_path / ".env").write_bytes(dotenv)
        return load_settings({"PHASEGATE_HOME": "home", **variables}, tmp_path)

    return load


def test_variables_alone_as_notepad_saves_them(load, tmp_path):
    text = "TELEGRAM_BOT_TOKEN=1:a\r\nTELEGRAM_CHATS=-1，-2, \r\nexport TELEGRAM_APPROVERS='7'\r\n"
    settings = load(dotenv=text.encode("utf-8-sig"), PHASEGATE_LANGUAGE="EN", PHASEGATE_TASKS="t")
    assert settings.team.accounts == {("telegram", "default"): ("-1", "-2")}
    assert settings.team.approver("telegram", ("7",))
    assert (settings.team.voice.language, settings.tasks) == ("en", [tmp_path / "t"])


def test_the_example_env_loads_and_names_every_variable(load):
    example = (ROOT / ".env.example").read_bytes()
    assert load(dotenv=example).warnings == []
    assert [name for name in NAMES if f"{name}=".encode() not in example] == []


KEYS = {"appId": "cli_a", "appSecret": "${SECRET}"}


@pytest.mark.parametrize(
    ("feishu", "name"),
    [
        (KEYS | {"domain": "Lark", "dmPolicy": "allowlist", "defaultAccount": "x"}, "default"),
        ({"domain": "lark", "accounts": {"Work Bot": KEYS, "off": {"enabled": False}}}, "work-bot"),
        ({"domain": "lark", "accounts": [KEYS | {"id": "w"}]}, "w"),
        ([KEYS | {"account": "w", "domain": "lark"}], "w"),
        (KEYS | {"domain": "lark", "appSecret": {"source": "env", "id": "SECRET"}}, "default"),
    ],
)
def test_accounts_in_every_shape_that_users_paste(load, feishu, name):
    [account] = load({"channels": {"feishu": feishu}}, SECRET="s3").accounts
    assert (account.account_id, account.secret, account.problem) == (name, "s3", None)
    assert account.base_url == "https://open.larksuite.com"


def test_shorthands_for_peer_bindings(load):
    topics = {"groups": {"-1": {"topics": {"7": {"agentId": "b"}}}}}
    channels = {"feishu": KEYS | {"defaultAgentForGroup": {"oc_1": "a"}}, "telegram": topics}
    seats = load({"channels": channels}).team.seats
    assert [(s.place.peer_id, s.agent) for s in seats] == [("oc_1", "a"), ("-1:topic:7", "b")]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"aprovers": {}}, 'did you mean "approvers"'),
        ({"approvers": {"a": {"telegram": 1, "agent": ["x"]}}}, 'approvers.a: unknown key "agent"'),
        ({"channels": {"telegram": {"botToken": "hunter2", "chat": 1}}}, 'did you mean "chats"'),
        ({"userPreferences": {"fallbackTimout": 1}}, 'did you mean "fallbackTimeout"'),
        ({"approvers": {"a": {"telegram": "@amy"}}}, "approvers.a.telegram: a Telegram user id is"),
        ({"approvers": {"a": {"telegram": 1087968824}}}, "anonymous"),
        ({"approvers": {"auto": {"telegram": 1}}}, 'any name but "auto"'),
        ({"approvers": {"a": {"telegram": "${ME}"}}}, "${ME} is not set"),
        ({"tasks": ["${WORK}/x"]}, "${WORK} is not set"),
        ({"timezone": "Beijing"}, "timezone: write an IANA time zone"),
        ({"channels": {"feishu": {"domain": "http://example.com"}}}, "https://"),
        ({"channels": {"telegram": {"proxy": "u:hunter2@host"}}}, "socks5://HOST:PORT"),
        (
            {
                "agents": {"entries": {"a": {}}},
                "bindings": [{"agentId": "b", "match": {"channel": "x"}}],
            },
            'no agent "b"',
        ),
        ('{\n secret: "hunter2"\n tasks: []}', "line 3"),
        ({"userPreferences": {"fallbackStrategies": {"noncritcal": "ask_user"}}}, '"nonCritical"'),
        ({"channels": {"telegram": {"proxy": "socks5://u:hunter2#x@h:1"}}}, "%23"),
        ({"channels": {"feishu": [KEYS, KEYS]}}, "a name of its own"),
        ({"channels": {"lark": KEYS}}, 'domain: "lark"'),
        ({"agents": {"$include": "./agents.json5"}}, "$include: there is no file"),
        ("[]", "write an object"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix_but_no_secret(load, config, message):
    with pytest.raises(UserError, match=r"phasegate\.json5") as error:
        load(config)
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)


def test_mistakes_in_a_dot_env(load):
    assert 'did you mean "TELEGRAM_CHATS"' in load(dotenv=b"TELEGRAM_CHAT=-1").warnings[0]
    with pytest.raises(UserError, match=r"\.env: FEISHU_CHATS: a Feishu chat id starts with oc_"):
        load(dotenv=b"FEISHU_CHATS=ops")
    with pytest.raises(UserError, match="save it as UTF-8"):
        load(dotenv="A=1".encode("utf-16"))
    [account] = load(dotenv="TELEGRAM_BOT_TOKEN=“1:a”".encode()).accounts
    assert "without quotes" in account.problem


def test_chinese_ids_stay_apart(load):
    team = load(
        {
            "agents": {"entries": {"写作": {}, "运维": {}}},
            "approvers": {
                "bo": {"telegram": 2, "agents": "写作"},
                "cy": {"telegram": 3, "agents": "*"},
            },
        }
    ).team
    assert [each.covers("运维") for each in team.approvers] == [False, True]


def test_a_token_file_is_beside_the_config(load, tmp_path):
    config = {"channels": {"telegram": {"tokenFile": "token"}}}
    assert "tokenFile" in load(config).accounts[0].problem
    (tmp_path / "token").write_text("1:a\n")
    assert load(config).accounts[0].token == "1:a"


HOOKED = {"botToken": "1:a", "webhookUrl": "https://gate.example/hook"}
SEALED = {"appId": "cli_a", "appSecret": "s", "connectionMode": "webhook", "encryptKey": "key"}


def test_webhooks_have_openclaws_defaults_and_their_secrets_are_kept(load):
    telegram = HOOKED | {"webhookSecret": "hush", "webhookCertPath": "theirs.pem"}
    feishu = SEALED | {"verificationToken": "token"}
    settings = load({"channels": {"feishu": feishu, "telegram": telegram}})
    assert [astuple(account.webhook) for account in settings.accounts] == [
        ("127.0.0.1", 3000, "/feishu/events", None),
        ("127.0.0.1", 8787, "/telegram-webhook", "https://gate.example/hook"),
    ]
    assert {"key", "token", "hush"} <= set(settings.secrets)
    assert [account.problem for account in settings.accounts] == [None, None]


@pytest.mark.parametrize(
    ("channels", "problem"),
    [
        ({"feishu": SEALED | {"encryptKey": ""}}, "encryptKey is missing"),
        ({"feishu": SEALED | {"encryptKey": "${UNSET}"}}, "needs the variable UNSET"),
        ({"feishu": SEALED | {"verificationToken": "${UNSET}"}}, "needs the variable UNSET"),
        ({"telegram": HOOKED | {"webhookUrl": "${UNSET}"}}, "needs the variable UNSET"),
        ({"telegram": HOOKED | {"webhookSecret": "${UNSET}"}}, "needs the variable UNSET"),
        ({"telegram": HOOKED | {"webhookSecret": "a b"}}, "webhookSecret may have"),
    ],
)
def test_a_webhook_without_sound_keys_is_not_started(load, channels, problem):
    assert problem in load({"channels": channels}).accounts[0].problem


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"webhookUrl": "http://gate.example/hook"}, "https://"),
        ({"webhookPath": "hook"}, "write a path"),
        ({"webhookPort": 0}, "webhookPort"),
        ({"webhookHost": ""}, "webhookHost"),
        ({"accounts": {"b": {"botToken": "2:b"}}}, "telegram:b and .* its own webhookPath"),
        ({"accounts": {"b": {"botToken": "2:b", "webhookPath": "/b"}}}, "its own webhookUrl"),
    ],
)
def test_a_webhook_that_cannot_work_is_refused(load, keys, fix):
    with pytest.raises(UserError, match=fix):
        load({"channels": {"telegram": HOOKED | keys}})
