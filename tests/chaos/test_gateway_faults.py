"""The gateway misbehaves. Each fault ends in recovery or a clear message, and allows nothing."""

import json
import re
import time
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from bot.openclaw.connection import Refused
from bot.openclaw.transcript import Transcript
from bot.sandbox.gateway.simulator import GatewaySimulator
from tests.chaos.form import sized
from tests.chaos.garbling import garbled
from tests.desk import FREE, driven
from tests.office import AMY, HOUR

STARTING = ("gateway starting", "UNAVAILABLE")
WRONG_TOKEN = {"details": {"code": "AUTH_TOKEN_MISMATCH"}}


@pytest.fixture
async def gateway(office):
    async with GatewaySimulator() as gateway:
        yield gateway
        await office.stop_bot()
    assert gateway.violations == []


@pytest.fixture
def quick_pings(monkeypatch):
    monkeypatch.setattr("bot.openclaw.connection._PING_SECONDS", 0.6)


@pytest.fixture
async def chat(office, gateway):
    theirs = {"gateway": {"port": gateway.port, "auth": {"token": gateway.token}}}
    (office.folder / "openclaw.json").write_text(json.dumps(theirs))
    await office.open("telegram", openclaw={"config": "openclaw.json", "execApprovals": True})
    await gateway.until(lambda: gateway.connected == 2 and calls(gateway, "exec.approval.list"))
    return office.groups["telegram"]


def calls(gateway, method):
    return [call for call in gateway.calls if call.method == method]


def echo(turn):
    turn.reply(f"echo {turn.message}.")


def complete(turn):
    Path(re.search(r"checkpoint to (\S+)", turn.message)[1]).write_text('{"status": "completed"}')
    turn.reply("Finished.")


async def talk(chat, words):
    await chat.platform.say(AMY, chat.chat, words, mention=True)


@pytest.mark.usefixtures("quick_pings")
async def test_a_connection_that_is_open_but_deaf_is_replaced(office, gateway, chat):
    await talk(chat, "hello")
    await gateway.until(lambda: calls(gateway, "agent.wait"))
    approval = gateway.request_approval("rm -rf build")
    card = await chat.card("rm -rf build")
    gateway.go_deaf()
    gateway.turns[0].reply("Good morning")
    await chat.tap(card, "跳过")
    await chat.post("Good morning")
    assert (await gateway.until(lambda: approval.decision), len(gateway.turns)) == ("deny", 1)


async def test_a_call_that_is_never_answered_is_not_made_twice(gateway, chat, monkeypatch):
    monkeypatch.setattr("bot.openclaw.connection._ANSWER_SECONDS", 1)
    gateway.on_turn = echo
    gateway.forge_next_answer("agent", lambda true: true | {"id": "to no call"})
    await talk(chat, "hello")
    await chat.post("echo hello")
    assert (len(calls(gateway, "agent")), len(calls(gateway, "connect")) > 2) == (1, True)


async def test_a_token_that_is_rejected_once(gateway, chat, caplog):
    gateway.on_turn = echo
    for _ in range(2):
        gateway.refuse_next("connect", "unauthorized", "INVALID_REQUEST", **WRONG_TOKEN)
    gateway.drop_connections()
    await talk(chat, "hello")
    await chat.post("echo hello")
    assert "AUTH_TOKEN_MISMATCH" in caplog.text


async def test_a_wait_that_it_asks_for_is_kept(gateway, chat):
    began = []
    gateway.on_turn = lambda turn: began.append(time.monotonic()) or echo(turn)
    gateway.refuse_next("agent", *STARTING, retryAfterMs=700)
    asked = time.monotonic()
    await talk(chat, "hello")
    await chat.post("echo hello")
    assert began[0] - asked >= 0.7


async def test_a_gateway_that_lets_us_in_and_serves_nothing_is_reported(gateway, chat, monkeypatch):
    monkeypatch.setattr("bot.openclaw.gateway._LONGEST_WAIT", 0.01)
    gateway.on_turn = echo
    for _ in range(25):
        gateway.refuse_next("agent", *STARTING)
    await talk(chat, "hello")
    await chat.post("echo hello")
    assert (len(chat.said("openclaw gateway start")), len(gateway.turns)) == (1, 1)


async def test_an_answer_that_was_cut_inside_an_emoji_is_shown(gateway, chat):
    gateway.on_turn = lambda turn: turn.reply("Good morning \ud83d")
    await talk(chat, "hello")
    await chat.post("Good morning ?")


async def test_an_answer_with_nothing_to_show_still_gets_a_word_back(gateway, chat):
    gateway.on_turn = lambda turn: turn.reply("\x00")
    await talk(chat, "hello")
    await chat.post("main")


async def test_a_history_that_cannot_be_read_is_told_and_nothing_is_sent_twice(gateway, chat):
    gateway.lose_next_answer("agent")
    gateway.forge_next_answer("chat.history", lambda true: true | {"payload": {}})
    await talk(chat, "hello")
    await chat.post("chat.history cannot be read")
    assert len(calls(gateway, "agent")) == 1


async def test_one_unreadable_approval_holds_up_no_other(gateway, chat, caplog):
    unreadable = gateway.request_approval("ls", agent=["main"])
    gateway.request_approval("pwd")
    assert ([await chat.card("$ pwd")], unreadable.id in caplog.text) == (chat.cards, True)


