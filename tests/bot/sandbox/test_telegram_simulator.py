import asyncio
import json
from pathlib import Path

import aiohttp
import pytest

from bot.sandbox.telegram.methods import METHODS
from bot.sandbox.telegram.simulator import TelegramSimulator
from tests.bot.sandbox.conftest import BASIC, FORUM, GROUP, LIN, TelegramClient, keyboard, png

SPEC = Path(__file__).parents[4] / "shared/reference/telegram-bot-api.json"


@pytest.fixture
def client(telegram):
    return telegram


@pytest.fixture
def sim(client):
    return client.sim


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"text": " "}, "empty"),
        ({"text": "😀" * 2049}, "message is too long"),
        ({"text": "<b></b>" * 5000 + "x", "parse_mode": "HTML"}, "text is too long"),
        ({"text": "1 < 2", "parse_mode": "HTML"}, "can't parse entities"),
        ({"text": "<br>", "parse_mode": "HTML"}, "Unsupported start tag"),
        ({"text": "<b>x", "parse_mode": "HTML"}, "Can't find end tag"),
        ({"text": "<b><i>x</b></i>", "parse_mode": "HTML"}, "Unmatched end tag"),
        ({"reply_markup": keyboard("确" * 22)}, "BUTTON_DATA_INVALID"),
        ({"reply_markup": {"inline_keyboard": [[{"text": "x"}]]}}, "callback_data"),
        ({"message_thread_id": "seven"}, "message_thread_id"),
        ({"parsemode": "HTML"}, "parsemode"),
    ],
)
async def test_a_malformed_send_is_a_violation(sim, client, params, reason):
    answer = await client.send(**params)

    assert answer["error_code"] == 400
    assert reason in answer["description"]
    assert (len(sim.violations), sim.messages(GROUP)) == (1, [])


async def test_an_unknown_method_is_a_violation_but_a_wrong_token_is_not(sim, client):
    assert (await client.call("sendMesage"))["error_code"] == 404
    client.bot.token = "1:wrong"
    assert (await client.call("getMe"))["error_code"] == 401
    assert len(sim.violations) == 1


async def test_html_is_shown_as_a_reader_sees_it(sim, client, http):
    text = '😀 <b>1 &lt; 2</b> <a href="tg://user?id=11">Lin</a>&nbsp;'
    body = {"chat_id": int(GROUP), "text": text, "parse_mode": "HTML"}
    response = await http.post(f"{sim.url}/bot{client.bot.token}/sendMessage", json=body)

    [message] = sim.messages(GROUP)
    assert (message.text, message.mentions) == ("😀 1 < 2 Lin&nbsp;", ["11"])
    bold = (await response.json())["result"]["entities"][0]
    assert bold == {"type": "bold", "offset": 3, "length": 5}


async def test_an_edit_replaces_the_buttons_and_needs_a_change_and_a_message(sim, client):
    card = await client.card()

    await client.edit(card.id, "done")

    assert (card.text, card.buttons, card.edits) == ("done", [], 1)
    assert "not modified" in (await client.edit(card.id, "done"))["description"]
    sim.delete(card)
    assert "to edit not found" in (await client.edit(card.id, "again"))["description"]
    reply = {"message_id": int(card.id)}
    assert not (await client.send(reply_parameters=reply))["ok"]
    assert (await client.send(reply_parameters=reply | {"allow_sending_without_reply": True}))["ok"]
    assert sim.violations == []


async def test_a_chat_takes_five_writes_in_three_seconds(sim, client, clock):
    for _ in range(5):
        await client.send()

    assert (await client.edit(1, "new"))["parameters"] == {"retry_after": 3}
    clock.advance(seconds=3)
    assert (await client.edit(1, "new"))["ok"]
    assert len(sim.violations) == 1


async def test_a_group_counts_sends_and_edits_apart(client, clock):
    for _ in range(20):
        await client.send()
        clock.advance(seconds=1)

    assert (await client.send())["parameters"] == {"retry_after": 40}
    assert (await client.edit(1, "new"))["ok"]


async def test_a_bot_makes_thirty_writes_a_second(sim, client):
    chats = [f"-100{n}0" for n in range(31)]
    for chat in chats:
        sim.add_group(chat, client.bot)

    assert [(await client.send(chat_id=chat))["ok"] for chat in chats] == [True] * 30 + [False]


