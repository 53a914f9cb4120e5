"""Both platforms posting to the bot, through the real channel code."""

import asyncio
import json
import socket
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import aiohttp
import pytest

from bot.channels.endpoint import LARGEST_BODY
from bot.sandbox.feishu.sealing import seal, signature_headers
from tests.office import AMY, EVE, HOUR, case, finish

KEY, TOKEN, SECRET = "the-encrypt-key", "the-verification-token", "the-webhook-secret"
PATHS = {"feishu": "/feishu/events", "telegram": "/telegram-webhook"}
PROOFS = {"feishu": "X-Lark-Signature", "telegram": "X-Telegram-Bot-Api-Secret-Token"}

on_both = pytest.mark.parametrize("name", PATHS)
on_feishu = pytest.mark.parametrize("name", ["feishu"])
on_telegram = pytest.mark.parametrize("name", ["telegram"])


@pytest.fixture(autouse=True)
def urls(office, unused_tcp_port, monkeypatch):
    """Both accounts get a webhook, on one port."""
    monkeypatch.setattr("bot.channels.telegram.webhook.CHECK_SECONDS", 0.05)
    monkeypatch.setattr("bot.channels.feishu.webhook.CHECK_SECONDS", 0.05)
    urls = {name: f"http://127.0.0.1:{unused_tcp_port}{path}" for name, path in PATHS.items()}
    keys = {"connectionMode": "webhook", "encryptKey": KEY, "verificationToken": TOKEN}
    office.accounts["feishu"] |= keys | {"webhookPort": unused_tcp_port}
    office.accounts["telegram"] |= {"webhookUrl": urls["telegram"], "webhookPort": unused_tcp_port}
    return urls


@pytest.fixture
async def group(office, urls, name):
    """The bot, with a card out."""
    await office.open(name)
    if name == "feishu":
        assert await save_in_console(office, urls["feishu"])
    await office.put(case("gate-next"))
    return office.groups[name]


async def save_in_console(office, url, key=KEY, token=TOKEN):
    app = office.groups["feishu"].bot
    return await office.feishu.set_webhook(app, url, encrypt_key=key, verification_token=token)


async def call(office, method, **params):
    url = f"{office.telegram.url}/bot{office.groups['telegram'].bot.token}/{method}"
    async with aiohttp.request("POST", url, json=params) as answer:
        return (await answer.json())["result"]


async def link(office, name, hears):
    """Wait until the ledger says that the account hears, or says why not."""
    async with asyncio.timeout(20):
        while True:
            found = (await office.app.engine.ask(lambda c: c.state.links())).get(f"{name}:default")
            if found and (found.deaf_since is None if hears else found.problem):
                return found


async def clock_runs(office):
    [request] = await office.app.engine.ask(lambda ctx: ctx.state.open_requests())
    return request.counting_since is not None


