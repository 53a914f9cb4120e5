import json
import os
import socket

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.home import Home
from bot.sandbox.gateway.simulator import GatewaySimulator
from bot.sandbox.telegram.simulator import TelegramSimulator
from bot.setup.local import check_settings
from bot.skill import HEARTBEAT, SKILL
from cards.wording.setup import SetupVoice
from handlers.events import Deaf
from tests.office import AMY, EVE, case


@pytest.fixture
def faults(command):
    """The checks that did not pass, by their level."""

    async def examine(*more):
        doctor = command("doctor", "--json", "--listen", "0", *more)
        status, report = await doctor.end(), json.loads(doctor.output)
        found = {c["check"]: c["level"] for c in report["checks"] if c["level"] != "ok"}
        assert all(check["fix"] for check in report["checks"] if check["level"] != "ok")
        assert status == ("failure" in found.values()) == (not report["ok"])
        return found

    return examine


async def call(office, method, **params):
    url = f"{office.telegram.url}/bot{office.groups['telegram'].bot.token}/{method}"
    async with aiohttp.request("POST", url, json=params) as answer:
        return await answer.json()


def use_app(office, **how):
    app = office.groups["feishu"].bot = office.feishu.add_app("new", **how)
    office.feishu.add_group("oc_ops", app)
    office.accounts["feishu"] |= {"appId": app.app_id, "appSecret": app.secret}
    office.configure("feishu")


async def test_a_sound_setup_passes_and_no_update_is_confirmed(office, command):
    office.configure("feishu", "telegram", language="en")
    await office.telegram.say(AMY, "-1001", "确认")
    doctor = command("doctor")
    assert (await doctor.end(), "Failures: 0. Warnings: 0." in doctor.output) == (0, True)
    assert len(office.groups["telegram"].bot.unconfirmed()) == 1
    assert [group.posts for group in office.groups.values()] == [[], []]


async def test_no_bot(faults):
    assert await faults() == {"account.none": "failure", "tasks.none": "warning"}


@pytest.mark.parametrize(
    ("platform", "keys", "check"),
    [
        ("feishu", {"appSecret": "not-the-secret"}, "feishu.rejected"),
        ("feishu", {"appSecret": "${UNSET}"}, "account.incomplete"),
        ("telegram", {"botToken": "12:not-the-token"}, "telegram.rejected"),
    ],
)
async def test_credentials(office, faults, platform, keys, check):
    office.accounts[platform] |= keys
    office.configure(platform)
    assert await faults() == {check: "failure"}


async def test_no_route_to_the_platforms(office, faults):
    async with TelegramSimulator() as gone:
        office.accounts["feishu"]["domain"] = office.accounts["telegram"]["apiRoot"] = gone.url
    office.configure("feishu", "telegram")
    assert await faults() == {"feishu.unreachable": "failure", "telegram.unreachable": "failure"}


@pytest.mark.parametrize(
    ("method", "code", "found"),
    [
        ("endpoint", 1000040351, {"feishu.other_brand": "failure"}),
        ("bot_info", 230006, {"feishu.no_bot": "failure"}),
        ("bot_info", 99991403, {"feishu.quota": "failure"}),
        ("bot_info", 99991672, {"feishu.scope_refused": "failure"}),
        ("bot_info", 424242, {"platform.refused": "failure"}),
        ("scopes", 424242, {"scopes.unknown": "warning"}),
    ],
)
async def test_feishus_refusals(office, faults, method, code, found):
    office.configure("feishu")
    office.feishu.fail_next(method, code=code)
    assert await faults() == found


@pytest.mark.parametrize(
    ("scope", "found"),
    [
        ("im:message:send_as_bot", {"scopes.missing": "failure"}),
        ("im:message.group_msg", {"scopes.bare_words": "warning"}),
        ("im:resource", {"scopes.files": "warning"}),
        ("im:message.reactions:write_only", {"scopes.reactions": "warning"}),
        ("im:chat.members:read", {"chat.unknown": "warning"}),
        ("im:chat:create", {}),
    ],
)
async def test_scopes(office, faults, scope, found):
    use_app(office, lacks=[scope])
    assert await faults() == found


async def test_an_approver_known_by_user_id_needs_one_more_scope(office, faults):
    office.configure("feishu", approvers={"amy": {"feishu": AMY.user_id}})
    assert await faults() == {"scopes.missing": "failure"}


@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_the_bot_is_not_in_its_chat(office, faults, platform):
    group = office.groups[platform]
    group.platform.kick(group.bot, group.chat)
    office.configure(platform)
    assert await faults() == {"chat.absent": "failure"}


