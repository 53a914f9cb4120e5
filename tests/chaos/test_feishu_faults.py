"""Whatever Feishu does, it ends in recovery or in a message, and never in an approval."""

import asyncio
import logging
import random
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
from yarl import URL

from bot.sandbox.chat import Person
from bot.sandbox.feishu import events
from handlers.events import Tick
from tests.chaos.form import sized
from tests.office import AMY, EVE, HOUR, case

BO = Person("Bo", 7002)
DAY = 24 * HOUR
WAITS, GOES_AHEAD = "一直等待", "自动继续"
SELF_MANAGE = "application:application:self_manage"


def mild(**phase):
    """A task that two hours of silence would approve."""
    task = case("gate-next")
    task["phases"]["phase3"] |= {"critical": False, **phase}
    return task


def outcome(office):
    return office.confirmation()["status"], office.confirmation().get("decidedBy")


PENDING, BY_AMY, BY_SILENCE = ("pending", None), ("approved", "amy"), ("approved", "auto")


def calls(office, method):
    return [call for call in office.feishu.calls if call.method == method]


async def link(office, hears=True, unproven=False):
    async with asyncio.timeout(20):
        while True:
            found = (await office.app.engine.ask(lambda c: c.state.links()))["feishu:default"]
            if (found.deaf_since is None, found.unproven) == (hears, unproven):
                return found


