"""Nothing but a refusal comes of bad input from Feishu's side, and little of it is kept."""

import json
import random
import tracemalloc
from base64 import b64encode
from collections import Counter
from dataclasses import replace

import pytest
from lark_channel.ws.pb.pbbp2_pb2 import Frame

from bot.channels.feishu.events import to_event
from bot.channels.feishu.fragments import LARGEST_EVENT, MOST_EVENTS, MOST_PARTS, Fragments
from bot.sandbox.feishu import events
from bot.sandbox.feishu.frames import CONTROL, DATA, SERVICE_ID, event_frames
from bot.sandbox.feishu.sealing import seal, signature_headers
from tests.chaos.form import sized
from tests.office import AMY, EVE, case

KEY = "the-encrypt-key"
ODD = (
    None, True, 0, -1, 1.5, 1e400, 10**30, "", " ", "\0", "\ud83d", "确认", "9" * 5000, "-1", "²",
    "253402300799999", "{}", '{"text": "\\ud83d"}', '{"text": 1}', '{"content": [[1]]}', "[" * 5000,
    [], [[]], [None], [{}], {}, {"": {}},
)  # fmt: skip


def mutated(value, dice):
    """The same JSON, but for one part that is gone or odd."""
    if not (isinstance(value, dict | list) and value) or dice.random() < 0.1:
        return dice.choice(ODD)
    copy = value.copy()
    key = dice.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if dice.random() < 0.1:
        del copy[key]
    else:
        copy[key] = mutated(copy[key], dice)
    return copy


def damaged(data, dice):
    at = dice.randrange(len(data))
    return data[:at] + dice.randbytes(dice.randrange(3)) + data[at + dice.choice((1, 9, 9999)) :]


async def a_strangers_events(office):
    """True ones, to be spoilt. No mutation makes Eve an approver."""
    group, now = office.groups["feishu"], office.clock.now()
    app, [card] = group.bot, group.cards
    click = {
        "operator": {"union_id": EVE.union_id, "open_id": EVE.open_id(app.app_id)},
        "action": {"value": card.button("确认").data, "form_value": {"words": "yes"}},
        "context": {"open_message_id": card.id, "open_chat_id": group.chat},
    }
    found = [(events.CLICK, click), (events.BOT_ADDED, {"chat_id": group.chat})]
    for rich in (False, True):
        how = {"rich": rich, "mention": True, "reply_to": card, "in_thread": rich, "missed": True}
        said = await office.feishu.say(EVE, group.chat, "确认", **how)
        found.append((events.MESSAGE, events.message_event(app, EVE, said.payload)))

    def one(dice):
        kind, event = dice.choice(found)
        if kind == events.MESSAGE:  # or it would be dropped as a repeat
            event = event | {"message": event["message"] | {"message_id": f"om_{dice.random()}"}}
        return events.envelope(app, kind, event, now)

    return one


async def still_works(office, group):
    await office.settle()
    assert office.confirmation()["status"] == "pending"
    await group.tap(group.cards[0], who=AMY)
    assert office.confirmation()["decidedBy"] == "amy"


@pytest.fixture
async def group(office):
    await office.open("feishu")
    await office.put(case("gate-next"))
    return office.groups["feishu"]


async def test_any_event_is_read_or_refused_and_the_ledger_takes_it(office, group, record_property):
    dice, counts, true = random.Random(1), Counter(), await a_strangers_events(office)
    await office.stop_bot()
    office.configure(channels={"telegram": office.accounts["telegram"]})  # so that none is answered
    await office.start()
    for _ in range(sized(400, 20_000)):
        payload = json.dumps(mutated(true(dice), dice)).encode()
        payload = damaged(payload, dice) if dice.random() < 0.2 else payload
        event = to_event(payload, "default", group.bot.open_id)
        counts[type(event).__name__] += 1
        await office.app.engine.handle(event)  # a fault in there is logged, and fails the test
    await office.settle()
    assert office.confirmation()["status"] == "pending"
    assert {"Tap", "Message", "Joined", "Misheard", "NoneType"} <= set(counts)
    record_property("events, by what they were read as", dict(counts))


