"""Driven tasks, with real commands."""

import asyncio
import json
import re

import psutil
import pytest

from bot.runners.keeper import LOG_BYTES
from tests.desk import CRITICAL, driven
from tests.office import AMY, crew


def checkpoint(**result):
    return f"echo '{json.dumps({'status': 'completed', 'result': result})}' > $PHASEGATE_CHECKPOINT"


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def chat(office):
    return office.groups["telegram"]


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_task_runs_to_its_end_and_each_phase_gets_what_it_needs(office, channel):
    group = office.groups[channel]
    second = "cat > text; env > env; cp $PHASEGATE_RESULTS results; cp $PHASEGATE_TASK seen"
    office.configure("feishu", "telegram", agents=crew(main=checkpoint(n=7), writer=second))
    token = office.accounts["telegram"]["botToken"]
    await office.start(TELEGRAM_BOT_TOKEN=token, ALIAS=f"bot{token}", OWN_API_KEY="the agent's own")
    await office.drive(driven({}, {**CRITICAL, "agentId": "writer", "task": "写 $(touch x)"}))
    assert office.statuses == "completed pending"
    await group.say("/approve 慢一点")
    await office.work()

    env = dict(line.split("=", 1) for line in office.read("env").splitlines())
    assert [env[f"PHASEGATE_{name}"] for name in ("PHASE", "ATTEMPT", "COMMENT", "CACHE")] == [
        *("p2", "1", "慢一点", str(office.path.parent / "cache/p2-cache.json"))
    ]
    assert (token in office.read("env"), env["OWN_API_KEY"]) == (False, "the agent's own")
    assert office.read("text") == "写 $(touch x)"
    assert json.loads(office.read("results"))["p1"]["result"] == {"n": 7}
    seen = json.loads(office.read("seen"))["phases"]["p2"]
    assert (seen["status"], seen["confirmation"]["decidedBy"]) == ("running", "amy")
    [progress] = group.said("⚙️")
    assert ("2/2 · 已完成" in progress.text, office.file["status"]) == (True, "completed")
    assert list((office.folder / "home/attempts").iterdir()) == []


async def test_the_progress_card_shows_the_steps_in_the_cache_file(office, chat, latch):
    steps = """echo '{"currentStep": "2", "totalSteps": 5}' > $PHASEGATE_CACHE"""
    await office.open("telegram", agents=crew(main=f"{steps}; {latch.wait}"))
    await office.put(driven({}))
    await latch.reached()
    await office.settle()
    await office.pass_time(180)
    assert re.search("第 2/5 步 · . 分钟没有新进展", chat.said("⚙️")[0].text)
    latch.release()
    await office.work()
    assert list((office.path.parent / "cache").iterdir()) == []


async def test_a_retry_finds_the_cache_and_does_not_take_the_last_checkpoint_for_its_own(office):
    first = f"echo half > $PHASEGATE_CACHE; {checkpoint(success=False)}"
    script = f"if [ -e $PHASEGATE_CACHE ]; then cp $PHASEGATE_CACHE found; else {first}; fi"
    await office.open("telegram", agents=crew(main=script))
    await office.drive(driven({"maxRetries": 1}))
    await office.pass_time(2)
    await office.work()
    assert (office.statuses, office.read("found")) == ("completed", "half\n")
    assert len(list((office.path.parent / "logs").iterdir())) == 2


@pytest.mark.parametrize(
    ("run", "fields", "cause"),
    [
        (["no-such-program"], {}, "No such file or directory: 'no-such-program'"),
        (["sh", "-c", "echo {oops > $PHASEGATE_CHECKPOINT"], {}, "p1.json: line 1, column 2"),
        (["sh", "-c", "echo 磁盘满了 >&2; exit 3"], {}, "退出码是 3\n日志的最后几行：\n› 磁盘满了"),
        (
            ["sh", "-c", "echo $OWN_API_KEY; kill -9 $$"],
            {},
            "信号 9 终止\n日志的最后几行：\n› [secret]",
        ),
        (["sh", "-c", checkpoint(success=False, message="sk-0123456789")], {}, "失败：[secret]"),
        (["true"], {"cacheDir": "../../elsewhere"}, "不在任务文件夹内"),
        (["true"], {"checkpointsDir": "task-progress.json"}, "File exists"),
    ],
)
async def test_a_failure_is_told_with_its_cause(office, chat, run, fields, cause):
    office.configure("telegram", agents={"list": [{"id": "main", "run": run}]})
    await office.start(OWN_API_KEY="sk-0123456789")
    await office.drive(driven({}, {}, **fields))
    [card] = chat.cards
    assert (office.statuses, cause in card.text) == ("failed pending", True)
    assert not (office.folder / "elsewhere").exists()


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_retry_on_the_card_of_a_failed_phase(office, channel):
    group = office.groups[channel]
    await office.open(channel, agents=crew(main="[ $PHASEGATE_ATTEMPT = 2 ]"))
    await office.drive(driven({}))
    assert "已重试" in await group.tap(await group.card(), "重试")
    await office.work()
    assert (office.statuses, group.cards) == ("completed", [])


FAMILY = "sleep 300 & echo $! > pids; setsid sleep 300 & echo $! >> pids; echo $$ >> pids"