async def test_privacy_mode_passes_only_replies_and_commands_for_the_bot(sim, client):
    for hidden in ("/early", "确认", "@gate_bot 确认", "/status@other_bot"):
        await sim.say(LIN, GROUP, hidden)
    await sim.say(LIN, GROUP, "/status now", mention=True)
    card = await client.card()
    await sim.say(LIN, GROUP, "/late")
    await sim.say(LIN, GROUP, "好", reply_to=card)

    heard = [update["message"] for update in await client.fetch()]

    assert [message["text"] for message in heard] == ["/status@gate_bot now", "/late", "好"]
    assert heard[0]["entities"] == [{"type": "bot_command", "offset": 0, "length": 16}]
    assert heard[2]["reply_to_message"]["reply_markup"] == keyboard()


async def test_a_topic_message_looks_like_a_reply(sim, client):
    await sim.say(LIN, FORUM, "😀 @gate_bot", topic="7")

    [update] = await client.fetch()

    assert "forum_topic_created" in update["message"]["reply_to_message"]
    assert update["message"]["entities"] == [{"type": "mention", "offset": 3, "length": 9}]
    general = await client.send(chat_id=FORUM, message_thread_id=1)
    assert "thread not found" in general["description"]


async def test_a_group_without_topics_drops_the_thread(sim, client):
    sent = (await client.send(message_thread_id=7))["result"]

    assert ("message_thread_id" in sent, sim.messages(GROUP)[0].topic) == (False, None)


async def test_an_update_comes_again_until_a_higher_offset_confirms_it(sim, client):
    await sim.say(LIN, FORUM, "one")
    first = await client.fetch()

    assert (await client.call("getUpdates"))["result"] == first
    assert not sim.idle
    await client.call("getUpdates", offset=client.offset)
    assert sim.idle
    sim.push_raw(client.bot, first[0])
    assert await client.fetch() == first


async def test_allowed_updates_persist(sim, client):
    await client.call("getUpdates", allowed_updates=["message"])
    await sim.say(LIN, FORUM, "确认", edited=True)
    assert sim.idle


async def test_the_older_of_two_polls_gets_a_conflict(sim, client):
    older = asyncio.create_task(client.call("getUpdates", timeout=50))
    await sim.until(lambda: sim.listening(client.bot))
    newer = asyncio.create_task(client.call("getUpdates", timeout=50))

    assert (await older)["error_code"] == 409
    newer.cancel()
    await sim.until(lambda: not sim.listening(client.bot))


async def test_a_poll_that_does_not_wait_ends_no_other(sim, client):
    older = asyncio.create_task(client.call("getUpdates", timeout=50))
    await sim.until(lambda: sim.listening(client.bot))

    assert (await client.call("getUpdates", offset=1))["result"] == []
    await sim.say(LIN, FORUM, "one")
    assert len((await older)["result"]) == 1


async def test_stopping_ends_an_open_poll(http):
    async with TelegramSimulator() as sim:
        client = TelegramClient(http, sim, sim.add_bot("gate_bot"))
        poll = asyncio.create_task(client.call("getUpdates", timeout=50))
        await sim.until(lambda: sim.listening(client.bot))

    with pytest.raises(aiohttp.ClientError):
        await poll


async def test_a_tap_gives_the_toast(sim, client):
    tap = asyncio.create_task(sim.tap(LIN, await client.card(), "确认", data="other"))
    [update] = await client.fetch()

    assert update["callback_query"]["data"] == "other"
    assert not (await client.answer(update, "x" * 201))["ok"]
    await client.answer(update, "已确认")
    assert await tap == "已确认"


async def test_a_late_answer_is_a_violation_and_an_unfetched_tap_expires(sim, client, clock):
    sim.answer_timeout = 0
    card = await client.card()
    assert await sim.tap(LIN, card, "确认") is None
    [update] = await client.fetch()

    assert "too old" in (await client.answer(update))["description"]
    assert len(sim.violations) == 1
    clock.advance(seconds=150)
    assert sim.idle


async def test_chats_the_bot_cannot_write_to_are_no_violation(sim, client):
    assert "chat not found" in (await client.send(chat_id="11"))["description"]
    await sim.say(LIN, GROUP, "hello")
    assert "initiate conversation" in (await client.send(chat_id="11"))["description"]
    await sim.say(LIN, "11", "/start")
    assert (await client.send(chat_id="11"))["ok"]
    assert "chat not found" in (await client.send(chat_id="-9"))["description"]
    sim.kick(client.bot, GROUP)
    assert "kicked" in (await client.send())["description"]
    sim.migrate(BASIC, "-10042")
    assert (await client.send(chat_id=BASIC))["parameters"] == {"migrate_to_chat_id": -10042}
    assert sim.violations == []


