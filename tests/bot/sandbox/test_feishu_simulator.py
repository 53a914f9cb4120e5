import asyncio
import json

import aiohttp
import pytest
from lark_channel.ws.pb.pbbp2_pb2 import Frame
from yarl import URL

from bot.sandbox.chat import Person
from bot.sandbox.feishu.simulator import FeishuSimulator
from tests.bot.sandbox.conftest import (
    LIN,
    SUBMIT,
    TEAM,
    FeishuClient,
    button,
    card,
    columns,
    div,
    form,
)


@pytest.fixture
def client(feishu):
    return feishu


@pytest.fixture
def sim(client):
    return client.sim


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (card({"tag": "action", "actions": []}), 230099),
        (card(div("x") | {"colour": "red"}), 230099),
        (card(div("x")) | {"schema": "1.0"}, 230099),
        (card(div("x")) | {"config": {"update_multi": False}}, 230099),
        (card(button("a string")), 230099),
        (card(button(behaviors=[])), 230099),
        (card(*[div("x")] * 100), 230099),
        (card(form(button(name="plain"))), 230099),
        (card(form({"tag": "input"}, SUBMIT)), 230099),
        (card(form(SUBMIT, SUBMIT)), 230099),
        (card(columns(form(SUBMIT))), 230099),
        (card(div('"' * 8000)), 230025),
        ({"text": "x" * 150 * 1024}, 230025),
        ({"text": ""}, 230001),
    ],
)
async def test_malformed_content_is_a_violation(sim, client, content, code):
    assert (await client.send(content))["code"] == code
    assert (len(sim.violations), sim.messages(TEAM)) == (1, [])


async def test_malformed_calls_are_violations(sim, client):
    assert (await client.send(uuid="x" * 51))["code"] == 230001
    assert (await client.send(reply_in_thread=True))["code"] == 230001
    assert (await client.send(id_type="union_id"))["code"] == 230001
    assert (await client.call("GET", "/open-apis/im/v1/messages"))["code"] != 0
    client.token = ""
    assert (await client.send())["code"] == 99991661
    assert len(sim.violations) == 5


async def test_a_card_is_shown_as_a_reader_sees_it(sim, client):
    sim.private_chat(LIN, client.app)
    literal = "<at id=all></at>"
    markdown = {"tag": "markdown", "content": "<at id=on_11></at>"}
    note = form({"tag": "input", "name": "note"}, SUBMIT)

    await client.send(card(div(literal), {"tag": "hr"}, markdown, columns(button()), note))

    [message] = sim.messages(TEAM)
    assert (message.text, message.mentions) == (f"阶段 2/4\n{literal}\n@Lin", ["on_11"])
    assert [shown.data for shown in message.buttons] == [{"do": "approve"}] * 2


async def test_an_open_id_means_nothing_to_another_app(sim, client):
    chat = sim.private_chat(LIN, client.app)
    own, foreign = LIN.open_id(client.app.app_id), LIN.open_id("cli_other")
    text = {"text": f'<at user_id="{own}"></at><at user_id="{foreign}"></at>'}

    for id_type, to in [("open_id", own), ("union_id", "on_11"), ("user_id", "u11")]:
        assert (await client.send(text, to, id_type))["data"]["chat_id"] == chat

    assert sim.messages(chat)[0].mentions == [own]
    assert (await client.send(text, foreign, "open_id"))["code"] == 99992361


async def test_tokens_are_reused_expire_and_can_be_revoked(sim, client, clock):
    first = client.token
    clock.advance(hours=1)
    assert ((await client.log_in())["expire"], client.token) == (3600, first)
    clock.advance(hours=1)
    assert (await client.send())["code"] == 99991663
    await client.log_in()
    assert (await client.send())["code"] == 0
    sim.revoke_tokens()
    assert (await client.send())["code"] == 99991663
    assert (await client.log_in("wrong"))["code"] == 10014
    assert sim.violations == []


async def test_a_uuid_makes_one_message_for_an_hour(sim, client, clock):
    sim.fail_next("send", after_effect=True)
    assert (await client.send(uuid="a"))["code"] != 0
    retry = await client.send(uuid="a")

    assert [message.id for message in sim.messages(TEAM)] == [retry["data"]["message_id"]]
    clock.advance(hours=1)
    await client.send(uuid="a")
    assert len(sim.messages(TEAM)) == 2


