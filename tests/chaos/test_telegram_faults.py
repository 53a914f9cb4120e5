"""Telegram misbehaves. Each fault ends in recovery or a clear message, and approves nothing."""

import asyncio
import json
from base64 import b64decode
from collections import Counter
from datetime import UTC
from random import Random

import aiohttp
import pytest

from bot.sandbox.telegram.room import user_object
from cards.wording import Voice
from handlers.events import Tick
from tests.chaos.form import sized
from tests.chaos.garbling import garbled
from tests.desk import ASKS, task
from tests.office import AMY, EVE, HOUR

BOT = "telegram:default"
PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


@pytest.fixture
def short_polls(office, monkeypatch):
    office.groups["telegram"].bot.throttled = False
    monkeypatch.setattr("bot.channels.telegram.polling._POLL_SECONDS", 1)
    monkeypatch.setattr("bot.channels.telegram.polling._GRACE_SECONDS", 1)


@pytest.fixture
async def group(office):
    await office.open("telegram")
    return office.groups["telegram"]


@pytest.fixture
async def card(office, group):
    """Of a phase that two hours of silence approve."""
    await office.put(task(ASKS))
    return await group.card()


def outcome(office):
    entry = office.confirmation("p1")
    return entry["status"], entry.get("decidedBy")


def calls(office, method):
    return [call for call in office.telegram.calls if call.method == method]


async def link(office):
    return (await office.app.engine.ask(lambda ctx: ctx.state.links()))[BOT]


async def until_deaf(office):
    async with asyncio.timeout(10):
        while True:
            if problem := (await link(office)).problem:
                return problem


async def poll_begins(office):
    before = len(calls(office, "getUpdates"))
    await office.telegram.until(lambda: calls(office, "getUpdates")[before:])


async def next_poll(office, group):
    """End the open poll with some chatter, and wait for the poll after it."""
    await group.platform.say(EVE, group.chat, "午饭吃什么")
    await poll_begins(office)


async def rival_poll(office, group):
    url = f"{office.telegram.url}/bot{group.bot.token}/getUpdates?timeout=1"
    await group.platform.until(lambda: group.platform.listening(group.bot))
    async with aiohttp.request("GET", url):
        pass


def message(office, group, text, who=AMY, **more):
    chat = {"id": int(group.chat), "type": "supergroup"}
    date = int(office.clock.now().timestamp())
    fields = {"message_id": 9000, "date": date, "chat": chat, "from": user_object(who)}
    return {"message": fields | {"text": text} | more}


@pytest.mark.usefixtures("short_polls")
async def test_the_time_of_polls_that_never_return_is_no_silence(office, group, card):
    await office.pass_time(HOUR / 2)
    for _ in range(100):
        office.telegram.stall_next("getUpdates")
    await poll_begins(office)
    for _ in range(10):  # deaf, and it does not know yet
        office.clock.move(30)
        await office.app.engine.handle(Tick())
    assert "cannot reach" in await until_deaf(office)
    [request] = await office.app.engine.ask(lambda ctx: ctx.state.open_requests())
    assert request.counting_since is None
    assert request.banked < HOUR / 2 + 60

    await office.pass_time(3 * HOUR)
    office.telegram.stop_stalling()
    await asyncio.wait_for(office.listening(), 60)
    await group.post("离线")
    assert (outcome(office), group.said("⏰")) == (("pending", None), [])
    await group.tap(card, "跳过")
    assert outcome(office) == ("skipped", "amy")


@pytest.mark.parametrize("stalls", [1, 2])
async def test_a_skip_behind_a_hanging_poll_beats_the_deadline(
    office, group, card, monkeypatch, stalls
):
    await office.pass_time(2 * HOUR - 40)
    for _ in range(stalls):
        office.telegram.stall_next("getUpdates")
    await next_poll(office, group)
    monkeypatch.setattr("bot.channels.telegram.roll_call._FRESH_SECONDS", 0)
    monkeypatch.setattr("bot.channels.telegram.polling._GRACE_SECONDS", 1)
    await group.platform.say(AMY, group.chat, "跳过", reply_to=card)
    await office.pass_time(60)
    assert outcome(office) == ("skipped", "amy")


async def test_a_tap_that_expired_in_an_outage_can_be_given_again(office, group, card):
    await office.pass_time(2 * HOUR - 40)
    await office.stop_bot()
    office.telegram.push_raw(group.bot, tap_on(group, card, "跳过", 0))
    office.clock.move(HOUR)
    await office.start()
    await group.post("离线")
    await office.pass_time(9 * 60)
    assert outcome(office) == ("pending", None)
    await office.pass_time(2 * 60)
    assert outcome(office) == ("approved", "auto")


