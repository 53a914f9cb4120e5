import asyncio
import json
from urllib.parse import urlencode

import pytest
from aiohttp import web

from bot.sandbox.courier import is_loopback
from bot.sandbox.refusals import Violation
from bot.sandbox.telegram.webhook import check_url
from tests.bot.sandbox.conftest import FORUM, LIN


async def info(telegram):
    return (await telegram.call("getWebhookInfo"))["result"]


@pytest.mark.parametrize(
    "params", [{"secret_token": "a:b"}, {"secret_token": "a" * 257}, {"max_connections": 101}]
)
async def test_malformed_settings_are_a_violation(telegram, receiver, params):
    assert not (await telegram.call("setWebhook", url=receiver.url, **params))["ok"]
    assert ((await info(telegram))["url"], len(telegram.sim.violations)) == ("", 1)


@pytest.mark.parametrize(
    ("url", "reason"),
    [("http://bot.invalid", "HTTPS"), ("https://bot.invalid:9", "port"), ("https://[", "invalid")],
)
def test_off_loopback_a_url_needs_https_and_one_of_four_ports(url, reason):
    with pytest.raises(Violation, match=reason):
        check_url(url)


def test_only_loopback_addresses_and_localhost_count_as_loopback():
    assert all(map(is_loopback, ["http://127.0.0.1:1/a", "https://[::1]", "http://localhost"]))
    assert not any(
        map(is_loopback, ["https://localhost.invalid", "ftp://127.0.0.1", "", "http://["])
    )


async def test_nothing_is_posted_to_a_host_that_is_not_loopback(telegram, receiver, monkeypatch):
    monkeypatch.setattr("bot.sandbox.courier.is_loopback", lambda url: False)
    await telegram.sim.say(LIN, FORUM, "hi")

    await telegram.call("setWebhook", url=receiver.url)

    assert "loopback" in (await info(telegram))["last_error_message"]
    assert telegram.sim.webhook_deliveries == []


async def test_a_webhook_and_polling_exclude_each_other(telegram, receiver):
    poll = asyncio.create_task(telegram.call("getUpdates", timeout=50))
    await telegram.sim.until(lambda: telegram.sim.listening(telegram.bot))

    await telegram.call("setWebhook", url=receiver.url)

    assert "by setWebhook" in (await poll)["description"]
    assert (await telegram.call("getUpdates"))["error_code"] == 409
    await telegram.sim.say(LIN, FORUM, "kept")
    await telegram.call("deleteWebhook")
    assert not telegram.sim.listening(telegram.bot)
    assert len(await telegram.fetch()) == 1


async def test_updates_come_in_order_and_each_until_it_is_taken(telegram, receiver):
    sim = telegram.sim
    await sim.say(LIN, FORUM, "dropped")
    settings = {"secret_token": "123", "allowed_updates": ["message"], "drop_pending_updates": True}
    await telegram.call("setWebhook", url=receiver.url, **settings)
    await sim.say(LIN, FORUM, "unwanted", edited=True)
    await sim.say(LIN, FORUM, "one")
    await sim.say(LIN, FORUM, "two")
    assert ((await info(telegram))["pending_update_count"], sim.idle) == (2, False)

    requests = [await receiver.answer(status=status) for status in (500, 200, 202)]

    await sim.until(lambda: sim.idle)
    assert [json.loads(body)["message"]["text"] for _, body in requests] == ["one", "one", "two"]
    assert requests[0][0]["X-Telegram-Bot-Api-Secret-Token"] == "123"
    assert [delivery.status for delivery in sim.webhook_deliveries] == [500, 200, 202]
    assert "500 Internal Server Error" in (await info(telegram))["last_error_message"]


async def test_a_redirect_is_not_followed(telegram, receiver):
    await telegram.call("setWebhook", url=receiver.url)
    await telegram.sim.say(LIN, FORUM, "hi")

    *_, respond = await receiver.take()
    respond(web.Response(status=307, headers={"Location": receiver.url}))

    await telegram.sim.until(lambda: telegram.sim.webhook_deliveries[0].status == 307)


@pytest.mark.parametrize("as_form", [False, True])
async def test_a_call_in_the_answer_is_performed(telegram, receiver, as_form):
    await telegram.call("setWebhook", url=receiver.url)
    tap = asyncio.create_task(telegram.sim.tap(LIN, await telegram.card(), "确认"))

    *_, respond = await receiver.take()
    call = {"method": "answerCallbackQuery", "callback_query_id": "1", "text": "ok"}
    form = web.Response(text=urlencode(call), content_type="application/x-www-form-urlencoded")
    respond(form if as_form else web.json_response(call))

    assert await tap == "ok"


@pytest.mark.parametrize("method", ["getMe", "deleteWebhook", "sendMessage"])
async def test_a_barred_or_malformed_call_in_the_answer_is_a_violation(telegram, receiver, method):
    await telegram.call("setWebhook", url=receiver.url)
    await telegram.sim.say(LIN, FORUM, "hi")

    await receiver.answer({"method": method})

    await telegram.sim.until(lambda: telegram.sim.idle)
    assert len(telegram.sim.violations) == 1


async def test_a_bot_listens_only_while_its_webhook_is_served(telegram, receiver):
    sim = telegram.sim
    await telegram.call("setWebhook", url=receiver.url)
    await sim.until(lambda: sim.listening(telegram.bot))

    await receiver.stop()
    await sim.until(lambda: not sim.listening(telegram.bot))
    await sim.say(LIN, FORUM, "hi")
    await sim.until(lambda: len(sim.webhook_deliveries) > 1)
    assert (await info(telegram))["last_error_message"] == "Connection refused"
    await receiver.start()
    await receiver.answer()

    await sim.until(lambda: sim.listening(telegram.bot) and sim.idle)