async def test_the_bots_of_a_group_share_five_messages_a_second(http, sim, client, clock):
    other = FeishuClient(http, sim, sim.add_app("Other"))
    sim.add_group(TEAM, other.app)
    await other.log_in()
    for _ in range(5):
        await client.send()

    assert (await other.send())["code"] == 230020
    clock.advance(seconds=1)
    assert (await other.send())["code"] == 0


async def test_an_api_takes_fifty_calls_a_second(client):
    codes = [(await client.send(to=f"on_{n}", id_type="union_id"))["code"] for n in range(51)]
    assert codes == [0] * 50 + [99991400]


async def test_only_an_apps_own_recent_card_can_be_patched(sim, client, clock):
    message = await client.card()
    codes = [(await client.patch(message, card(div("new"))))["code"] for _ in range(6)]

    assert codes == [0] * 5 + [230020]
    assert (message.text, message.buttons, message.edits) == ("阶段 2/4\nnew", [], 5)
    assert (await client.patch(await sim.say(LIN, TEAM, "hi"), card()))["code"] == 230001
    clock.advance(days=15)
    await client.log_in()
    assert (await client.patch(message, card()))["code"] == 230031
    sim.delete(message)
    assert (await client.reply(message))["code"] == 230011


async def test_a_reply_to_a_threaded_message_stays_in_the_thread(sim, client):
    root = await client.card()
    thread = (await client.reply(root, reply_in_thread=True))["data"]["thread_id"]

    answer = (await client.reply(await sim.say(LIN, TEAM, "hi", topic=thread)))["data"]

    assert (answer["thread_id"], answer["root_id"]) == (thread, root.id)


async def test_without_the_scope_an_app_hears_only_people_who_mention_it(http, sim):
    client = FeishuClient(http, sim, sim.add_app("Gate", hears_all=False))
    sim.add_group("oc_quiet", client.app)
    await sim.say(LIN, "oc_quiet", "确认")
    await sim.say(Person("Agent", 9, is_bot=True), "oc_quiet", "确认", mention=True)
    assert sim.idle

    await sim.say(LIN, "oc_quiet", "确认", mention=True, rich=True)
    await client.connect()

    message = (await client.event())["event"]["message"]
    assert message["mentions"][0]["id"]["open_id"] == client.app.open_id
    assert [node["tag"] for node in json.loads(message["content"])["content"][0]] == ["at", "text"]


async def test_a_kicked_app_is_told_and_refused(sim, client):
    await client.connect()
    sim.kick(client.app, TEAM)

    assert (await client.event())["header"]["event_type"] == "im.chat.member.bot.deleted_v1"
    assert ((await client.send())["code"], sim.violations) == (230002, [])


async def test_a_ping_gets_the_config_and_a_url_works_once(sim, client, http):
    await client.connect()
    sim.ping_interval = 0.5
    ping = Frame(SeqID=0, LogID=0, method=0, service=int(URL(client.url).query["service_id"]))
    ping.headers.add(key="type", value="ping")
    await client.socket.send_bytes(ping.SerializeToString())

    assert json.loads((await client.frame()).payload)["PingInterval"] == 0.5
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await http.ws_connect(client.url)
    await client.socket.send_bytes(b"\xff")
    await sim.until(lambda: len(sim.violations) == 2)


async def test_only_the_fragment_that_completes_an_event_may_be_acked(sim, client):
    await client.connect()
    await sim.say(LIN, TEAM, "确认", fragments=2)
    tail, head = await client.frame(), await client.frame()
    assert json.loads(head.payload + tail.payload)["schema"] == "2.0"

    await client.ack(tail)
    await sim.until(lambda: sim.violations)
    assert not sim.idle
    await client.ack(head)
    await sim.until(lambda: sim.idle)