async def test_silence_still_decides_once_a_fresh_poll_brings_nothing(office, card, monkeypatch):
    monkeypatch.setattr("bot.channels.telegram.roll_call._FRESH_SECONDS", 0)
    await office.pass_time(3 * HOUR)
    assert outcome(office) == ("approved", "auto")


@pytest.mark.usefixtures("short_polls")
async def test_a_poll_whose_answer_is_lost_loses_no_update(office, group, card):
    office.telegram.stall_next("getUpdates", after_effect=True)
    await next_poll(office, group)
    await group.say("跳过", reply_to=card)
    assert outcome(office) == ("skipped", "amy")


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"status": 401}, "rejected the token"), ({"retry_after": 1}, "slow down"), ({}, "failed")],
)
async def test_a_poll_that_is_refused_once(office, group, card, caplog, fault, words):
    office.telegram.fail_next("getUpdates", **fault)
    await next_poll(office, group)
    await group.say("跳过", reply_to=card)
    assert (outcome(office), words in caplog.text) == (("skipped", "amy"), True)


@pytest.mark.usefixtures("short_polls")
async def test_a_token_that_stays_rejected_stops_the_clock(office, group, card):
    office.telegram.fail_next("getUpdates", status=401, times=100)
    assert "@BotFather" in await until_deaf(office)
    await office.pass_time(3 * HOUR)
    assert outcome(office) == ("pending", None)


async def test_no_clock_runs_between_the_polls_of_a_rival(office, group, card, monkeypatch):
    monkeypatch.setattr("bot.channels.telegram.transport._RIVAL_PAUSE_SECONDS", 0)
    for _ in range(2):
        await rival_poll(office, group)
        assert "another program polls" in await until_deaf(office)
        await group.say("/status")  # what it does get is answered
        await office.pass_time(120)
        await next_poll(office, group)
        assert (await link(office)).deaf_since
    await office.pass_time(3 * HOUR)
    await next_poll(office, group)
    await group.post("离线")
    assert (outcome(office), (await link(office)).problem) == (("pending", None), None)


async def test_a_429_shuts_the_chat_to_every_write(office, group):
    office.path.parent.mkdir()
    (office.path.parent / "a.gif").write_bytes(PIXEL)
    office.telegram.shut(group.bot, group.chat, 1)
    await office.put(task({"status": "completed", "output": ["a.gif"]}, ASKS))
    await group.card()
    assert [call.status for call in calls(office, "sendMessage")] == [200]


@pytest.mark.parametrize("status", [200, 400, 403, 404, 502])
async def test_a_proxys_page_is_not_taken_for_telegrams_answer(office, group, caplog, status):
    office.telegram.intercept_next("sendMessage", status)
    await office.put(task(ASKS))
    assert (["Step 1" in card.text for card in group.cards], "proxy" in caplog.text) == (
        [True],
        True,
    )


async def test_a_send_that_arrives_and_is_never_answered(office, group, monkeypatch):
    monkeypatch.setattr("bot.channels.telegram.transport.CALL_SECONDS", 0.5)
    office.telegram.stall_next("sendMessage", after_effect=True)
    await office.put(task(ASKS))
    unrecorded, *_ = group.cards
    await group.tap(unrecorded, "跳过")
    await office.pass_time(3 * HOUR)
    assert (outcome(office), group.cards) == (("skipped", "amy"), [])


async def test_a_bot_thrown_out_waits_and_asks_again_once_it_is_let_in(office, group, card, caplog):
    office.telegram.kick(group.bot, group.chat)
    await office.settle()
    await office.pass_time(3 * HOUR)
    assert (outcome(office), "Add the bot" in caplog.text) == (("pending", None), True)
    office.telegram.invite(group.bot, group.chat)
    await office.settle()
    await office.pass_time(60)
    [_, again] = group.cards
    await group.tap(again, "跳过")
    assert outcome(office) == ("skipped", "amy")


async def test_old_news_of_being_thrown_out_is_ignored(office, group, card):
    office.telegram.kick(group.bot, group.chat)
    [kicked] = group.bot.unconfirmed()
    office.telegram.invite(group.bot, group.chat)
    await office.settle()
    office.telegram.push_raw(group.bot, kicked.body)
    await office.settle()
    [request] = await office.app.engine.ask(lambda ctx: ctx.state.open_requests())
    assert request.counting_since