async def test_no_frame_breaks_the_connection(office, group, record_property):
    dice, total = random.Random(2), sized(500, 20_000)
    numbers = ("2", "3", "0", "-1", "", "x", "1e9", "9" * 5000, "257")
    for _ in range(total):
        if dice.random() < 0.3:
            config = json.dumps(mutated({"PingInterval": 120}, dice)).encode()
            frame = Frame(SeqID=0, LogID=0, service=SERVICE_ID, method=CONTROL, payload=config)
            frame.headers.add(key="type", value="pong")
        else:  # parts of events that never become whole
            frame = Frame(SeqID=0, LogID=0, service=SERVICE_ID, method=DATA, payload=b"{")
            total_parts = dice.choice([each for each in numbers if each not in ("0", "-1")])
            headers = {"type": "event", "message_id": str(dice.random()), "sum": total_parts}
            for key, value in (headers | {"seq": dice.choice(numbers)}).items():
                frame.headers.add(key=key, value=value)
        data = frame.SerializeToString()
        spoilt = damaged(data, dice) if frame.method == CONTROL else data
        office.feishu.send_raw(group.bot, dice.choice((data, spoilt, dice.randbytes(30))))
    office.feishu.answer_timeout = 60
    await group.say("/status", fragments=5)
    await still_works(office, group)
    assert [call.method for call in office.feishu.calls].count("endpoint") == 1
    record_property("bad frames", total)


def test_parts_in_any_order_among_others_make_their_own_event():
    dice = random.Random(3)
    for _ in range(sized(20, 2_000)):
        sent = [{"n": "确" * dice.randrange(9, 99), "id": n} for n in range(MOST_EVENTS)]
        frames = [f for n, e in enumerate(sent) for f in event_frames(n, e, dice.randrange(1, 6))]
        dice.shuffle(frames)
        fragments, got = Fragments(), []
        for frame in map(Frame.FromString, frames):
            if whole := fragments.add({h.key: h.value for h in frame.headers}, frame.payload, 0):
                got.append(json.loads(whole))
        assert sorted(got, key=lambda event: event["id"]) == sent


def test_parts_that_do_not_belong_together_make_no_event():
    def part(seq, total=2):
        return {"message_id": "m", "sum": str(total), "seq": str(seq)}

    fragments = Fragments()
    for headers in (part(2), part(-1), part(0, MOST_PARTS + 1)):
        with pytest.raises(ValueError, match="no such part"):
            fragments.add(headers, b"x", 0)
    assert fragments.add(part(0, total=3), b"another", 0) is None
    assert fragments.add(part(1), b"stale", 0) is None
    assert fragments.add(part(0), b"a", 6) is None
    assert fragments.add(part(1), b"b", 7) == b"ab"


def test_parts_that_never_end_take_bounded_memory(record_property):
    fragments, refused, size = Fragments(), 0, LARGEST_EVENT // 4
    tracemalloc.start()
    for number in range(total := sized(400, 20_000)):
        name = "endless" if number % 2 else str(number // 8)
        headers = {"message_id": name, "sum": str(MOST_PARTS), "seq": str(number % MOST_PARTS)}
        try:
            fragments.add(headers, bytes(size), 0)
        except ValueError:
            refused += 1
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert refused
    assert peak < (MOST_EVENTS + 2) * LARGEST_EVENT
    record_property("MiB offered, and held at most", (total * size >> 20, peak >> 20))


async def test_a_webhook_refuses_or_reads_any_body(office, unused_tcp_port, record_property):
    keys = {"connectionMode": "webhook", "encryptKey": KEY, "webhookPort": unused_tcp_port}
    office.accounts["feishu"] |= keys
    group, url = office.groups["feishu"], f"http://127.0.0.1:{unused_tcp_port}/feishu/events"
    await office.open("feishu")
    assert await office.feishu.set_webhook(group.bot, url, encrypt_key=KEY)
    await office.put(case("gate-next"))
    dice, counts, true = random.Random(4), Counter(), await a_strangers_events(office)
    [challenge] = office.feishu.webhook_deliveries
    for _ in range(sized(150, 5_000)):
        body = dice.choice(
            (
                seal(mutated(true(dice), dice), KEY),
                seal(mutated({"type": "url_verification", "challenge": "c"}, dice), KEY),
                damaged(seal(true(dice), KEY), dice),
                json.dumps(mutated({"encrypt": "AAAA"}, dice)).encode(),
                json.dumps(
                    {"encrypt": b64encode(dice.randbytes(dice.randrange(70))).decode()}
                ).encode(),
            )
        )
        headers = signature_headers(body, dice.choice((KEY, KEY, "another")), office.clock.now())
        counts[await office.feishu.replay(replace(challenge, headers=headers, body=body))] += 1
    assert {200, 401} <= set(counts) <= {200, 400, 401}
    await still_works(office, group)
    violations = office.feishu.violations  # but for answers to the messages that we made up
    violations[:] = [each for each in violations if "names no message" not in each]
    record_property("webhook bodies, by their answer", dict(counts))
