import asyncio
import sqlite3

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import RawTestServer

from bot.sandbox.chat import Person
from tests.office import AMY, case


@pytest.fixture
async def group(office):
    await office.open("telegram")
    return office.groups["telegram"]


def only(office, chat, **account):
    return {"telegram": office.accounts["telegram"] | {"chats": [chat]} | account}


async def test_an_update_is_confirmed_only_once_it_is_stored(office, group, caplog):
    await office.put(case("gate-next"))
    ledger = sqlite3.connect(office.folder / "home/ledger.sqlite3")
    ledger.execute(
        "CREATE TRIGGER fail BEFORE UPDATE ON requests BEGIN SELECT RAISE(FAIL, 'full'); END"
    )
    failed = asyncio.Event()
    caplog.handler.addFilter(lambda record: failed.set() or True)
    await office.telegram.say(AMY, group.chat, "确认")
    await asyncio.wait_for(failed.wait(), 10)
    assert "Nothing can be decided" in caplog.text
    assert not office.telegram.idle
    ledger.execute("DROP TRIGGER fail")
    ledger.close()
    await office.settle()
    assert office.confirmation()["status"] == "approved"


async def test_forwards_edits_bots_and_anonymous_admins_decide_nothing(office, group):
    await office.put(case("gate-next"))
    for how in ("forwarded", "edited", "anonymous"):
        await group.say("确认", **{how: True})
    await group.say("确认", who=Person("Amy", AMY.number, is_bot=True))
    assert office.confirmation()["status"] == "pending"


async def test_one_unreadable_update_stops_no_other(office, group):
    await office.put(case("gate-next"))
    office.telegram.push_raw(group.bot, {"message": {"date": "never"}})
    await group.say("确认")
    assert office.confirmation()["status"] == "approved"


@pytest.mark.parametrize(("admin", "hint"), [(False, "回复这张卡片"), (True, "直接发送")])
async def test_in_privacy_mode_the_card_says_to_reply(office, admin, hint):
    bot = office.telegram.add_bot("shy_bot")
    office.telegram.add_group("-1002", bot, admin=admin)
    await office.open(channels=only(office, "-1002", botToken=bot.token))
    await office.put(case("gate-next"))
    group = office.groups["telegram"].at("-1002")
    assert hint in group.cards[0].text
    await group.say("确认", reply_to=group.cards[0])
    assert office.confirmation()["status"] == "approved"
    assert {"status", "approve", "skip"} <= set(str(bot.commands).split("'"))


async def test_a_topic_has_its_own_cards_and_words(office):
    await office.open(channels=only(office, "-1001:topic:7"))
    await office.put(case("gate-next"))
    group = office.groups["telegram"]
    assert group.cards[0].topic == "7"
    assert await group.say("确认", topic="8") == await group.say("确认") == []
    [answer] = await group.say("确认", topic="7")
    assert (answer.topic, office.confirmation()["status"]) == ("7", "approved")


@pytest.mark.parametrize("while_running", [True, False])
async def test_a_group_that_becomes_a_supergroup_keeps_its_cards(office, while_running):
    office.telegram.add_group("-5", office.groups["telegram"].bot)
    await office.open(channels=only(office, "-5"))
    await office.put(case("gate-next"))
    if while_running:
        office.telegram.migrate("-5", "-1005")
        await office.settle()
    await office.stop_bot()
    if not while_running:
        office.telegram.migrate("-5", "-1005")
    await office.start()
    group = office.groups["telegram"].at("-1005")
    [card] = group.cards
    await group.tap(card)
    assert office.confirmation()["status"] == "approved"
    assert "订单表加索引" in (await group.say("/status"))[0].text


async def test_a_bot_thrown_out_turns_to_the_approver_in_private(office, group):
    private = group.at(str(AMY.number))
    await private.say("/start")
    await office.put(case("gate-next"))
    office.telegram.kick(group.bot, group.chat)
    await office.settle()
    assert len(private.cards) == 1
    await private.say("确认")
    assert office.confirmation()["status"] == "approved"


@pytest.mark.parametrize("how", ["tap", "reply"])
async def test_a_card_whose_sending_timed_out_still_counts(office, group, how):
    office.telegram.fail_next("sendMessage", after_effect=True, status=502)
    await office.put(case("gate-next"))
    unrecorded, _ = group.cards
    await (group.tap(unrecorded) if how == "tap" else group.say("确认", reply_to=unrecorded))
    assert office.confirmation()["status"] == "approved"
    assert group.cards == ([] if how == "tap" else [unrecorded])


@pytest.mark.parametrize("fault", [{"retry_after": 1}, {"status": 401}, {"status": 500}])
async def test_a_passing_fault_loses_no_card(office, group, fault):
    office.telegram.fail_next("sendMessage", **fault)
    await office.put(case("gate-next"))
    assert len(group.cards) == 1


async def test_a_deleted_card_is_sent_again_when_it_cannot_be_edited(office, group):
    task = case("gate-next")
    task["phases"]["phase3"]["critical"] = False
    await office.put(task)
    office.telegram.delete(group.cards[0])
    await office.put(case("gate-next"))
    assert "关键操作" in group.cards[0].text


async def test_an_http_proxy_carries_every_call(office):
    carried = []

    async def forward(request):
        carried.append(request.url.name)
        url = office.telegram.url + request.url.path
        async with (
            ClientSession() as session,
            session.post(url, data=await request.post()) as reply,
        ):
            return web.Response(body=await reply.read(), status=reply.status)

    async with RawTestServer(forward) as proxy:
        await office.open(channels=only(office, "-1001", proxy=f"http://127.0.0.1:{proxy.port}"))
        await office.put(case("gate-next"))
        await office.stop_bot()
    assert {"getMe", "getUpdates", "sendMessage"} <= set(carried)


async def test_a_socks_proxy_carries_every_call(office):
    port = int(office.telegram.url.rpartition(":")[2])
    connections = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        connections.append(await reader.read(16))
        writer.write(b"\x05\x00")
        await reader.read(64)
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    proxy = f"socks5h://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    await office.open(channels=only(office, "-1001", proxy=proxy))
    await office.put(case("gate-next"))
    await office.stop_bot()
    server.close()
    assert connections
    assert office.groups["telegram"].cards


async def test_a_message_that_can_never_be_sent_holds_up_no_other(office, caplog):
    peer = {"kind": "group", "id": "-1001:topic:news"}
    binding = {"agentId": "main", "match": {"channel": "telegram", "peer": peer}}
    await office.open("telegram", bindings=[binding])
    await office.put(case("gate-next"))
    assert len(office.groups["telegram"].cards) == 1
    assert "topic" in caplog.text


async def test_a_topic_in_a_group_that_has_none_is_the_group(office):
    group = office.groups["telegram"].at("-1002")
    office.telegram.add_group(group.chat, group.bot)
    account = office.accounts["telegram"] | {"chats": [f"{group.chat}:topic:7"]}
    await office.open(channels={"telegram": account})
    await office.put(case("gate-next"))
    await group.card()
    await group.say("确认")
    assert office.confirmation()["status"] == "approved"
