"""Several bots in one process."""

import pytest

from tests.office import AMY, case


def second_account(office, name):
    group = office.groups[name]
    if name == "feishu":
        bot = office.feishu.add_app("second")
        keys = {"appId": bot.app_id, "appSecret": bot.secret}
    else:
        bot = office.telegram.add_bot("second_bot", privacy=False)
        keys = {"botToken": bot.token}
    group.platform.add_group(group.chat, bot)
    return bot, office.accounts[name] | keys | {"chats": [group.chat]}


@pytest.mark.parametrize("name", ["feishu", "telegram"])
async def test_a_chat_with_two_of_our_bots_gets_one_card_and_one_answer(office, name):
    group = office.groups[name]
    _, second = second_account(office, name)
    accounts = {"a": office.accounts[name] | {"chats": [group.chat]}, "b": second}
    await office.open(channels={name: {"accounts": accounts}})
    await office.put(case("gate-next"))
    assert len(group.cards) == 1
    for words in ("/status", "/status", "确认"):
        assert len(await group.say(words)) == 1


async def test_an_open_id_that_only_one_app_knows_still_decides(office):
    group = office.groups["feishu"]
    app, second = second_account(office, "feishu")
    await office.open(
        channels={"feishu": {"accounts": {"a": office.accounts["feishu"], "b": second}}},
        approvers={"amy": {"feishu": AMY.open_id(app.app_id)}},
    )
    await office.put(case("gate-next"))
    await group.say("确认")
    assert office.confirmation()["status"] == "approved"


@pytest.mark.parametrize(
    ("name", "wrong", "fix"),
    [
        ("feishu", {"appSecret": "wrong-secret"}, "FEISHU_APP_SECRET"),
        ("telegram", {"botToken": "1:wrong-secret"}, "@BotFather"),
        ("telegram", {"botToken": "${UNSET}"}, "needs the variable UNSET"),
    ],
)
async def test_a_broken_account_stops_no_other(office, caplog, name, wrong, fix):
    group = office.groups[name]
    _, working = second_account(office, name)
    office.configure(channels={name: {"accounts": {"a": working | wrong, "b": working}}})
    await office.start_bot(office.settings({}))
    office.write(case("gate-next"))
    card = await group.card()
    await office.app.listeners[f"{name}:b"].listening.wait()
    await group.tap(card)
    assert office.confirmation()["status"] == "approved"
    assert fix in caplog.text
    assert "wrong-secret" not in caplog.text


async def test_each_agents_card_goes_to_its_own_group(office):
    peer = {"kind": "group", "id": "-1001"}
    await office.open(
        "feishu",
        "telegram",
        agents={"list": [{"id": "boss", "default": True}, {"id": "writer"}]},
        bindings=[
            {"agentId": "writer", "match": {"channel": "telegram", "peer": peer}},
            {"agentId": "boss", "match": {"channel": "feishu"}},
        ],
    )
    await office.put(case("gate-next") | {"agentId": "writer"})
    await office.put(case("fallen-back"), office.tasks / "b/task-progress.json")
    [boss], [writer] = (group.cards for group in office.groups.values())
    assert ("安装插件" in boss.text, "建索引" in writer.text) == (True, True)


async def test_a_burst_of_cards_keeps_to_the_rate_limits(office, group):
    phases = {f"p{n}": {"requiresConfirmation": True} for n in range(30)}
    await office.put({"taskId": "many", "executionMode": "parallel", "phases": phases})
    assert len(group.cards) == 30
    assert all(call.status in (200, None) for call in group.platform.calls)