async def test_a_list_of_approvals_that_is_refused_is_asked_for_again(gateway, chat):
    gateway.refuse_next("exec.approval.list", "not now", "INVALID_REQUEST")
    gateway.request_approval("pwd")
    await chat.card("$ pwd")


async def test_silence_allows_no_command(office, gateway, chat):
    approval = gateway.request_approval("rm -rf build")
    card = await chat.card("rm -rf build")
    await office.pass_time(3 * HOUR)
    assert (approval.decision in (None, "deny"), card.buttons) == (True, [])


async def test_an_approval_that_a_crash_forgot_says_so_on_its_card(gateway, chat):
    approval = gateway.request_approval("rm -rf build")
    card = await chat.card("rm -rf build")
    await gateway.stop()
    await chat.tap(card)
    await gateway.start()
    await chat.post("unknown or expired approval id")
    assert approval.decision is None


async def test_garbled_frames_do_not_end_the_connection(gateway, chat, record_property):
    random, count = Random(1), sized(500, 50_000)
    samples = [
        {"type": "event", "event": "tick", "payload": {"ts": 1}, "seq": 1},
        {"type": "res", "id": "old", "ok": False, "error": {"code": "X", "details": {"code": "Y"}}},
    ]
    for _ in range(count):
        text = json.dumps(garbled(random.choice(samples), random))
        gateway.send_raw(text[: random.randrange(len(text))] if random.random() < 0.2 else text)
    gateway.send_raw("[" * 100_000)
    gateway.on_turn = echo
    await talk(chat, "hello")
    await chat.post("echo hello")
    assert len(calls(gateway, "connect")) == 2
    record_property("garbled frames", count)


async def test_each_message_gets_a_word_back_whatever_the_answers(gateway, chat, record_property):
    random, count = Random(2), sized(15, 300)

    def forge(true):
        if random.random() < 0.1:
            return {"ok": False, "error": garbled({"message": "no", "details": {}}, random)}
        return true | {"payload": garbled(true["payload"], random)}

    gateway.on_turn = echo
    for number in range(count):
        for method in ("agent", "agent.wait", "chat.history"):
            gateway.forge_next_answer(method, forge)
        message = await chat.platform.say(AMY, chat.chat, f"m{number}", mention=True)
        await chat.platform.until(lambda m=message: [p for p in chat.posts if p.reply_to == m.id])
    assert len(gateway.turns) == count
    record_property("messages answered", count)


def test_a_garbled_history_is_read_or_refused(record_property):
    random, seen = Random(3), Counter()
    history = {
        "messages": [
            {"role": "user", "content": "hi", "idempotencyKey": "k:user"},
            {"role": "user", "content": "go on", "provenance": {"kind": "internal_system"}},
            {"role": "assistant", "stopReason": "stop", "content": [{"type": "text", "text": "a"}]},
        ],
        "sessionInfo": {"status": "done", "hasActiveRun": False, "lastRunError": ""},
        "pendingInputs": {"items": [{"runId": "other", "state": "queued"}]},
        "inFlightRun": {"runId": "other"},
    }
    for _ in range(sized(2000, 50_000)):
        try:
            read = Transcript(garbled(garbled(history, random), random), "k")
        except Refused:
            seen["refused"] += 1
        else:
            assert {type(text) for text in (read.answer, read.error, read.running)} == {str}
            seen["read"] += 1
    assert seen["read"] > seen["refused"] > 0
    record_property("garbled histories", dict(seen))


@pytest.mark.usefixtures("quick_pings")
async def test_a_storm_runs_each_phase_once(office, gateway, chat, record_property):
    random, struck, count = Random(4), Counter(), sized(5, 45)

    async def crash():
        await gateway.stop()
        await gateway.start()

    async def restart():
        await office.stop_bot()
        office.clock.move(60)  # a new process does not know how much the last has sent
        await office.start()

    def method():
        return random.choice(["agent", "agent.wait", "chat.history", "connect"])

    faults = {
        "deaf": gateway.go_deaf,
        "dropped": gateway.drop_connections,
        "answer lost": lambda: gateway.lose_next_answer(method()),
        "unavailable": lambda: gateway.refuse_next(method(), *STARTING, retryAfterMs=50),
        "token rejected once": lambda: gateway.refuse_next(
            "connect", "no", "INVALID_REQUEST", **WRONG_TOKEN
        ),
        "junk": lambda: gateway.send_raw("]"),
        "results forgotten": gateway.forget_results,
        "gateway crash": crash,
        "bot restart": restart,
    }

    async def strike():
        fewest = min(struck[name] for name in faults)
        struck[name := random.choice([name for name in faults if struck[name] == fewest])] += 1
        if going := faults[name]():
            await going

    for number in range(count):
        await strike()
        await office.put(driven(FREE, taskId=f"t{number}"))
        await gateway.until(lambda n=number: gateway.turns[n:], timeout=60)
        await strike()
        complete(gateway.turns[number])
        await office.work()
        assert (len(gateway.turns), office.statuses) == (number + 1, "completed")
    record_property("phases, each run once", count)
    record_property("faults set", f"{struck.total()}, of {len(struck)} kinds")