@pytest.mark.parametrize("after", [0, 1.5 * HOUR])
async def test_a_deleted_card_comes_again_and_waits_for_a_person(office, group, card, after):
    await office.pass_time(after)
    office.telegram.delete(card)
    await office.pass_time(3 * HOUR)
    assert (outcome(office), len(group.cards)) == (("pending", None), 1)


async def test_an_unreadable_update_may_have_been_an_answer(office, group, card):
    office.telegram.push_raw(group.bot, message(office, group, "跳过", date="never"))
    assert await group.say("/status")
    await office.pass_time(3 * HOUR)
    assert outcome(office) == ("pending", None)
    assert group.said(Voice("zh", UTC).say("misheard"))


async def test_a_restricted_bot_that_is_removed_is_out_too(office, group, card):
    gone = {"status": "restricted", "user": group.bot.user, "is_member": False}
    change = {"chat": {"id": int(group.chat), "type": "supergroup"}, "new_chat_member": gone}
    office.telegram.push_raw(group.bot, {"my_chat_member": change})
    await office.settle()
    [request] = await office.app.engine.ask(lambda ctx: ctx.state.open_requests())
    assert request.counting_since is None


async def test_refused_content_gives_a_card_without_it(office, group):
    for method in ("sendMessage", "editMessageText"):
        office.telegram.fail_next(method, status=400, description="Bad Request: ENTITIES_TOO_LONG")
    await office.put(task(ASKS))
    [card] = group.cards
    assert ("Step 1" in card.text, "phasegate status" in card.text) == (False, True)
    await office.pass_time(3 * HOUR)
    assert outcome(office) == ("pending", None)
    await group.tap(card, "跳过")
    assert outcome(office) == ("skipped", "amy")


async def test_a_card_that_is_always_refused_starts_no_clock(office, group, caplog):
    office.telegram.fail_next("sendMessage", status=400, description="Bad Request: NO", times=200)
    await office.put(task(ASKS))
    await office.pass_time(3 * HOUR)
    assert (outcome(office), group.posts) == (("pending", None), [])
    assert "ERROR" in caplog.text


@pytest.mark.parametrize("restart", [False, True])
async def test_a_word_that_comes_again_hours_later_decides_nothing_else(office, group, restart):
    await office.put(task(ASKS, ASKS | {"critical": True}))
    update = message(office, group, "跳过") | {"update_id": 5000}
    office.telegram.push_raw(group.bot, update)
    await office.settle()
    await office.pass_time(3 * HOUR)
    posts = group.posts
    if restart:
        await office.stop_bot()
    office.telegram.push_raw(group.bot, update)
    await (office.start() if restart else office.settle())
    assert (office.statuses, len(group.cards), group.posts) == ("skipped pending", 1, posts)


@pytest.mark.usefixtures("short_polls")
async def test_update_ids_that_start_again_lower(office, group, card):
    await group.say("午饭吃什么", who=EVE)
    await poll_begins(office)  # after a quiet spell
    office.telegram.renumber(group.bot, 7)
    office.telegram.stall_next("getUpdates")  # so that the word waits for a new poll
    await poll_begins(office)
    await group.say("跳过", reply_to=card)
    assert outcome(office) == ("skipped", "amy")


async def test_an_answer_counts_though_a_part_that_we_do_not_need_has_changed(office, group, card):
    novel = {"entities": [{"type": "new"}], "link_preview_options": 7, "poll": {"id": 1}}
    office.telegram.push_raw(group.bot, message(office, group, "跳过", **novel))
    await office.settle()
    await office.pass_time(3 * HOUR)
    assert outcome(office) == ("skipped", "amy")


async def test_garbled_updates_hold_up_no_other(office, group, card, caplog, record_property):
    random, count = Random(1), sized(300, 20_000)
    ours = message(office, group, "card")["message"] | {
        "message_id": int(card.id),
        "from": group.bot.user,
    }
    ours["reply_markup"] = card.payload["reply_markup"]
    tap = {"from": user_object(EVE), "message": ours, "data": card.buttons[0].data}
    member = {"status": "member", "is_member": True, "user": group.bot.user}
    samples = [
        message(office, group, "午饭", EVE, reply_to_message=ours, message_thread_id=5),
        message(office, group, "", EVE, chat={"id": -7, "type": "group"}, migrate_to_chat_id=-1007),
        {"callback_query": tap},
        {"my_chat_member": {"chat": ours["chat"], "new_chat_member": member}},
    ]
    for number in range(count):
        [(kind, content)] = random.choice(samples).items()
        content = garbled(content, random)
        if kind == "callback_query" and isinstance(content, dict):
            content["id"] = f"fuzz {number}"
        office.telegram.push_raw(group.bot, {kind: content})
        if number % 100 == 99:
            await office.settle()
    assert outcome(office) == ("pending", None)
    await group.say(f"/skip {office.confirmation('p1')['id']}")
    assert outcome(office) == ("skipped", "amy")
    assert [call for call in calls(office, "getUpdates") if call.status not in (200, None)] == []
    assert "the connection failed" not in caplog.text
    record_property("garbled updates", count)
    record_property("passed over as unreadable", caplog.text.count("unreadable update"))


