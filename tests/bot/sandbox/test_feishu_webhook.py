import asyncio
import json
from hashlib import sha256

import pytest
from aiohttp import web
from lark_channel.core.utils.decryptor import AESCipher

from tests.bot.sandbox.conftest import LIN, TEAM, card

KEY, TOKEN = "an encrypt key", "a token"


def opened(body):
    return json.loads(AESCipher(KEY).decrypt_str(json.loads(body)["encrypt"]))


def words(body):
    return json.loads(opened(body)["event"]["message"]["content"])["text"]


async def subscribe(feishu, receiver, key=KEY, status=200, echo=None):
    saving = asyncio.create_task(
        feishu.sim.set_webhook(feishu.app, receiver.url, encrypt_key=key, verification_token=TOKEN)
    )
    headers, body, respond = await receiver.take()
    question = opened(body) if key else json.loads(body)
    assert (question["type"], question["token"]) == ("url_verification", TOKEN)
    assert "X-Lark-Signature" not in headers
    respond(web.json_response({"challenge": echo or question["challenge"]}, status=status))
    return await saving


@pytest.fixture
async def sim(feishu, receiver):
    assert await subscribe(feishu, receiver)
    return feishu.sim


@pytest.mark.parametrize("fault", [{"status": 403}, {"echo": "wrong"}])
async def test_a_failed_challenge_leaves_the_long_connection_in_use(feishu, receiver, fault):
    assert not await subscribe(feishu, receiver, **fault)

    await feishu.sim.say(LIN, TEAM, "hi")
    await feishu.connect()
    assert (await feishu.event())["header"]["token"] == ""


async def test_no_challenge_goes_to_a_host_that_is_not_loopback(feishu, receiver, monkeypatch):
    monkeypatch.setattr("bot.sandbox.courier.is_loopback", lambda url: False)

    assert not await feishu.sim.set_webhook(feishu.app, receiver.url)
    assert feishu.sim.webhook_deliveries == []


async def test_an_event_is_encrypted_and_signed_and_can_be_replayed(sim, receiver, clock):
    await sim.say(LIN, TEAM, "确认")
    headers, body = await receiver.answer()

    stamp, nonce = headers["X-Lark-Request-Timestamp"], headers["X-Lark-Request-Nonce"]
    assert headers["X-Lark-Signature"] == sha256((stamp + nonce + KEY).encode() + body).hexdigest()
    assert (int(stamp), opened(body)["header"]["token"]) == (clock.now.timestamp(), TOKEN)
    status, again = await asyncio.gather(
        sim.replay(sim.webhook_deliveries[-1]), receiver.answer(status=401)
    )
    assert (status, again) == (401, (headers, body))


async def test_without_a_key_a_waiting_event_comes_plain_and_unsigned(feishu, receiver):
    await feishu.sim.say(LIN, TEAM, "from before")

    await subscribe(feishu, receiver, key="")
    headers, body = await receiver.answer()

    assert (json.loads(body)["header"]["token"], headers.get("X-Lark-Signature")) == (TOKEN, None)
    await feishu.sim.until(lambda: feishu.sim.idle)


async def test_a_failed_event_comes_again_after_the_others(sim, receiver):
    await sim.say(LIN, TEAM, "one")
    await sim.say(LIN, TEAM, "two")

    bodies = [(await receiver.answer(status=status))[1] for status in (202, 200, 200)]

    assert list(map(words, bodies)) == ["one", "two", "one"]
    assert opened(bodies[0]) == opened(bodies[2])
    await sim.until(lambda: sim.idle)


async def test_a_late_answer_is_a_violation_and_retries_end_in_hours(sim, clock):
    sim.answer_timeout = 0
    await sim.say(LIN, TEAM, "hi")

    await sim.until(lambda: sim.violations)
    assert not sim.idle
    clock.advance(hours=8)
    await sim.until(lambda: sim.idle)


@pytest.mark.parametrize(
    ("response", "status", "toast", "edits", "violations"),
    [
        ({}, 200, "", 0, 0),
        ({"toast": {"content": "好"}, "card": {"type": "raw", "data": card()}}, 200, "好", 1, 0),
        ({"toast": {"content": "好"}}, 500, None, 0, 0),
        ({"toast": "好"}, 200, None, 0, 1),
        ({"card": {"type": "raw", "data": {"elements": []}}}, 200, None, 0, 1),
    ],
)
async def test_a_click_response_is_checked_and_applied(
    feishu, sim, receiver, response, status, toast, edits, violations
):
    message = await feishu.card()

    shown, _ = await asyncio.gather(
        sim.tap(LIN, message, "确认"), receiver.answer(response, status)
    )

    assert (shown, message.edits, len(sim.violations)) == (toast, edits, violations)
    assert sim.idle


async def test_an_unanswered_click_is_a_violation(feishu, sim):
    sim.answer_timeout = 0

    assert await sim.tap(LIN, await feishu.card(), "确认") is None
    assert "200341" in sim.violations[0]


async def test_events_come_after_an_outage_but_clicks_do_not(feishu, sim, receiver):
    assert sim.listening(feishu.app)
    await receiver.stop()
    await sim.until(lambda: not sim.listening(feishu.app))
    await sim.say(LIN, TEAM, "hi")
    assert await sim.tap(LIN, await feishu.card(), "确认") is None

    await receiver.start()

    assert words((await receiver.answer())[1]) == "hi"
    await sim.until(lambda: sim.idle and sim.listening(feishu.app))
    assert sim.violations == []
