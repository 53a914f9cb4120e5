"""The main job, on both platforms, through the real channel code."""

import json

import pytest

from tests.office import AMY, CASES, EVE, HOUR, case


def mild():
    task = case("gate-next")
    task["phases"]["phase3"]["critical"] = False
    return task


async def test_a_tap_is_written_into_the_file(office, group, request):
    office.write(case("gate-next"))
    card = await group.card()  # found by the watcher alone
    for fact in (
        "订单表加索引",
        "在生产库建索引",
        "3/4",
        "在测试库演练",
        "核对查询耗时",
        "一直等待",
    ):
        assert fact in card.text
    assert [button.label for button in card.buttons[:2]] == ["确认", "跳过"]

    assert "已确认" in await group.tap(card)
    entry = office.confirmation()
    assert list(entry) == [
        "id",
        "status",
        "requestedAt",
        "decidedAt",
        "decidedBy",
        "via",
        "comment",
    ]
    via = request.node.callspec.params["group"]
    assert (entry["status"], entry["decidedBy"], entry["via"]) == ("approved", "amy", via)
    assert entry["id"] in card.text
    assert "amy" in card.text
    assert not card.buttons
    assert "approved by amy" in (office.path.parent / "task-notification.log").read_text()


@pytest.mark.parametrize("how", ["bare", "mention", "reply", "command"])
async def test_a_typed_word_is_written_into_the_file(office, group, how):
    await office.put(case("gate-next"))
    [answer] = await group.say(
        "/approve" if how == "command" else "确认",
        mention=how in ("mention", "command"),
        reply_to=group.cards[0] if how == "reply" else None,
    )
    assert "已确认：在生产库建索引" in answer.text
    assert (office.confirmation()["status"], group.cards) == ("approved", [])


async def test_a_skip_keeps_its_reason(office, group):
    await office.put(case("gate-next"))
    [card] = group.cards
    await group.say("跳过，<b>备份</b>还没做完 & 今天先不发")
    assert office.file["phases"]["phase3"]["status"] == "skipped"
    assert office.confirmation()["comment"] == "<b>备份</b>还没做完 & 今天先不发"
    assert office.confirmation()["comment"] in card.text


async def test_a_stranger_is_refused(office, group):
    await office.put(case("gate-next"))
    [card] = group.cards
    assert "不是这条请求的审批人" in await group.tap(card, who=EVE)
    [answer] = await group.say("确认", who=EVE)
    assert "不是这条请求的审批人" in answer.text
    assert "失效" in await group.tap(card, data=_junk(card))
    assert (office.confirmation()["status"], group.cards) == ("pending", [card])


def _junk(card):
    return "approve:" if isinstance(card.buttons[0].data, str) else {"do": "approve", "gate": 1}


async def test_with_two_cards_open_a_bare_word_decides_nothing(office, group):
    other = office.tasks / "b/task-progress.json"
    await office.put(case("gate-next"))
    await office.put(case("fallen-back"), other)
    [which] = await group.say("确认")
    assert len(which.buttons) == 4
    assert office.confirmation()["status"] == "pending"

    await group.tap(which, f"确认 {office.confirmation()['id']}")
    assert office.confirmation()["status"] == "approved"
    assert json.loads(other.read_bytes())["phases"]["phase2"]["confirmation"]["status"] == "pending"
    assert (len(which.buttons), len(group.cards)) == (2, 1)


async def test_status_and_the_other_commands(office, group):
    await office.put(case("gate-next"))
    [status] = await group.say("/status", who=EVE)
    for fact in ("订单表加索引", "2/4", "✅ 1. 分析慢查询", "3. 在生产库建索引 · 等待确认"):
        assert fact in status.text
    await group.tap(status)
    assert office.confirmation()["status"] == "approved"
    expected = {"/history": "amy", "/agents": group.chat, "/help": "/approve", "/id": "7001"}
    for command, fact in expected.items():
        [answer] = await group.say(command)
        assert fact in answer.text