@pytest.mark.usefixtures("short_polls")
async def test_a_storm_loses_no_answer_and_approves_nothing(
    office, group, monkeypatch, record_property
):
    monkeypatch.setattr("bot.channels.telegram.transport.CALL_SECONDS", 1)
    monkeypatch.setattr("bot.channels.telegram.transport._RIVAL_PAUSE_SECONDS", 0)
    monkeypatch.setattr("bot.channels.listener._STEADY_SECONDS", 0)
    random, telegram, struck, answers, heard = Random(2), office.telegram, Counter(), {}, []

    async def thrown_out():
        telegram.kick(group.bot, group.chat)
        await office.settle()
        await office.pass_time(3 * HOUR)
        telegram.invite(group.bot, group.chat)

    async def restart():
        await office.stop_bot()
        office.clock.move(3 * HOUR)
        await office.start_bot(office.settings({}))  # after a 409, it is long in listening

    def write():
        return random.choice(["sendMessage", "editMessageText"])

    faults = {
        "poll never returns": lambda: telegram.stall_next(
            "getUpdates", after_effect=random.random() < 0.5
        ),
        "token rejected once": lambda: telegram.fail_next(
            random.choice(["getUpdates", write()]), status=401
        ),
        "429": lambda: telegram.shut(group.bot, group.chat, 1),
        "502 after it arrived": lambda: telegram.fail_next(write(), status=502, after_effect=True),
        "no answer after it arrived": lambda: telegram.stall_next(write(), after_effect=True),
        "proxy's page": lambda: telegram.intercept_next(write(), random.choice([200, 403, 502])),
        "content refused": lambda: telegram.fail_next(write(), status=400),
        "toast fails": lambda: telegram.fail_next("answerCallbackQuery"),
        "unreadable update": lambda: telegram.push_raw(group.bot, {"message": {"date": "never"}}),
        "redelivery": lambda: heard and telegram.push_raw(group.bot, random.choice(heard)),
        "card deleted": lambda: group.cards and telegram.delete(group.cards[-1]),
        "thrown out": thrown_out,
        "restart": restart,
        "409": lambda: telegram.fail_next("getUpdates", status=409),
    }

    async def strike():
        fewest = min(struck[name] for name in faults)
        struck[name := random.choice([name for name in faults if struck[name] == fewest])] += 1
        if asyncio.iscoroutine(going := faults[name]()):
            await going

    for number in range(sized(7, 70)):
        path, name = office.tasks / f"{number}/task-progress.json", f"第{number}步"
        await strike()
        await office.put(task(ASKS | {"name": name}, taskId=name), path)
        await strike()
        await office.settle()
        code = json.loads(path.read_bytes())["phases"]["p1"]["confirmation"]["id"]
        for _ in range(240):  # a card that was refused or deleted comes again, within the hour
            if copies := [card for card in group.cards if code in card.buttons[0].data]:
                break
            await office.pass_time(30)
        answers[path] = status = random.choice(["approved", "skipped"])
        word = "确认" if status == "approved" else "跳过"
        if random.random() < 0.5:
            heard.append(message(office, group, f"{word} {code}"))
            heard[-1]["update_id"] = 100_000 * len(heard)
            telegram.push_raw(group.bot, heard[-1])
        else:
            telegram.push_raw(group.bot, tap_on(group, random.choice(copies), word, number))
        await office.settle()

    await office.pass_time(3 * HOUR)
    for path, status in answers.items():
        entry = json.loads(path.read_bytes())["phases"]["p1"]["confirmation"]
        assert (entry["status"], entry["decidedBy"]) == (status, "amy")
    record_property("answers, all recorded as given", len(answers))
    record_property("faults set", f"{struck.total()}, of {len(struck)} kinds")


def tap_on(group, card, label, number):
    """Unlike `group.tap`, this does not wait for a toast that may never come."""
    tapped = {"message_id": int(card.id), "chat": {"id": int(group.chat), "type": "supergroup"}}
    tap = {"from": user_object(AMY), "message": tapped, "data": card.button(label).data}
    return {"callback_query": tap | {"id": f"storm {number}"}}