async def test_a_timeout_ends_the_command_and_all_its_children(office, chat):
    await office.open("telegram", agents=crew(main=f"trap 'exit 0' TERM; {FAMILY}; wait"))
    await office.drive(driven({"timeout": 1000}))
    assert "超过时限 1 秒" in chat.cards[0].text
    assert [is_gone(pid) for pid in office.read("pids").split()] == [True] * 3


async def test_stop_ends_a_command_that_ignores_sigterm(office, chat, latch):
    await office.open("telegram", agents=crew(main=f"trap '' TERM; echo $$ > pid; {latch.wait}"))
    await office.put(driven({}, {}))
    await latch.reached()
    await chat.say("/stop")
    await office.work()
    assert (is_gone(office.read("pid")), office.file["status"]) == (True, "stopped")


async def test_a_log_keeps_its_beginning_and_its_end(office):
    await office.open(
        "telegram", agents=crew(main="echo first; head -c 30000000 /dev/zero; echo last")
    )
    await office.drive(driven({}))
    [log] = [path.read_bytes() for path in (office.path.parent / "logs").iterdir()]
    assert (log[:6], log[-5:], b"bytes left out" in log) == (b"first\n", b"last\n", True)
    assert LOG_BYTES < len(log) < LOG_BYTES + 100


async def test_if_its_keeper_is_killed_an_attempt_is_ended_before_the_next_begins(office, latch):
    first = f"echo $PPID > keeper; echo $$ > pid; exec env -i sh -c '{latch.wait}'"
    script = f"if [ -e pid ]; then cat /proc/$(cat pid)/cmdline > rival; true; else {first}; fi"
    await office.open("telegram", agents=crew(main=script))
    await office.put(driven({}))
    await latch.reached()
    psutil.Process(int(office.read("keeper"))).kill()
    await office.work()
    assert (office.statuses, office.read("rival")) == ("completed", "")


@pytest.mark.parametrize("ends", ["while the bot is down", "after its return"])
@pytest.mark.parametrize("how", ["kill", "terminate"])
async def test_an_attempt_outlives_the_bot(office, chat, latch, phasegate, how, ends):
    note = "echo $PHASEGATE_PHASE >> starts"
    slow = f"{note}; echo $PPID > keeper; {latch.wait}; echo said later; exit 4"
    office.configure("telegram", agents=crew(main=note, slow=slow))
    office.write(driven({}, {**CRITICAL, "agentId": "slow"}))
    bot = await phasegate("run")
    await office.telegram.tap(AMY, await chat.card(), "确认")
    await latch.reached()
    getattr(bot, how)()
    await bot.wait()
    office.clock.move(10)  # a new process does not know what the last one has just sent

    if ends == "while the bot is down":
        keeper = psutil.Process(int(office.read("keeper")))
        latch.release()
        await asyncio.to_thread(keeper.wait, 20)
    await office.start()
    if ends == "after its return":
        latch.release()
    await office.work()
    assert (office.read("starts").split(), office.statuses) == (["p1", "p2"], "completed failed")
    assert "退出码是 4\n日志的最后几行：\n› said later" in chat.cards[-1].text


async def test_many_tasks_and_a_long_one_all_run_to_their_ends(office):
    await office.open("telegram", agents=crew(main="echo $PHASEGATE_PHASE >> starts"))
    lengths = {office.tasks / f"t{n}": 2 for n in range(20)} | {office.tasks / "long": 60}
    for folder, length in lengths.items():
        office.write(driven(*[{}] * length), folder / "task-progress.json")
    await office.work()
    for folder, length in lengths.items():
        assert (folder / "starts").read_text().split() == [f"p{n + 1}" for n in range(length)]


async def test_preference_files_are_read_beside_the_task_and_above_it(office, chat):
    above = {
        "confirmations": {"fileOperations": {"safePaths": ["a/output"], "alternative": "先备份"}}
    }
    (office.tasks / "task-preferences.json").write_text("\ufeff" + json.dumps(above))
    office.path.parent.mkdir()
    office.path.with_name(".user-preferences.json").write_text(
        '{"confirmations": {"apiCalls": true}}'
    )
    await office.open("telegram", agents=crew(main="cp $PHASEGATE_PREFERENCES given"))
    await office.drive(driven({"output": "output/x.md"}, {"output": {"图": "output/../../b"}}))
    assert (office.statuses, "替代方案：先备份" in chat.cards[0].text) == (
        "completed pending",
        True,
    )
    assert set(json.loads(office.read("given"))["confirmations"]) == {"fileOperations", "apiCalls"}


async def test_a_broken_preference_file_holds_the_task_until_it_is_mended(office, chat):
    file = office.tasks / "task-preferences.json"
    file.write_text('{"confirmations": {"apiCalls": {"allowed": "maybe"}}}')
    await office.open("telegram", agents=crew(main="true"))
    await office.drive(driven({}))
    await office.telegram.until(lambda: chat.said("confirmations.apiCalls.allowed: write true or"))
    assert office.statuses == "pending"
    file.write_text("{}")
    await office.work()
    assert office.statuses == "completed"


async def test_at_night_a_card_makes_no_sound_on_telegram(office, chat):
    hour = office.clock.now().hour
    night = {"nightModeEnabled": True, "nightModeStart": hour, "nightModeEnd": (hour + 3) % 24}
    await office.open("telegram", userPreferences=night, timezone="UTC", agents=crew(main="true"))
    await office.drive(driven(CRITICAL))
    assert chat.cards[0].payload["disable_notification"] is True