async def test_two_reminders_and_the_fallback(office, group):
    await office.put(mild())
    [card] = group.cards
    await office.pass_time(HOUR - 60)
    assert not group.said("⏰")
    await office.pass_time(60)
    [first] = group.said("⏰")
    assert first.reply_to == card.id
    assert first.mentions in ([AMY.union_id], [str(AMY.number)])
    assert office.confirmation()["status"] == "pending"

    await office.pass_time(HOUR)
    assert "已自动继续" in group.said("⏰")[1].text
    assert (office.confirmation()["status"], office.confirmation()["decidedBy"]) == (
        "approved",
        "auto",
    )
    assert office.file["executionMode"] == "unattended"
    assert office.file["notification"]["reminderCount"] == 2
    assert not card.buttons


async def test_a_critical_phase_keeps_waiting(office, group):
    await office.put(case("gate-next"))
    await office.pass_time(3 * HOUR)
    assert (office.confirmation()["status"], len(group.said("⏰"))) == ("pending", 2)
    await group.say("确认", reply_to=group.said("⏰")[1])
    assert (office.confirmation()["status"], office.file["executionMode"]) == (
        "approved",
        "confirmation",
    )


async def test_the_scheduler_wakes_the_bot_for_timeouts_of_seconds(office, group):
    task = mild()
    task["phases"]["phase3"]["confirmationTimeout"] = 1000
    task["userPreferences"]["fallbackTimeout"] = 1500
    await office.put(task)
    await group.platform.until(lambda: group.said("无人回复，已自动继续"))
    await office.settle()
    assert office.confirmation()["decidedBy"] == "auto"


async def test_a_restart_with_a_card_open(office, group):
    await office.put(mild())
    [card] = group.cards
    await office.pass_time(1.5 * HOUR)
    await office.stop_bot()
    office.clock.move(5 * HOUR)
    await office.start()
    await office.pass_time(60)
    assert (group.cards, len(group.said("⏰"))) == ([card], 1)
    await group.tap(card)
    assert office.confirmation()["decidedBy"] == "amy"


async def test_a_word_typed_while_the_bot_was_down_is_not_lost(office, group):
    await office.put(mild())
    await office.stop_bot()
    await group.platform.say(AMY, group.chat, "跳过")
    office.clock.move(HOUR)
    await office.start()
    assert office.confirmation()["status"] == "skipped"


async def test_a_checkpoint_brings_the_next_card(office, group):
    task = case("gate-next")
    task["phases"]["phase2"]["status"] = "running"
    await office.put(task)
    for folder in ("checkpoints", "cache"):
        (office.path.parent / folder).mkdir()
    cache = office.path.parent / "cache/phase2-cache.json"
    cache.write_text("{}")
    checkpoint = {
        "phase": "phase2",
        "status": "completed",
        "result": {"message": "演练用时 4 分钟"},
    }
    (office.path.parent / "checkpoints/phase2-rehearsal.json").write_text(json.dumps(checkpoint))
    assert "演练用时 4 分钟" in (await group.card()).text
    assert office.file["phases"]["phase2"]["status"] == "completed"
    assert not cache.exists()


async def test_one_decision_closes_the_copies_on_both_platforms(office):
    await office.open("feishu", "telegram")
    await office.put(case("gate-next"))
    feishu, telegram = office.groups.values()
    [here], [there] = feishu.cards, telegram.cards
    skip = there.button("跳过")
    await feishu.tap(here)
    assert not there.buttons
    assert "amy" in there.text
    assert "已有结果：✅ 已确认" in await telegram.tap(there, skip)
    assert office.confirmation()["status"] == "approved"


async def test_every_shared_task_file_is_understood(office, group):
    for folder in CASES.iterdir():
        office.write(case(folder.name), office.tasks / folder.name / "task-progress.json")
    await office.settle()
    asked = sorted(post.text.split("\n")[0] for post in group.said("待确认"))
    assert asked == ["⚠️ 关键操作待确认：在生产库建索引", "⚠️ 关键操作待确认：安装插件并重启网关"]
    assert len(group.said("发现任务")) == 4
    assert "Translate <zh> & <ja> tracks" in group.said("阶段超时")[0].text
