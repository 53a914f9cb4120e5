import pytest

from bot.sandbox.chat import Person
from tests.office import AMY, HOUR, case


@pytest.fixture
async def group(office):
    office.feishu.ping_interval = 0.1
    await office.open("feishu")
    await office.put(case("gate-next"))
    return office.groups["feishu"]


def calls(office, method):
    return [call for call in office.feishu.calls if call.method == method]


@pytest.mark.parametrize("how", [{"rich": True}, {"rich": True, "mention": True}, {"fragments": 3}])
async def test_rich_text_and_fragments_are_read(office, group, how):
    await group.say("确认", **how)
    assert office.confirmation()["status"] == "approved"


async def test_a_word_in_the_cards_thread_decides_and_is_answered_there(office, group):
    [elsewhere] = await group.say("/help")
    assert await group.say("确认", reply_to=elsewhere, in_thread=True) == []
    [answer] = await group.say("确认", reply_to=group.cards[0], in_thread=True)
    assert answer.topic is not None
    assert office.confirmation()["status"] == "approved"


async def test_a_redelivered_word_does_not_decide_the_next_request(office, group):
    word = await office.feishu.say(AMY, group.chat, "跳过")
    await office.settle()
    await office.put(case("fallen-back"))
    await office.pass_time(HOUR)
    office.feishu.redeliver(word)
    await office.settle()
    assert office.confirmation("phase2")["status"] == "pending"
    assert len([post for post in group.posts if post.reply_to == word.id]) == 1


@pytest.mark.parametrize("fault", ["go_deaf", "disconnect"])
async def test_a_dead_connection_is_replaced(office, group, fault):
    getattr(office.feishu, fault)(group.bot)
    await group.say("确认")
    assert office.confirmation()["status"] == "approved"
    assert len(calls(office, "endpoint")) == 2


async def test_the_token_is_renewed_when_it_runs_out_or_is_rejected(office, group):
    await office.pass_time(3 * HOUR)
    assert all(call.status == 200 for call in office.feishu.calls)
    assert len(calls(office, "token")) == 2
    office.feishu.revoke_tokens()
    assert await group.say("/status")


async def test_a_send_that_arrived_unanswered_makes_one_card(office, group):
    office.feishu.fail_next("send", after_effect=True, code=230049)
    await office.put(case("fallen-back"))
    assert len(group.cards) == 1


async def test_a_card_that_the_content_filter_stops_goes_out_bare(office, group):
    office.feishu.fail_next("send", code=230028)
    await office.put(case("fallen-back"))
    [card] = group.cards
    assert "安装插件" not in card.text
    await group.tap(card)
    assert office.confirmation("phase2")["status"] == "approved"


async def test_a_reminder_outlives_its_recalled_card(office, group):
    office.feishu.delete(group.cards[0])
    await office.pass_time(HOUR)
    assert group.said("⏰")


async def test_with_no_group_the_card_goes_to_the_approver_in_private(office):
    group = office.groups["feishu"]
    private = group.at(office.feishu.private_chat(AMY, group.bot))
    await office.open(channels={"feishu": office.accounts["feishu"]})
    await office.put(case("gate-next"))
    assert len(private.cards) == 1
    await private.say("确认")
    assert (office.confirmation()["status"], private.cards) == ("approved", [])


async def test_another_bot_decides_nothing_even_if_it_is_listed(office):
    group = office.groups["feishu"]
    app = office.feishu.add_app("nosy", hears_bots=True)
    group = group.at("oc_bots")
    office.feishu.add_group(group.chat, app)
    keys = {"appId": app.app_id, "appSecret": app.secret, "chats": group.chat}
    await office.open(channels={"feishu": office.accounts["feishu"] | keys})
    await office.put(case("gate-next"))
    await group.say("确认", who=Person("agent", AMY.number, is_bot=True))
    assert office.confirmation()["status"] == "pending"