async def test_telegram_chats(office, faults):
    bot = office.groups["telegram"].bot
    bot.privacy = True
    office.telegram.add_group("-5", bot)
    office.telegram.migrate("-5", "-1005")
    office.configure(
        channels={"telegram": office.accounts["telegram"] | {"chats": "-1001,-5,7001"}}
    )
    found = {"chat.privacy": "warning", "chat.moved": "warning", "chat.not_started": "failure"}
    assert await faults() == found

    office.configure("telegram")
    office.telegram.fail_next("sendChatAction", status=400, description="not enough rights")
    assert await faults() == {"chat.muted": "failure"}


async def test_a_topic_that_is_no_number(office, faults):
    peer = {"kind": "group", "id": "-1001:topic:news"}
    binding = {"agentId": "main", "match": {"channel": "telegram", "peer": peer}}
    office.configure("telegram", bindings=[binding])
    assert await faults() == {"chat.absent": "failure"}


async def test_another_program_polls_the_bot(office, command):
    office.configure("telegram")
    doctor = command("doctor")
    await office.telegram.until(lambda: office.groups["telegram"].bot.polling)
    await call(office, "getUpdates", offset=1, timeout=1)
    assert (await doctor.end(), "有别的程序在收" in doctor.output) == (1, True)


async def test_a_webhook_is_a_rival_unless_it_is_ours(office, faults, unused_tcp_port):
    office.configure("telegram")
    url = f"{office.feishu.url}/hook"
    await call(office, "setWebhook", url=url)
    assert await faults() == {"rival.webhook": "failure"}

    def expect_it_at(url):
        office.accounts["telegram"] |= {"webhookUrl": url, "webhookPort": unused_tcp_port}
        office.configure("telegram")

    expect_it_at(url)
    assert await faults("--listen", "1") == {}
    assert await faults("--tap") == {"trial.needs_the_bot": "warning"}
    expect_it_at(f"{url}/new")
    assert await faults() == {"webhook.elsewhere": "warning"}
    await call(office, "deleteWebhook")
    assert await faults() == {"webhook.unset": "warning"}

    async with TelegramSimulator() as gone:
        expect_it_at(gone.url)
    await call(office, "setWebhook", url=gone.url)
    await office.telegram.say(AMY, "-1001", "hello")
    await office.telegram.until(lambda: office.telegram.webhook_deliveries)
    while "last_error_message" not in (await call(office, "getWebhookInfo"))["result"]:
        pass
    assert await faults() == {"webhook.failing": "failure"}


async def test_a_feishu_webhook_needs_a_key_and_a_port_but_no_socket(
    office, faults, unused_tcp_port
):
    def configure(**keys):
        office.accounts["feishu"] |= keys
        office.configure("feishu")

    configure(connectionMode="webhook", webhookPort=unused_tcp_port)
    assert await faults() == {"account.incomplete": "failure"}
    configure(encryptKey="the-encrypt-key")
    assert await faults() == {}
    assert await faults("--tap") == {"trial.needs_the_bot": "warning"}
    assert "endpoint" not in [call.method for call in office.feishu.calls]
    with socket.create_server(("127.0.0.1", unused_tcp_port)):
        assert await faults() == {"webhook.no_port": "failure"}


async def test_a_feishu_webhook_needs_the_scope_that_gives_its_address(
    office, faults, unused_tcp_port
):
    use_app(office, lacks=["application:application:self_manage"])
    assert await faults() == {}
    webhook = {"connectionMode": "webhook", "webhookPort": unused_tcp_port, "encryptKey": "the-key"}
    office.accounts["feishu"] |= webhook
    office.configure("feishu")
    assert await faults() == {"scopes.missing": "failure"}


async def test_one_bot_under_two_names(office, faults):
    account = office.accounts["feishu"] | {"chats": "oc_ops"}
    office.configure(channels={"feishu": {"accounts": {"a": account, "b": account}}})
    assert await faults() == {"rival.twice": "failure"}


async def test_folders_files_and_schedules(office, faults, monkeypatch):
    office.path.parent.mkdir()
    office.path.write_text('{"taskId": "t", "phases": {')
    schedules = [{"plan": "daily", "cron": "0 9 * * *"}]
    office.configure("feishu", tasks="tasks,gone", schedules=schedules, http={"host": "10.0.0.1"})
    access = os.access  # root may write anywhere
    monkeypatch.setattr(os, "access", lambda path, how: how != os.W_OK and access(path, how))
    assert await faults() == {
        "http.open": "warning",
        "tasks.read_only": "failure",
        "tasks.missing": "failure",
        "tasks.stuck": "warning",
        "schedule.broken": "failure",
    }


async def test_the_gateway(office, faults):
    async with GatewaySimulator() as gateway:
        office.configure("feishu", openclaw={"url": gateway.url, "token": gateway.token})
        assert await faults() == {}
        office.configure("feishu", openclaw={"url": gateway.url, "token": "not-the-token"})
        assert await faults() == {"openclaw.auth": "failure"}
        await gateway.stop()
        assert await faults() == {"openclaw.down": "failure"}