async def tick_through(office, seconds):
    """As `pass_time`, while the bot has a job that cannot end."""
    for _ in range(seconds // 50):
        office.clock.move(50)
        await office.app.engine.handle(Tick())


async def restart(office, down=0):
    await office.stop_bot()
    office.clock.move(down)
    await office.start()


class Relay:
    """A proxy between two of the test's own ports."""

    def __init__(self, port):
        self.port, self.is_down, self.loses_answer_to = port, False, None

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _serve(self, reader, writer):
        muted = False

        async def copy(source, target, is_answer):
            nonlocal muted
            with closing(target), suppress(OSError):
                while (data := await source.read(2**16)) and not self.is_down:
                    if self.loses_answer_to and self.loses_answer_to in data:
                        muted, self.loses_answer_to = True, None
                    if not (muted and is_answer):
                        target.write(data)

        with closing(writer), suppress(OSError, asyncio.CancelledError):
            answers, behind = await asyncio.open_connection("127.0.0.1", self.port)
            await asyncio.gather(copy(reader, behind, False), copy(answers, writer, True))


@pytest.fixture
async def group(office):
    await office.open("feishu")
    await office.put(mild())
    return office.groups["feishu"]


# The connection


async def test_a_deaf_connection_is_no_silence_and_people_are_told(office):
    office.feishu.ping_interval = 0.05
    group = office.groups["feishu"]
    await office.open("feishu")
    await office.put(mild())
    office.feishu.fail_next("endpoint", times=100)
    office.feishu.go_deaf(group.bot)
    assert await group.tap(group.cards[0], "跳过") is None
    await link(office, hears=False)
    await office.pass_time(3 * HOUR)
    assert outcome(office) == PENDING
    office.feishu.recover()
    await group.post("再点一次")
    await group.tap(group.cards[0])
    assert outcome(office) == BY_AMY


async def test_a_connection_that_goes_deaf_at_the_last_minute_is_found_out(
    office, group, monkeypatch
):
    await office.pass_time(2 * HOUR - 60)
    monkeypatch.setattr("bot.channels.feishu.socket.PONG_SECONDS", 0.3)
    office.feishu.go_deaf(group.bot)
    word = await office.feishu.say(AMY, group.chat, "跳过", missed=True)
    await office.pass_time(90)
    await link(office)
    assert (outcome(office), len(calls(office, "endpoint"))) == (PENDING, 2)
    office.feishu.redeliver(word)
    await office.settle()
    assert outcome(office) == ("skipped", "amy")


async def test_a_word_that_feishu_offers_again_hours_later_comes_before_silence(office, group):
    await office.stop_bot()
    word = await office.feishu.say(AMY, group.chat, "跳过", missed=True)
    await restart(office, down=1.5 * HOUR)
    await restart(office)
    await office.pass_time(5.5 * HOUR)
    assert outcome(office) == PENDING
    office.feishu.redeliver(word)
    await office.settle()
    assert outcome(office) == ("skipped", "amy")


async def test_silence_decides_once_no_word_can_come_any_more(office):
    await office.open("feishu")
    await office.put(
        mild(confirmationTimeout=300_000) | {"userPreferences": {"fallbackTimeout": 600_000}}
    )
    await restart(office, down=600)
    await office.pass_time(HOUR - 60)
    assert outcome(office) == PENDING
    await office.pass_time(120)
    assert outcome(office) == BY_SILENCE


async def test_a_word_redelivered_after_a_restart_decides_nothing_more(office, group):
    word = await office.feishu.say(AMY, group.chat, "确认")
    await office.settle()
    await office.put(case("gate-next") | {"taskId": "next"})
    await restart(office, down=7 * HOUR)
    before = len(group.posts)
    office.feishu.redeliver(word)
    await office.settle()
    assert (outcome(office), len(group.posts)) == (PENDING, before)


async def test_an_unreadable_answer_is_asked_for_again(office, group):
    office.feishu.publish(
        group.bot, events.envelope(group.bot, events.CLICK, {}, office.clock.now())
    )
    await office.settle()
    await office.pass_time(3 * HOUR)
    [card] = group.cards
    assert (outcome(office), len(group.said("读不懂")), WAITS in card.text) == (PENDING, 1, True)
    await group.tap(card)
    assert outcome(office) == BY_AMY


async def test_a_broken_frame_or_a_foreign_event_disturbs_nothing(office, group):
    office.feishu.send_raw(group.bot, b"\xff\xff no frame")
    office.feishu.publish(group.bot, {"type": "event_callback", "event": {"type": "message_read"}})
    await group.say("hello")
    assert (len(calls(office, "endpoint")), GOES_AHEAD in group.cards[0].text) == (1, True)


# Sending


@pytest.mark.parametrize("code", [99991661, 99991663, 99991665])
async def test_a_token_that_is_rejected_once_is_renewed(office, code):
    await office.open("feishu")
    office.feishu.fail_next("send", code=code)
    await office.put(mild())
    assert (len(office.groups["feishu"].cards), len(calls(office, "token"))) == (1, 2)


async def test_a_429_is_waited_out(office):
    await office.open("feishu")
    office.feishu.fail_next("send", retry_after=1)
    began = time.monotonic()
    await office.put(mild())
    assert time.monotonic() - began >= 1
    refused, taken = calls(office, "send")
    assert (refused.params["uuid"], len(office.groups["feishu"].cards)) == (taken.params["uuid"], 1)


async def test_while_nothing_can_be_sent_silence_does_not_count(office, group):
    for method in ("send", "reply", "patch"):
        office.feishu.fail_next(method, times=100, retry_after=1)
    await tick_through(office, 3 * HOUR)
    office.feishu.recover()
    await office.settle()
    assert (outcome(office), len(group.said("⏰"))) == (PENDING, 1)


async def test_a_send_that_times_out_after_it_arrived_makes_one_card(office, monkeypatch):
    monkeypatch.setattr("bot.channels.http.CALL_SECONDS", 1)
    async with Relay(URL(office.feishu.url).port) as relay:
        office.accounts["feishu"]["domain"] = relay.url
        await office.open("feishu")
        relay.loses_answer_to = b"POST /open-apis/im/v1/messages"
        await office.put(mild())
        [card] = office.groups["feishu"].cards
        assert len(calls(office, "send")) > 1
        await office.groups["feishu"].say("确认", reply_to=card)
        assert outcome(office) == BY_AMY


async def test_a_spent_quota_is_named_and_not_hammered(office, group, caplog):
    await office.pass_time(1.5 * HOUR)
    group.bot.quota_spent, before = True, len(office.feishu.calls)
    await office.pass_time(3 * HOUR)
    assert (outcome(office), "quota is spent" in caplog.text) == (PENDING, True)
    assert len(office.feishu.calls) - before < 12
    group.bot.quota_spent = False
    await office.pass_time(2400)
    assert (outcome(office), len(group.cards)) == (PENDING, 2)


@pytest.mark.parametrize("answer", ["tap", "reply"])
async def test_with_the_quota_spent_the_card_on_show_still_takes_an_answer(office, group, answer):
    [card] = group.cards
    group.bot.quota_spent = True
    await office.pass_time(2.1 * HOUR)
    await (group.tap(card) if answer == "tap" else group.say("确认", reply_to=card))
    assert outcome(office) == BY_AMY


async def test_a_filtered_card_waits_for_a_person(office):
    group = office.groups["feishu"]
    office.feishu.filter_content()
    await office.open("feishu")
    await office.put(mild(name="打给 13800138000"))
    await office.pass_time(3 * HOUR)
    [card] = group.cards
    assert (outcome(office), "内容被平台拦下" in card.text) == (PENDING, True)
    await group.tap(card)
    assert (outcome(office), card.buttons) == (BY_AMY, [])


# Cards and groups that go away


@pytest.mark.parametrize(("how", "after"), [("delete", 0), ("erase", 1.9 * HOUR)])
async def test_a_deleted_card_is_sent_again_and_waits(office, group, how, after):
    await office.pass_time(after)
    getattr(office.feishu, how)(group.cards[0])
    await office.pass_time(3 * HOUR - after)
    [card] = group.cards
    assert (outcome(office), WAITS in card.text) == (PENDING, True)
    await group.tap(card)
    assert outcome(office) == BY_AMY


@pytest.mark.parametrize("days", [13, 15])
async def test_an_old_card_is_replaced_and_can_still_be_replied_to(office, days):
    group = office.groups["feishu"]
    await office.open("feishu")
    await office.put(case("gate-next"))
    office.clock.move(days * DAY)
    await office.pass_time(1.1 * HOUR)
    old, new = group.cards
    assert group.said("⏰")[-1].reply_to == new.id
    await group.say("确认", reply_to=old)
    assert (outcome(office), new.buttons) == (BY_AMY, [])


async def test_an_outcome_is_told_where_the_card_is_too_old_to_show_it(office):
    await office.open("feishu", "telegram")
    await office.put(case("gate-next"))
    office.clock.move(15 * DAY)
    feishu, telegram = office.groups.values()
    await telegram.tap(telegram.cards[0])
    old, told = feishu.posts
    assert (told.reply_to, "已确认" in told.text, "amy" in told.text) == (old.id, True, True)


@pytest.mark.parametrize("announced", [True, False])
async def test_thrown_out_the_bot_asks_in_private_and_leaves_time_to_answer(
    office, group, announced
):
    private = group.at(office.feishu.private_chat(AMY, group.bot))
    await office.pass_time(1.9 * HOUR)
    if announced:
        office.feishu.kick(group.bot, group.chat)
    else:
        office.feishu.group(group.chat).apps.remove(group.bot)
    await office.settle()
    await office.pass_time(0.4 * HOUR)
    assert outcome(office) == PENDING
    await private.tap(private.cards[0])
    assert outcome(office) == BY_AMY


# Replays


async def test_a_refused_tap_stays_refused_when_it_is_replayed(office):
    group = office.groups["feishu"]
    await office.open("feishu")
    await office.put(case("gate-next"))
    [card] = group.cards
    click = {
        "operator": {"union_id": BO.union_id},
        "action": {"value": card.button("确认").data},
        "context": {"open_message_id": card.id, "open_chat_id": group.chat},
    }
    body = events.envelope(group.bot, events.CLICK, click, office.clock.now())
    office.feishu.publish(group.bot, body)
    await office.settle()
    office.configure("feishu", approvers={"bo": {"feishu": BO.union_id}})
    await restart(office)
    office.feishu.publish(group.bot, body)
    await office.settle()
    assert outcome(office) == PENDING
    office.feishu.publish(
        group.bot, events.envelope(group.bot, events.CLICK, click, office.clock.now())
    )
    await office.settle()
    assert outcome(office) == ("approved", "bo")


async def test_a_removal_and_an_invitation_act_once_across_a_restart(office, group):
    membership = events.membership_event(group.bot, office.feishu.group(group.chat))
    removed, added = (
        events.envelope(group.bot, kind, membership, office.clock.now())
        for kind in (events.BOT_DELETED, events.BOT_ADDED)
    )
    sends = []
    for _ in range(2):
        for body in (removed, added):
            office.feishu.publish(group.bot, body)
            await office.settle()
            sends.append(len(calls(office, "send")))
        await restart(office)
    assert sends == [2, 3, 3, 3]


# A webhook behind a proxy


@pytest.fixture
async def proxy(office, unused_tcp_port, monkeypatch):
    monkeypatch.setattr("bot.channels.feishu.webhook.CHECK_SECONDS", 0.02)
    keys = {"connectionMode": "webhook", "encryptKey": "the-encrypt-key"}
    office.accounts["feishu"] |= keys | {"webhookPort": unused_tcp_port}
    async with Relay(unused_tcp_port) as relay:
        yield relay


async def open_behind(office, proxy):
    await office.open("feishu")
    app, url = office.groups["feishu"].bot, f"{proxy.url}/feishu/events"
    assert await office.feishu.set_webhook(app, url, encrypt_key="the-encrypt-key")
    office.clock.move(10)
    await office.feishu.until(lambda: len(calls(office, "app_info")) == 2)
    return office.groups["feishu"]


async def test_a_proxy_that_is_down_stops_the_clocks(office, proxy):
    group = await open_behind(office, proxy)
    await link(office)
    await office.put(mild())
    proxy.is_down = True
    assert await group.tap(group.cards[0], "跳过") is None
    office.clock.move(20)
    assert "proxy" in (await link(office, hears=False)).problem
    await office.pass_time(3 * HOUR)
    assert (outcome(office), len(calls(office, "app_info")) <= 5) == (PENDING, True)
    proxy.is_down = False
    await group.post("再点一次")


async def test_behind_a_proxy_that_works_silence_decides(office, proxy):
    await open_behind(office, proxy)
    await link(office)
    await office.put(mild())
    await office.pass_time(2.1 * HOUR)
    assert (outcome(office), len(calls(office, "app_info"))) == (BY_SILENCE, 2)


async def test_a_bot_that_cannot_learn_its_address_lets_silence_decide_nothing(
    office, proxy, caplog
):
    office.groups["feishu"].bot.scopes -= {SELF_MANAGE}
    group = await open_behind(office, proxy)
    await office.put(mild())
    proxy.is_down = True
    await office.pass_time(3 * HOUR)
    assert (outcome(office), len(group.said("⏰"))) == (PENDING, 2)
    assert (WAITS in group.cards[0].text, SELF_MANAGE in caplog.text) == (True, True)


# All at once


class Storm:
    """Each round is a task of its own, some faults, and one answer by Amy."""

    FAULTS = (
        "cut", "token", "busy", "arrived", "recalled", "erased", "aged", "thrown_out", "quota",
        "filter", "redelivery", "broken_frame", "unreadable", "restart", "stranger",
    )  # fmt: skip

    def __init__(self, office, seed):
        self.office, self.feishu, self.group = office, office.feishu, office.groups["feishu"]
        self.dice, self.words, self.counts = random.Random(seed), [], Counter()
        self.dead = []  # cards whose buttons Feishu no longer passes on

    async def round(self, number):
        office, dice, name = self.office, self.dice, f"round-{number}-x"
        faults = dice.sample(self.FAULTS, 4)
        await self.strike(faults[0])
        await office.put(
            mild(name=f"{name} a@b.cn", critical=dice.random() < 0.5) | {"taskId": name}
        )
        code = office.confirmation()["id"]
        for fault in faults[1:]:
            await self.strike(fault)
            await office.pass_time(dice.uniform(0, 600))
        self.mend()
        await office.settle()
        # People find a card that works within a reminder's time, and not a decision.
        for _ in range(25):
            assert outcome(office) == PENDING, faults
            if cards := self.working_cards(code):
                break
            await office.pass_time(300)
        word, status = dice.choice([("确认", "approved"), ("跳过", "skipped")])
        if dice.random() < 0.5:
            assert await self.group.tap(cards[-1], word), faults
        else:
            self.words.append(await self.feishu.say(AMY, self.group.chat, word, reply_to=cards[-1]))
            await office.settle()
        assert (outcome(office), office.confirmation()["id"]) == ((status, "amy"), code), faults
        self.counts["decisions"] += 1
        self.feishu.recover()
        for card in self.group.cards:
            self.feishu.delete(card)

    def working_cards(self, code):
        return [
            card
            for card in self.group.cards
            if any(code in str(button.data) for button in card.buttons) and card not in self.dead
        ]

    def mend(self):
        self.group.bot.quota_spent = False
        self.feishu.filter_content(on=False)
        if self.group.bot not in self.feishu.group(self.group.chat).apps:
            self.feishu.invite(self.group.bot, self.group.chat)

    async def strike(self, fault):
        office, feishu, group, app = self.office, self.feishu, self.group, self.group.bot
        method = self.dice.choice(("send", "reply", "patch"))
        self.counts[fault] += 1
        match fault:
            case "cut":
                before = len(calls(office, "endpoint"))
                feishu.disconnect(app)
                await feishu.until(lambda: len(calls(office, "endpoint")) > before, timeout=70)
                await office.listening()
            case "token":
                feishu.revoke_tokens()
            case "busy":
                feishu.fail_next(method, code=230020)
            case "arrived":
                feishu.fail_next(method, after_effect=True, status=504)
            case "recalled" | "erased":
                for card in group.cards:
                    (feishu.delete if fault == "recalled" else feishu.erase)(card)
            case "aged":
                office.clock.move(15 * DAY)
                self.dead = group.cards
            case "thrown_out":
                feishu.kick(app, group.chat)
            case "quota":
                app.quota_spent = True
            case "filter":
                feishu.filter_content()
            case "redelivery":
                for word in self.words[-3:]:
                    feishu.redeliver(word)
            case "broken_frame":
                feishu.send_raw(app, self.dice.randbytes(40))
            case "unreadable":
                feishu.publish(app, events.envelope(app, events.MESSAGE, {}, office.clock.now()))
            case "restart":
                await restart(office, down=self.dice.uniform(0, 3 * HOUR))
            case "stranger":
                await feishu.say(EVE, group.chat, "确认")
        await office.settle()


@pytest.mark.parametrize("seed", range(sized(1, 10)))
async def test_a_storm_of_faults_loses_and_invents_no_decision(
    office, seed, record_property, caplog
):
    caplog.set_level(logging.ERROR)
    await office.open("feishu")
    storm = Storm(office, seed)
    for number in range(sized(6, 20)):
        await storm.round(number)
    decisions = storm.counts.pop("decisions")
    record_property("answers given and recorded", decisions)
    record_property(f"faults ({storm.counts.total()})", dict(storm.counts.most_common()))