async def test_injected_faults_strike_before_or_after_the_effect(sim, client):
    sim.fail_next("sendMessage", retry_after=7)
    sim.fail_next("sendMessage", after_effect=True, status=502)

    assert (await client.send("lost"))["parameters"] == {"retry_after": 7}
    await client.send("arrived")

    assert [message.text for message in sim.messages(GROUP)] == ["arrived"]
    assert ([call.status for call in sim.calls], sim.violations) == ([429, 502], [])


def conforms(spec, value, type_name):
    if type_name.startswith("Array of "):
        return all(conforms(spec, item, type_name.removeprefix("Array of ")) for item in value)
    if scalar := {"Integer": int, "String": str, "Boolean": bool}.get(type_name):
        return type(value) is scalar
    described = spec["types"][type_name]
    if "subtypes" in described:
        return any(conforms(spec, value, subtype) for subtype in described["subtypes"])
    fields = {field["name"]: field for field in described["fields"]}
    return all(name in value for name in fields if fields[name]["required"]) and all(
        name in fields and any(conforms(spec, item, kind) for kind in fields[name]["types"])
        for name, item in value.items()
    )


@pytest.mark.skipif(not SPEC.exists(), reason="needs the Bot API specification")
async def test_methods_and_objects_match_the_specification(sim, client):
    spec = json.loads(SPEC.read_bytes())
    for method, shape in METHODS.items():
        schema = shape.model_json_schema()
        pairs = [(schema, spec["methods"][method])]
        parts = schema.get("$defs", {})
        pairs += [(parts[name], spec["types"][name]) for name in parts.keys() - {"Upload"}]
        for ours, theirs in pairs:
            fields = theirs.get("fields", [])
            assert set(ours["properties"]) <= {field["name"] for field in fields}
            required = {field["name"] for field in fields if field["required"]}
            assert set(ours.get("required", [])) >= required - {"inline_keyboard"}

    sim.answer_timeout = 0
    card = await client.card()
    await sim.say(LIN, "11", "/start")
    await sim.say(LIN, GROUP, "ok", reply_to=card, mention=True, anonymous=True)
    await sim.say(LIN, FORUM, "ok", topic="7", forwarded=True, edited=True)
    await sim.tap(LIN, card, "确认")
    html = '<a href="tg://user?id=11">Lin</a> <code>x</code>'
    for method, params in [
        ("getMe", {}),
        ("getWebhookInfo", {}),
        ("deleteWebhook", {}),
        ("sendMessage", {"chat_id": GROUP, "text": html, "parse_mode": "HTML"}),
        ("editMessageText", {"chat_id": GROUP, "message_id": card.id, "text": "new"}),
        ("sendPhoto", {"chat_id": FORUM, "photo": png(), "caption": "/status"}),
        ("sendDocument", {"chat_id": FORUM, "document": b"x"}),
        ("getChatMember", {"chat_id": FORUM, "user_id": client.bot.id}),
        ("getChatMember", {"chat_id": GROUP, "user_id": LIN.number}),
        ("setMyCommands", {"commands": [{"command": "status", "description": "Progress"}]}),
    ]:
        result = (await client.call(method, **params))["result"]
        assert conforms(spec, result, spec["methods"][method]["returns"][0]), result
    sim.migrate(BASIC, "-10042")
    sim.kick(client.bot, GROUP)
    sim.invite(client.bot, "-1003")

    updates = await client.fetch()
    assert len(updates) == 8
    for update in updates:
        assert conforms(spec, update, "Update"), update


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ('<pre><code class="language-sh">x</code></pre>', [{"type": "pre"}]),
        ("<s>x</s>", [{"type": "strikethrough"}]),
        (
            '<a href="https://a.example/?b&amp;c>">x</a>',
            [{"type": "text_link", "url": "https://a.example/?b&c>"}],
        ),
        ('<a href="no address">x</a>', []),
    ],
)
async def test_tags_become_entities(client, text, entities):
    message = (await client.send(text, parse_mode="HTML"))["result"]
    assert message.get("entities", []) == [each | {"offset": 0, "length": 1} for each in entities]


async def test_a_chat_action_is_checked_and_posts_nothing(sim, client):
    for params in [{}, {"action": "thinking"}, {"chat_id": "-9"}, {"message_thread_id": 7}]:
        await client.call("sendChatAction", **{"chat_id": GROUP, "action": "typing"} | params)

    assert [call.status for call in sim.calls] == [200, 400, 400, 400]
    assert (len(sim.violations), sim.messages(GROUP)) == (1, [])