async def test_a_gateway_that_wants_pairing(office, faults):
    async def refuse(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "event", "payload": {"nonce": "n", "ts": 1}})
        error = {"code": "NOT_PAIRED", "message": "pairing required"}
        await socket.send_json({"id": (await socket.receive_json())["id"], "error": error})
        return socket

    async with RawTestServer(refuse, host="127.0.0.1") as gateway:
        office.configure("feishu", openclaw={"url": f"ws://127.0.0.1:{gateway.port}"})
        assert await faults() == {"openclaw.refused": "failure"}


def beside_openclaw(office, config, files=(), **ours):
    files = {"skills/phasegate/SKILL.md": SKILL.read_text(), **dict(files)}
    for name, text in {"openclaw.json": json.dumps(config), **files}.items():
        (path := office.folder / "claw" / name).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            path.write_text(text)
    office.configure("feishu", openclaw={"config": "claw/openclaw.json"} | ours)


async def test_openclaws_bots_and_chats(office, faults):
    peer = {"channel": "feishu", "peer": {"kind": "group", "id": "oc_theirs"}}
    async with GatewaySimulator() as gateway:
        address = {"url": gateway.url, "token": gateway.token}
        beside_openclaw(office, {"bindings": [{"agentId": "main", "match": peer}]}, **address)
        assert await faults() == {"chat.imported": "warning"}
        beside_openclaw(office, {"channels": {"feishu": office.accounts["feishu"]}}, **address)
        assert await faults() == {"rival.openclaw": "failure"}


def local_faults(office):
    settings = office.settings({})
    found = [each for each in check_settings(settings) if each.level != "ok"]
    voice = SetupVoice(settings.team.voice.language, settings.team.voice.zone)
    assert all(each.text(voice) and each.fix(voice) for each in found)
    return {each.check for each in found}


@pytest.mark.parametrize(
    ("config", "files", "found"),
    [
        ({}, {"workspace/HEARTBEAT.md": HEARTBEAT.read_text()}, set()),
        ({}, {"workspace/HEARTBEAT.md": "Advance task-progress.json"}, {"heartbeat.heedless"}),
        ({}, {"workspace/skills/old/SKILL.md": "Edit task-progress.json"}, {"skill.heedless"}),
        ({}, {"skills/old/SKILL.md/a-folder": ""}, {"skill.unreadable"}),
        ({}, {"skills/phasegate/SKILL.md": None}, {"skill.missing"}),
        ({}, {"skills/phasegate/SKILL.md": "older"}, {"skill.differs"}),
        ({"agents": {"defaults": {"skills": ["other"]}}}, {}, {"skill.filtered"}),
        ({"agents": {"entries": {"Main": {}}}}, {}, {"agent.upper_case"}),
        ({"tools": {"allow": ["exec"], "deny": ["Exec"]}}, {}, {"agent.tool_denied"}),
        ({"bindings": [{"agentId": "main", "match": {"channel": "telegram"}}]}, {}, set()),
        (
            {"bindings": [{"agentId": "ghost", "match": {"channel": "feishu"}}]},
            {},
            {"agent.unknown", "agent.no_chat"},
        ),
    ],
)
async def test_an_openclaw_install(office, config, files, found):
    beside_openclaw(office, config, files)
    assert local_faults(office) == found


def bound(*matches):
    return {
        "bindings": [
            {"agentId": agent, "match": {"channel": "feishu"} | match} for agent, match in matches
        ]
    }


def pair(main=(), writer=(), **rest):
    """Two agents, each with a chat."""
    agents = {"entries": {"main": dict(main), "writer": dict(writer)}} | rest
    return {"agents": agents} | bound(("writer", {"peer": {"kind": "group", "id": "oc_w"}}))


def calls(*agents):
    return {"subagents": {"allowAgents": agents}}


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ({"approvers": {}}, {"approvers.none"}),
        (
            pair() | {"approvers": {"a": {"feishu": "on_1", "agents": "main"}}},
            {"approvers.uncovered"},
        ),
        (bound(("main", {"accountId": "ops"})), {"binding.no_account"}),
        (bound(("main", {"channel": "telegram"})), {"binding.no_account"}),
        (bound(("main", {"guildId": "1"})), {"binding.foreign"}),
        (bound(("main", {"peer": {"kind": "group", "id": "运维群"}})), {"binding.bad_peer"}),
        (bound(("main", {}), ("writer", {})), {"binding.shadowed", "agent.no_chat"}),
        ({"channels": {"feishu": {"appId": "cli_1"}}}, {"agent.no_chats_at_all"}),
        ({"agents": {"list": [{"id": "Main"}]}}, {"agent.upper_case"}),
        (pair(calls("writer", "w*")), set()),
        (pair(calls("writter")), {"agent.unknown"}),
        (pair(calls("writer"), calls("*")), {"agent.cycle"}),
        (pair(calls("*"), calls("*"), accessControl={"writer": {"cannotCall": "main"}}), set()),
        (pair({"agentDir": "a/b"}, {"agentDir": "a/./b/"}), {"agent.shared_dir"}),
        (pair({"tools": {"alsoAllow": ["mcp:x"], "deny": ["mcp:*"]}}), {"agent.tool_denied"}),
    ],
)
async def test_the_team(office, settings, found):
    office.configure("feishu", **settings)
    assert local_faults(office) == found


