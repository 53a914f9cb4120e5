"""The bot on the gateway simulator. `make interop` takes the same paths on the real gateway."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest

from bot.sandbox.gateway.simulator import GatewaySimulator
from bot.skill import HEARTBEAT
from tests.desk import ASKS, CRITICAL, FREE, driven, task
from tests.office import AMY, EVE, ROOT


@pytest.fixture
async def gateway(office):
    async with GatewaySimulator() as gateway:
        yield gateway
        await office.stop_bot()
    assert gateway.violations == []


@pytest.fixture
def connect(office, gateway):
    async def connect(channel="telegram", **more):
        theirs = {
            "gateway": {"port": gateway.port, "auth": {"token": gateway.token}},
            "agents": {"entries": {"main": {"default": True}, "writer": {}, "removed": {}}},
        }
        (office.folder / "openclaw.json").write_text(json.dumps(theirs))
        await office.open(channel, openclaw={"config": "openclaw.json", **more})
        return office.groups[channel]

    return connect


async def turn(gateway, number=0):
    return (
        await gateway.until(lambda: [t for t in gateway.turns[number:] if t.state == "running"])
    )[0]


def complete(turn, message="done"):
    path = Path(re.search(r"checkpoint to (\S+)", turn.message)[1])
    path.write_text(json.dumps({"status": "completed", "result": {"message": message}}))
    turn.reply("Finished.")


async def following(gateway):
    """Until the bot, on a new connection, has looked at where its turn is."""

    def since_it_connected():
        return " ".join(call.method for call in gateway.calls).rpartition("connect")[2].split()

    await gateway.until(lambda: "chat.history" in since_it_connected())


async def test_phases_run_on_agents_with_results_and_the_comment(office, gateway, connect):
    chat = await connect()
    await office.put(driven(FREE | {"task": "Research tea"}, CRITICAL | {"agentId": "writer"}))
    complete(first := await turn(gateway), "green sells")
    await chat.card("green sells")
    assert ("Research tea" in first.message, len(gateway.turns)) == (True, 1)
    await chat.say("/approve 短一点")
    complete(second := await turn(gateway, 1))
    await office.work()
    assert all(words in second.message for words in ("短一点", "green sells", "p2-cache.json"))
    assert (second.agent, office.statuses) == ("writer", "completed completed")


async def test_a_turn_without_a_checkpoint_is_a_failed_attempt(office, gateway, connect):
    chat, gateway.on_turn = await connect(), lambda turn: turn.reply("All done, trust me")
    await office.drive(driven(FREE))
    assert (office.statuses, "trust me" in chat.cards[0].text) == ("failed", True)


async def test_stop_and_the_timeout_end_the_turn(office, gateway, connect, monkeypatch):
    monkeypatch.setattr("bot.runners.agent._LOOK_SECONDS", 0)
    chat = await connect()
    await office.put(driven(FREE))
    await turn(gateway)
    await chat.say("/stop")
    await office.work()
    await office.drive(driven(FREE | {"timeout": 50}, taskId="slow"))
    assert ([t.state for t in gateway.turns], office.statuses) == (["aborted"] * 2, "failed")


@pytest.mark.parametrize("crash", ["bot", "gateway", "answer", "both, for long"])
async def test_no_crash_starts_an_attempt_twice(office, gateway, connect, crash):
    await connect()
    if crash == "answer":
        gateway.lose_next_answer("agent")
    await office.put(driven(FREE))
    running = await turn(gateway)
    if crash.startswith(("bot", "both")):
        await office.stop_bot()
    if crash.startswith(("gateway", "both")):
        await gateway.stop()
        await gateway.start()
    if crash.startswith("both"):
        complete(running)
        gateway.forget_results()
    if crash.startswith(("bot", "both")):
        await office.start()
    if running.state == "running":
        await following(gateway)
        complete(running)
    await office.work()
    assert (len(gateway.turns), office.statuses) == (1, "completed")


async def test_an_attempt_waits_for_its_subagents(office, gateway, connect):
    await connect()
    await office.put(driven(FREE | {"maxRetries": 1}))
    gateway.delegate(running := await turn(gateway))
    await following(gateway)
    gateway.resume()
    complete(running)
    await office.work()
    assert (len(gateway.turns), office.statuses) == (1, "completed")


async def test_stop_ends_an_attempt_that_waits_for_subagents(office, gateway, connect):
    chat = await connect()
    await office.put(driven(FREE))
    gateway.delegate(running := await turn(gateway))
    await following(gateway)
    await chat.say("/stop")
    await office.work()
    assert running.state == "aborted"


async def test_a_talk_is_answered_after_its_subagents(gateway, connect):
    chat = await connect()
    await chat.say("hello", mention=True)
    gateway.delegate(asked := await turn(gateway))
    await following(gateway)
    gateway.resume()
    asked.reply("Good morning")
    await chat.post("Good morning")


async def test_a_wake_does_not_wait_for_the_subagents_of_the_last(office, gateway, connect):
    chat = await connect()
    await office.put(task(ASKS, ASKS, ASKS))
    await chat.tap(await chat.card(), "跳过")
    gateway.delegate(await turn(gateway))
    await chat.tap(await chat.card(), "跳过")
    await gateway.until(lambda: gateway.turns[1:])


async def test_a_reset_from_the_chat_is_refused(gateway, connect):
    chat = await connect(execApprovals=True)
    await chat.say("/reset", mention=True)
    await chat.post("operator.admin")
    assert gateway.turns == []


async def test_a_critical_turn_that_a_restart_ended_asks_again(office, gateway, connect):
    chat = await connect()
    await office.put(driven(CRITICAL))
    await chat.tap(await chat.card())
    await turn(gateway)
    await gateway.stop(gracefully=True)
    await gateway.start()
    await office.work()
    assert (len(gateway.turns), len(chat.cards), office.statuses) == (1, 1, "pending")


async def test_a_message_that_a_crash_drops_from_the_queue_is_sent_again(office, gateway, connect):
    chat = await connect()
    await office.put(task(ASKS, sessionKey="agent:main:telegram:group:-1001"))
    await chat.tap(await chat.card())
    wake = await turn(gateway)
    await chat.say("hello", mention=True)
    await gateway.until(lambda: gateway.turns[1:])
    await gateway.stop()
    await gateway.start()
    wake.reply("On it")
    (await turn(gateway, 1)).reply("Good morning")
    await chat.post("Good morning")
    assert chat.said("On it") == []


async def test_an_agent_that_the_gateway_lacks_is_named(office, connect):
    chat = await connect()
    await office.drive(driven(FREE | {"agentId": "removed", "maxRetries": 3}))
    assert (office.file["phases"]["p1"].get("retries", 0), "removed" in chat.cards[0].text) == (
        0,
        True,
    )


async def test_a_wake_waits_for_a_stopped_gateway_and_says_so_once(office, gateway, connect):
    await gateway.stop()
    chat = await connect()
    await office.put(task(ASKS, ASKS, ASKS))
    for _ in range(2):
        await chat.tap(await chat.card(), "跳过")
    await chat.post("openclaw gateway start")
    await office.stop_bot()
    await gateway.start()
    await office.start()
    wake = await turn(gateway)
    assert (wake.session, "do not run: p1, p2" in wake.message) == ("agent:main:main", True)
    assert (len(gateway.turns), len(chat.said("openclaw gateway start"))) == (1, 1)


async def test_a_wrong_token_is_told_with_the_fix(gateway, connect, caplog):
    chat = await connect(token="not-the-right-token")
    await chat.say("hello", mention=True)
    assert "gateway.auth" in (await chat.post("AUTH_TOKEN_MISMATCH")).text
    assert (gateway.turns, "not-the-right-token" in caplog.text) == ([], False)
    gateway.violations.clear()


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_mention_is_answered_in_pieces_with_a_sign_of_work(
    office, gateway, connect, channel
):
    chat = await connect(channel)
    await chat.say("hi", who=EVE, mention=True)
    message = await chat.platform.say(AMY, chat.chat, "写一首诗", mention=True)
    asked = await turn(gateway)
    await chat.platform.until(
        lambda: [c for c in chat.platform.calls if c.method in ("react", "sendChatAction")]
    )
    asked.reply(f"**Title** {gateway.token}\n\n" + "长句。" * 3000 + "\n\nThe end")
    await chat.post("The end")
    pieces = [post.text for post in chat.posts if post.reply_to == message.id]
    assert ([t.message for t in gateway.turns], message.reactions) == (["写一首诗"], [])
    assert ("Title [secret]" in pieces[0], sum(p.count("长") for p in pieces)) == (True, 3000)


async def test_a_talk_survives_a_restart_of_both_and_is_sent_once(office, gateway, connect):
    chat = await connect()
    await chat.say("hello", mention=True)
    asked = await turn(gateway)
    await office.stop_bot()
    await gateway.stop()
    await gateway.start()
    await office.start()
    await following(gateway)
    asked.reply("Good morning")
    await chat.post("Good morning")
    assert len(gateway.turns) == 1


@pytest.mark.parametrize(
    ("channel", "label", "decision"),
    [("feishu", "确认", "allow-once"), ("telegram", "跳过", "deny")],
)
async def test_openclaws_command_approvals(office, gateway, connect, channel, label, decision):
    chat = await connect(channel, execApprovals=True)
    await gateway.until(lambda: gateway.connected == 2)
    ours, other = gateway.request_approval("rm -rf build"), gateway.request_approval("ls")
    card, other_card = await chat.card("rm -rf build"), await chat.card("$ ls")
    gateway.resolve_elsewhere(other, "deny")
    await chat.platform.until(lambda: not other_card.buttons)
    await office.stop_bot()
    await office.start()
    await chat.tap(card, label, who=EVE)
    assert (ours.decision, chat.cards) == (None, [card])
    await chat.tap(card, label)
    assert await gateway.until(lambda: ours.decision) == decision


async def test_a_command_is_shown_with_the_variables_that_it_sets(gateway, connect):
    chat = await connect(execApprovals=True)
    await gateway.until(lambda: gateway.connected == 2)
    gateway.request_approval("make", envKeys=["CC", "DESTDIR"])
    assert "env: CC, DESTDIR" in (await chat.card("$ make")).text


async def test_a_command_that_cannot_be_shown_whole_gets_no_card(office, gateway, connect):
    chat = await connect(execApprovals=True)
    await gateway.until(lambda: gateway.connected == 2)
    gateway.request_approval("ls" + "\n" * 200_000 + "rm x")
    await chat.post("太长")
    gateway.request_approval("pwd")
    assert ([await chat.card("pwd")], len(chat.said("太长"))) == (chat.cards, 1)


async def test_a_wake_that_fails_is_tried_again_and_then_told(
    office, gateway, connect, monkeypatch
):
    monkeypatch.setattr("bot.openclaw.messenger._WAKE_WAITS", (0, 0))
    chat, gateway.on_turn = await connect(), lambda turn: turn.fail("rate limit")
    await office.put(task(ASKS, ASKS, ASKS))
    for told in (1, 2):
        await chat.tap(await chat.card(), "跳过")
        await chat.platform.until(lambda told=told: len(chat.said("rate limit")) == told)
    assert (len(gateway.turns), chat.said("agentId")) == (4, [])


async def test_command_approvals_are_opt_in(gateway, connect):
    await connect()
    await gateway.until(lambda: gateway.connected)
    assert "operator.admin" not in str(gateway.calls)


async def test_a_heartbeat_with_our_lines_starts_only_what_is_approved(office, connect):
    """It does to each pending phase what the lines say, with the very command in them."""
    command = re.search(r"`phasegate (wait .+?)`", HEARTBEAT.read_text())[1].replace("5s", "0")
    variables = {
        "PHASEGATE_HOME": str(office.folder / "home"),
        "PYTHONPATH": str(ROOT),
        "PATH": os.defpath,
    }

    async def beat():
        for key in [
            k for k, phase in office.file["phases"].items() if phase["status"] == "pending"
        ]:
            words = command.replace("FILE", str(office.path)).replace("PHASE_KEY", key).split()
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bot", *words, env=variables
            )
            if await process.wait() == 0:
                (document := office.file)["phases"][key]["status"] = "completed"
                office.write(document)
        await office.settle()
        return office.statuses

    chat = await connect()
    office.write(task(FREE, CRITICAL, ASKS))
    assert await beat() == "completed pending pending"
    await chat.tap(await chat.card(), "跳过")
    assert await beat() == "completed skipped pending"
    await chat.tap(await chat.card())
    assert (await beat(), chat.said("🚨")) == ("completed skipped completed", [])
