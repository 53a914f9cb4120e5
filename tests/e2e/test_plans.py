"""Plans, from the chat, the command line and the clock; and the examples."""

import json

import pytest

from tests.desk import CRITICAL, task
from tests.office import EVE, ROOT, crew, finish

TELL = 'cat > text; printf %s "$PHASEGATE_VALUE_TOPIC" > value'


@pytest.fixture
def plans(office):
    folder = office.tasks / "plans"
    (folder / "kit/src/cache").mkdir(parents=True)
    (folder / "kit/.#notes").symlink_to("nothing")
    used = {"task": "On {{ topic }}", "status": "completed", "retries": 2}
    daily = task(used, CRITICAL, status="completed", checkpointsDir="/shared")
    (folder / "Daily.json").write_text("\ufeff" + json.dumps(daily))
    (folder / "kit/task-progress.json").write_text(json.dumps(task({"agentId": "local"})))
    (folder / "kit/src/cache/notes").write_text("copied")
    return {"plans": "tasks/plans", "agents": crew(main=TELL, local="cp src/cache/notes text")}


def runs(office, name):
    return [path.read_text() for path in sorted(office.tasks.glob(f"*-*/{name}"))]


def states(office):
    return sorted(json.loads(text)["status"] for text in runs(office, "task-progress.json"))


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_run_starts_a_fresh_copy_and_its_values_stay_data(office, plans, channel):
    await office.open(channel, **plans)
    group, value = office.groups[channel], '$(touch x); "茶" {{topic}} <b>'
    assert "不是这个任务的审批人" in (await group.say("/run daily topic=x", who=EVE))[0].text
    assert "开始执行" in (await group.say(f"/run daily Topic={value}"))[0].text
    await office.work()
    assert (runs(office, "text"), runs(office, "value")) == ([f"On {value}"], [value])
    assert (len(group.cards), runs(office, "x")) == (1, [])


async def test_a_plan_in_a_folder_brings_its_files_and_is_never_run_itself(office, plans):
    await office.open("telegram", **plans)
    assert office.groups["telegram"].posts == []
    await office.groups["telegram"].say("/run kit")
    await office.work()
    assert (runs(office, "text"), states(office)) == (["copied"], ["completed"])


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("/run", "Daily, kit"),
        ("/run ../plans/Daily", "Daily, kit"),
        ("/run daily", "请加上 topic="),
        ("/run daily tea", "名称=值"),
        ("/run daily topic=tea", "不是它的智能体 main 的审批人"),
    ],
)
async def test_a_plan_that_does_not_start_says_why(office, plans, typed, answer):
    await office.open("telegram", **plans, approvers={"amy": {"telegram": 7001, "agents": "local"}})
    [said] = await office.groups["telegram"].say(typed)
    assert (answer in said.text, states(office)) == (True, [])


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_yesterdays_run_blocks_todays_until_a_tap_replaces_it(office, plans, channel):
    hour = (office.clock.now().hour + 2) % 24
    daily = {"plan": "daily", "cron": f"0 {hour} * * *", "values": {"topic": "tea"}}
    await office.open(channel, **plans, schedules=[daily], timezone="UTC")
    group = office.groups[channel]
    for hours in (2, 24):
        office.clock.move(hours * 3600)
        await office.pass_time(1)
        await office.work()
    [blocked] = group.said("还没有结束")
    assert states(office) == ["in_progress"]
    button = blocked.buttons[0]
    await group.tap(blocked, button, who=EVE)
    await group.tap(blocked, button)
    await group.tap(blocked, button)
    await office.work()
    assert (states(office), len(group.cards)) == (["in_progress", "stopped"], 1)


async def test_start_works_before_the_bot_does(office, plans, phasegate):
    office.configure("telegram", **plans)
    code, _, err = await finish(await phasegate("start", "daily"))
    assert (code, "add topic=" in err) == (2, True)
    code, out, err = await finish(await phasegate("start", "daily", "topic=a b=c"))
    assert (code, out.endswith("task-progress.json\n"), "not running" in err) == (0, True, True)
    await office.start()
    await office.work()
    assert runs(office, "value") == ["a b=c"]


@pytest.mark.parametrize(
    ("example", "typed", "skipped", "shown"),
    [
        ("shop", "确认\n", [], "线装诗集，品相完好，45 元包邮"),
        ("shop", "1\n/run daily category=唱片\n", None, "这个品类没有库存"),
        ("offices", "确认\n", ["rework"], "发现 0 处问题"),
        ("offices", "1\n/run errand matter=筹备读书会\n1\n", [], "已改好 1 处"),
        ("research", "1\n/run article topic=black tea\n1\n", [], "from 3 sets of notes"),
    ],
)
async def test_the_examples_run_on_the_sandbox(phasegate, example, typed, skipped, shown):
    code, out, err = await finish(await phasegate("demo", ROOT / "examples" / example), typed)
    assert (code, err, shown in out) == (0, "", True)
    if skipped is not None:
        final = json.loads(out[out.index("\n{") :])
        left_out = [key for key, phase in final["phases"].items() if phase["status"] == "skipped"]
        assert (final["status"], left_out) == ("completed", skipped)


async def test_preferences_beside_the_plans_hold_for_their_runs(office, plans):
    (office.tasks / "plans/pay.json").write_text(json.dumps(task({"type": "apiCalls"})))
    forbidding = {"confirmations": {"apiCalls": {"allowed": False}}}
    (office.tasks / "plans/task-preferences.json").write_text(json.dumps(forbidding))
    await office.open("telegram", **plans)
    await office.groups["telegram"].say("/run pay")
    await office.work()
    assert (runs(office, "text"), len(office.groups["telegram"].cards)) == ([], 1)