@pytest.mark.parametrize("outage", ["disconnect", "go_deaf"])
async def test_messages_come_again_after_an_outage_but_clicks_do_not(sim, client, outage):
    message = await client.card()
    await client.connect()
    said = await sim.say(LIN, TEAM, "确认")
    await client.ack(await client.frame(), code=500)
    getattr(sim, outage)(client.app)
    assert not sim.listening(client.app)
    assert await sim.tap(LIN, message, "确认") is None

    await client.connect()
    first = await client.event()
    await sim.until(lambda: sim.idle)
    sim.redeliver(said)
    second = await client.event()

    assert first["event"] == second["event"]
    assert first["header"]["event_id"] != second["header"]["event_id"]
    assert sim.violations == []


@pytest.mark.parametrize(
    ("response", "toast", "edits"),
    [
        (None, "", 0),
        ({"toast": {"content": "好"}, "card": {"type": "raw", "data": card()}}, "好", 1),
        ({"toast": {"type": "fine", "content": "好"}}, None, 0),
        ({"card": {"type": "raw", "data": json.dumps(card())}}, None, 0),
        ({"card": {"type": "raw", "data": {"elements": []}}}, None, 0),
    ],
)
async def test_a_click_response_is_checked_and_applied(sim, client, response, toast, edits):
    message = await client.card()
    await client.connect()
    tap = asyncio.create_task(sim.tap(LIN, message, "确认"))
    frame = await client.frame()
    assert json.loads(frame.payload)["event"]["action"]["value"] == {"do": "approve"}

    await client.ack(frame, response)

    assert (await tap, message.edits) == (toast, edits)
    assert bool(sim.violations) == (toast is None)


async def test_an_unanswered_click_is_a_violation(sim, client):
    sim.answer_timeout = 0
    await client.connect()

    assert await sim.tap(LIN, await client.card(), "确认") is None
    assert "200341" in sim.violations[0]
    assert sim.idle


async def test_stopping_ends_an_open_socket(http):
    async with FeishuSimulator() as sim:
        client = FeishuClient(http, sim, sim.add_app("Gate"))
        await client.connect()

    assert (await client.socket.receive()).type is not aiohttp.WSMsgType.BINARY


def post(*lines):
    return {"zh_cn": {"content": lines}}


async def test_a_post_is_shown_line_by_line(sim, client):
    sim.private_chat(LIN, client.app)
    bold = {"tag": "text", "text": "<b> ", "style": ["bold", "lineThrough"]}
    link = {"tag": "a", "text": "docs", "href": "https://example.com"}
    code = {"tag": "code_block", "text": "a\nb"}

    await client.send(post([bold, link], [code], [{"tag": "at", "user_id": "on_11"}]), kind="post")

    [message] = sim.messages(TEAM)
    assert (message.text, message.mentions) == ("<b> docs\na\nb\n@Lin", ["on_11"])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ({"post": post([{"tag": "text", "text": "x"}])}, 230001),
        (post(), 230001),
        (post([{"tag": "text", "text": "x", "style": ["code"]}]), 230001),
        (post([{"tag": "a", "text": "x", "href": "example"}]), 230001),
        (post([{"tag": "at", "user_id": "nobody"}]), 230001),
        (post([{"tag": "text", "text": "x" * 30 * 1024}]), 230025),
    ],
)
async def test_a_malformed_post_is_a_violation(sim, client, content, code):
    assert (await client.send(content, kind="post"))["code"] == code
    assert (len(sim.violations), sim.messages(TEAM)) == (1, [])


async def test_a_reaction_stays_until_its_app_removes_it(http, sim, client):
    other = FeishuClient(http, sim, sim.add_app("Other"))
    await other.log_in()
    said, elsewhere = await sim.say(LIN, TEAM, "hi"), await sim.say(LIN, TEAM, "there")
    reaction = (await client.react(said))["data"]["reaction_id"]
    await client.react(said)
    assert said.reactions == ["Typing"]

    assert (await client.react(said, "TYPING"))["code"] == 231001
    assert (await other.react(said))["code"] == 231002
    sim.add_group(TEAM, other.app)
    assert (await other.unreact(said, reaction))["code"] == 231007
    assert (await client.unreact(elsewhere, reaction))["code"] == 231010
    assert ((await client.unreact(said, reaction))["code"], said.reactions) == (0, [])
    assert (await client.unreact(said, reaction))["code"] == 231011
    sim.delete(said)
    assert (await client.react(said))["code"] == 231003
    assert len(sim.violations) == 3