async def test_beside_a_running_bot_it_neither_polls_nor_connects(office, faults):
    await office.open("feishu", "telegram")
    await office.telegram.until(lambda: office.groups["telegram"].bot.polling)

    def receiving():
        everything = (*office.feishu.calls, *office.telegram.calls)
        return sum(each.method in ("getUpdates", "endpoint") for each in everything)

    before = receiving()
    assert (await faults("--listen", "6"), receiving()) == ({}, before)


async def test_a_running_bot_says_why_it_is_deaf(office, faults):
    await office.open("feishu")
    for problem, check in (("too many connections", "rival.sockets"), ("silent", "link.deaf")):
        await office.app.engine.handle(Deaf("feishu:default", office.clock.now(), problem))
        office.configure("feishu", "telegram")
        assert await faults() == {check: "failure", "link.unknown": "warning"}


async def test_tap_goes_through_a_running_bot(office, group, command):
    doctor = command("doctor", "--tap")
    first = await group.card("1/2")
    await group.say("确认", reply_to=first)
    assert first.buttons  # typing cannot pass for the tap
    await group.platform.tap(AMY, first, "点这里")
    second = await group.card("2/2")
    await group.say("确认", reply_to=second)
    assert (await doctor.end(), doctor.output.count("已收到")) == (0, 2), doctor.output


async def test_tap_withdraws_its_cards_from_a_running_bot(office, command):
    await office.open("telegram")
    doctor = command("doctor", "--tap", "--wait", "0.05")
    assert (await doctor.end(), doctor.output.count("没有收到")) == (1, 2)
    await office.settle()
    assert office.groups["telegram"].cards == []


async def test_tap_explains_200340_and_a_word_that_is_not_heard(office, command):
    use_app(office, gets_clicks=False, hears_all=False)
    doctor = command("doctor", "--tap", "--wait", "0.3")
    card = await office.groups["feishu"].card()
    assert await office.feishu.tap(AMY, card, "确认") is None
    await office.feishu.say(AMY, "oc_ops", "确认")
    assert await doctor.end() == 1
    verdict = doctor.output.partition("没有收到点击")[2]
    assert ("200340" in verdict, "im:message.group_msg" in verdict) == (True, True)
    assert card.buttons == []


async def test_tap_names_someone_who_is_no_approver(office, command):
    office.configure("telegram")
    doctor = command("doctor", "--tap", "--listen", "0", "--wait", "0.5")
    await office.telegram.tap(EVE, await office.groups["telegram"].card(), "确认")
    assert (await doctor.end(), "回答来自 7009" in doctor.output) == (1, True)


async def test_tap_stores_what_it_hears_for_the_bot(office, command):
    group = office.groups["telegram"]
    office.configure("telegram")
    await office.telegram.say(AMY, "-1001", "/id")
    doctor = command("doctor", "--tap", "--listen", "0")
    await office.telegram.tap(AMY, await group.card(), "确认")
    await office.telegram.say(AMY, "-1001", "确认")
    assert (await doctor.end(), group.said("7001")) == (0, [])

    await office.start()
    assert len(group.said("7001")) == 1


async def test_tap_sends_nothing_while_a_real_card_waits_for_a_stopped_bot(office, faults):
    await office.open("telegram")
    await office.put(case("gate-next"))
    await office.stop_bot()
    await office.telegram.say(AMY, "-1001", "确认")
    assert await faults("--tap") == {"trial.requests_open": "warning"}
    assert not Home(office.folder / "home").is_occupied()

    await office.start()
    assert office.confirmation()["status"] == "approved"


async def test_tap_with_nobody_to_ask(office, command, faults):
    office.configure(channels={"feishu": office.accounts["feishu"]}, approvers={})
    assert (await faults("--tap"))["trial.nowhere"] == "warning"
    await office.start()
    doctor = command("doctor", "--tap")
    assert (await doctor.end(), "没有发出测试卡片" in doctor.output) == (1, True)


async def test_tap_to_a_person_outside_the_apps_availability(office, faults):
    office.configure(channels={"feishu": office.accounts["feishu"]})
    office.feishu.fail_next("send", code=230013)
    assert (await faults("--tap"))["feishu.unavailable"] == "failure"