@contextmanager
def full_disk(office):
    with closing(sqlite3.connect(office.folder / "home/ledger.sqlite3")) as ledger:
        ledger.execute(
            "CREATE TRIGGER fail BEFORE UPDATE ON requests BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        yield
        ledger.execute("DROP TRIGGER fail")


async def approval_not_taken(office, group):
    """A true delivery of 确认 that the bot has not stored, and that will not come again."""
    with full_disk(office):
        await group.platform.say(AMY, group.chat, "确认")
        [delivery, *_] = await group.platform.until(lambda: failed(group))
        await office.stop_bot()
    office.clock.move(25 * HOUR if group.platform is office.telegram else 8 * HOUR)
    await office.start()
    assert status(office) == "pending"
    return delivery


def failed(group):
    return [each for each in group.platform.webhook_deliveries if (each.status or 0) >= 500]


def status(office):
    return office.confirmation()["status"]


@on_both
async def test_a_tap_decides(office, group):
    card = await group.card()
    await group.tap(card, who=EVE)
    assert status(office) == "pending"
    assert "已确认" in await group.tap(card)
    assert (status(office), card.buttons) == ("approved", [])
    assert not {"getUpdates", "endpoint"} & {call.method for call in group.platform.calls}


@on_both
async def test_a_typed_word_decides(office, group):
    await group.say("确认")
    assert status(office) == "approved"


@on_both
async def test_only_what_the_platform_sent_is_taken(office, name, urls, caplog):
    office.accounts["telegram"]["webhookSecret"] = SECRET
    await office.open(name)
    assert name == "telegram" or await save_in_console(office, urls[name])
    await office.put(case("gate-next"))
    group, proof = office.groups[name], PROOFS[name]
    true = await approval_not_taken(office, group)

    unsigned = {key: value for key, value in true.headers.items() if key != proof}
    for headers in (unsigned, *(unsigned | {proof: wrong} for wrong in ("", "0" * 64, "确认"))):
        assert await group.platform.replay(replace(true, headers=headers)) == 401
    assert await group.platform.replay(replace(true, body=b" " * (LARGEST_BODY + 1))) == 413
    for body in (b"", b"\xff", b"[" * 100_000):
        assert await group.platform.replay(replace(true, body=body)) in (400, 401)
    await office.settle()
    assert status(office) == "pending"

    assert await group.platform.replay(true) == 200
    await office.settle()
    assert status(office) == "approved"
    assert not any(secret in caplog.text for secret in (KEY, TOKEN, SECRET))


@on_both
async def test_a_replay_changes_nothing(office, group):
    group.platform.kick(group.bot, group.chat)
    await office.settle()
    group.platform.invite(group.bot, group.chat)
    await office.settle()
    await group.tap(group.cards[-1])
    await group.say("确认")
    await office.put(case("gate-next") | {"taskId": "b"}, office.tasks / "b/task-progress.json")
    before = [(post.text, post.edits) for post in group.posts]

    for delivery in reversed(group.platform.webhook_deliveries):
        assert await group.platform.replay(delivery) == 200
    await office.settle()
    assert [(post.text, post.edits) for post in group.posts] == before
    assert await clock_runs(office)


@on_both
async def test_a_replay_after_a_restart_decides_no_later_request(office, group):
    await group.say("确认")
    await office.put(case("gate-next") | {"taskId": "b"}, office.tasks / "b/task-progress.json")
    await office.stop_bot()
    await office.start()
    answer = await group.platform.replay(group.platform.webhook_deliveries[-1])
    await office.settle()
    assert answer == (200 if group.platform is office.feishu else 401)  # each start has its secret
    assert await clock_runs(office)


@on_both
async def test_what_is_not_stored_comes_again(office, group):
    with full_disk(office):
        await group.platform.say(AMY, group.chat, "确认")
        await group.platform.until(lambda: failed(group))
    await office.settle()
    assert status(office) == "approved"


@on_feishu
async def test_a_click_that_is_not_stored_says_so(office, group):
    card = await group.card()
    with full_disk(office):  # nothing settles until it has room again
        toast = await group.platform.tap(AMY, card, card.buttons[0].label)
    assert toast == office.settings({}).team.voice.say("answer.failed")
    await office.feishu.replay(office.feishu.webhook_deliveries[-1])
    await office.settle()
    assert status(office) == "pending"


@on_both
async def test_what_was_said_while_it_was_stopped_decides(office, group):
    await office.stop_bot()
    for words in ("hello", "/status", "确认"):
        await group.platform.say(AMY, group.chat, words)
    await office.start()
    assert status(office) == "approved"


@on_both
async def test_a_port_in_use_is_named_and_tried_again(office, name, unused_tcp_port):
    office.configure(name)
    with socket.create_server(("127.0.0.1", unused_tcp_port)):
        await office.start_bot(office.settings({}))
        problem = (await link(office, name, hears=False)).problem
        assert f"127.0.0.1:{unused_tcp_port} (Address already in use)" in problem
        assert "setWebhook" not in [call.method for call in office.telegram.calls]
    await link(office, name, hears=True)


async def test_two_accounts_share_a_port_that_serves_nothing_else(office, urls, unused_tcp_port):
    await office.open("feishu", "telegram")
    assert await save_in_console(office, urls["feishu"])
    for group in office.groups.values():
        assert len(await group.say("/status")) == 1
    token = json.loads((office.folder / "home/api.json").read_text())["token"]
    for method, path in (("GET", "/openapi.json"), ("POST", "/v1/asks")):
        url, bearer = f"http://127.0.0.1:{unused_tcp_port}{path}", f"Bearer {token}"
        async with aiohttp.request(method, url, headers={"Authorization": bearer}) as answer:
            assert answer.status in (404, 405)
    await office.stop_bot()
    socket.create_server(("127.0.0.1", unused_tcp_port)).close()


@on_feishu
async def test_the_challenge_needs_both_keys(office, group, urls):
    for wrong in ({"key": "another"}, {"key": ""}, {"token": "another"}):
        assert not await save_in_console(office, urls["feishu"], **wrong)


@on_feishu
async def test_a_signed_event_needs_our_token_and_app(office, group):
    ours = {"token": TOKEN, "app_id": group.bot.app_id, "event_type": "unknown"}
    for change, expected in (({}, 200), ({"token": "x"}, 401), ({"app_id": "cli_x"}, 401)):
        body = seal({"header": ours | change, "event": {}}, KEY)
        headers = signature_headers(body, KEY, office.clock.now())
        delivery = replace(office.feishu.webhook_deliveries[0], headers=headers, body=body)
        assert await office.feishu.replay(delivery) == expected
    assert await clock_runs(office)


@on_feishu
async def test_an_event_over_a_day_old_is_refused(office, group):
    await group.say("hello")
    await group.tap(await group.card(), who=EVE)
    office.clock.move(25 * HOUR)
    for delivery in office.feishu.webhook_deliveries[-2:]:
        assert await office.feishu.replay(delivery) == 400


@on_feishu
async def test_a_wrong_encrypt_key_stops_the_clocks(office, group, urls):
    await office.stop_bot()
    office.accounts["feishu"]["encryptKey"] = "a-mistyped-key"
    await office.open("feishu")
    assert await office.feishu.tap(AMY, await group.card(), "确认") is None
    assert "encryptKey" in (await link(office, "feishu", hears=False)).problem
    assert not await clock_runs(office)
    assert await save_in_console(office, urls["feishu"], key="a-mistyped-key")
    await link(office, "feishu", hears=True)


@on_telegram
async def test_a_clean_stop_lets_polling_take_over(office, group):
    info = await call(office, "getWebhookInfo")
    assert (info["max_connections"], "callback_query" in info["allowed_updates"]) == (1, True)
    with full_disk(office):
        await office.telegram.say(AMY, group.chat, "确认")
        await office.stop_bot()
    del office.accounts["telegram"]["webhookUrl"]
    await office.open("telegram")
    assert status(office) == "approved"


@on_telegram
async def test_no_clock_runs_until_the_backlog_is_read(office, group):
    await office.stop_bot()
    for _ in range(20):
        await office.telegram.say(EVE, group.chat, "hello")
    await office.start_bot(office.settings({}))
    await link(office, "telegram", hears=True)
    assert office.telegram.idle


@on_telegram
async def test_failing_deliveries_stop_the_clocks_until_one_arrives(
    office, group, urls, monkeypatch
):
    monkeypatch.setattr("bot.channels.telegram.webhook.STUCK_SECONDS", 0.2)
    await office.stop_bot()
    office.accounts["telegram"]["webhookSecret"] = SECRET
    await office.open("telegram")
    await call(office, "setWebhook", url=urls["telegram"], secret_token="another")
    await office.telegram.say(EVE, group.chat, "hello")
    await link(office, "telegram", hears=False)

    def checks():
        return sum(call.method == "getWebhookInfo" for call in office.telegram.calls)

    office.clock.move(25 * HOUR)  # the backlog expires, which proves nothing
    before = checks()
    await office.telegram.until(lambda: checks() > before + 1)
    assert not await clock_runs(office)

    await call(office, "setWebhook", url=urls["telegram"], secret_token=SECRET)
    await office.telegram.say(EVE, group.chat, "hello")
    await link(office, "telegram", hears=True)
    assert await clock_runs(office)


@on_telegram
async def test_another_programs_webhook_is_left_alone(office, group):
    theirs = f"{office.feishu.url}/hook"
    await call(office, "setWebhook", url=theirs)
    assert "another program" in (await link(office, "telegram", hears=False)).problem
    assert not await clock_runs(office)
    await office.stop_bot()
    assert (await call(office, "getWebhookInfo"))["url"] == theirs


@on_telegram
async def test_a_deleted_webhook_is_set_again(office, group):
    await call(office, "deleteWebhook")
    await group.say("确认")
    assert status(office) == "approved"


async def test_the_program_deletes_its_webhook_on_sigterm(office, phasegate):
    office.configure("telegram")
    process = await phasegate("run")
    await office.telegram.until(lambda: office.groups["telegram"].bot.commands, timeout=60)
    process.terminate()
    code, _, log = await finish(process)
    assert (code, "Traceback" in log) == (0, False)
    assert (await call(office, "getWebhookInfo"))["url"] == ""
