"""ask, wait, exec, notify and mcp, as the processes that scripts and agents start."""

import asyncio
import json
import signal
import socket
import sys

import mcp
import pytest

from bot.home import write_privately
from tests.desk import ASKS, task
from tests.office import ROOT, crew, finish


@pytest.fixture
async def chat(office):
    await office.open("telegram")
    return office.groups["telegram"]


async def asked_as(process):
    return (await asyncio.wait_for(process.stderr.readline(), 20)).split()[2].decode().strip(".")


async def test_a_choice_and_its_comment_are_printed(group, phasegate):
    process = await phasegate(
        "ask", "Where?", "--option", "测试", "--option", "生产", "--detail", "-"
    )
    done = asyncio.create_task(finish(process, "\ufeffbuild 17\r\n"))
    card = await group.card("build 17")
    assert "需要" in (await group.say("确认"))[0].text
    assert "需要" in (await group.say("2 分钟后再看", reply_to=card))[0].text
    await group.say("2，先备份", reply_to=card)
    assert (await done)[:2] == (0, "生产\n先备份\n")


async def test_choices_that_are_shown_again_do_not_ask_for_a_bare_yes(group, phasegate):
    for question in ("Where?", "From where?"):
        await phasegate("ask", question, "--option", "测试", "--option", "生产")
        await group.card(question)
    [again] = await group.say("确认")
    assert "回复提问的那张卡片" in again.text
    assert "“确认" not in again.text


async def test_exit_statuses(office, chat, phasegate):
    skipped, silent = (
        await phasegate("ask", "A?", "--json"),
        await phasegate("ask", "B?", "--timeout", "1h"),
    )
    await chat.card("B?")
    await chat.tap(await chat.card("A?"), "跳过")
    await office.pass_time(3700)
    code, out, _ = await finish(skipped)
    assert (code, json.loads(out)["status"], (await finish(silent))[0]) == (1, "skipped", 3)


async def test_an_ask_outlives_the_bot_and_its_caller_and_serves_once(office, chat, phasegate):
    first = await phasegate("ask", "Ship?")
    code = await asked_as(first)
    first.kill()
    await finish(first)
    second = await phasegate("ask", "Ship?")
    assert await asked_as(second) == code
    twin = await phasegate("ask", "Ship?")
    assert await asked_as(twin) != code
    await office.stop_bot()
    assert b"Waiting for `phasegate run`" in await second.stderr.readline()
    await office.start()
    await chat.tap(await chat.card(code))
    assert ((await finish(second))[0], twin.returncode) == (0, None)
    assert await asked_as(await phasegate("ask", "Ship?")) != code


async def test_ctrl_c_withdraws_the_card(office, chat, phasegate):
    process = await phasegate("ask", "Ship?")
    card, _ = await chat.card(), await asked_as(process)
    process.send_signal(signal.SIGINT)
    assert (await finish(process))[0] == 130
    await office.settle()
    assert card.buttons == []


@pytest.mark.parametrize("command", ["ask x", "wait f p1", "notify x", "exec true"])
async def test_a_stopped_bot_is_one_message_and_its_old_port_is_not_called(
    office, phasegate, command
):
    (office.folder / "home").mkdir()
    (office.folder / "home/api.json").write_text(
        json.dumps({"url": office.telegram.url, "token": "t"})
    )
    code, _, err = await finish(await phasegate(*command.split()))
    assert (code, err.count("\n"), "Start it with `phasegate run`" in err) == (2, 1, True)


async def test_a_port_that_has_just_closed_is_a_bot_that_is_away(office, chat, phasegate):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = office.folder / "home/api.json"
        real = address.read_text()
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        write_privately(address, json.dumps({"url": dead, "token": "t"}))
        process = await phasegate("ask", "Ship?")
        assert b"is away" in await process.stderr.readline()
        write_privately(address, real)
    await chat.tap(await chat.card())
    assert (await finish(process))[0] == 0


async def test_wait(office, chat, phasegate):
    office.write(task(ASKS, ASKS))
    assert (await finish(await phasegate("wait", "tasks/a", "p1", "--timeout", "0")))[0] == 3
    process = await phasegate("wait", "tasks/a/task-progress.json", "p1")
    await chat.card()
    await chat.say("/approve 慢一点")
    assert (await finish(process))[:2] == (0, "慢一点\n")


@pytest.mark.parametrize(("label", "status", "printed"), [("确认", 7, "a b;x\n"), ("跳过", 1, "")])
async def test_exec_runs_only_what_was_approved(office, chat, phasegate, label, status, printed):
    script = 'echo "$1$OTHER_NAME"; echo "failed with $API_KEY" >&2; exit 7'
    secrets = {"OTHER_NAME": chat.bot.token, "API_KEY": "sk-0123456789"}
    process = await phasegate("exec", "--", "sh", "-c", script, "sh", "a b;x", **secrets)
    card = await chat.card("'a b;x'")
    await chat.tap(card, label)
    assert (await finish(process))[:2] == (status, printed)
    await office.settle()
    assert ("› failed with [secret]" in card.text) == (label == "确认")


async def test_exec_ends_with_its_command_though_that_leaves_a_child(chat, phasegate, latch):
    process = await phasegate("exec", "--", "sh", "-c", f"({latch.wait}) & echo started")
    await chat.tap(await chat.card())
    await latch.reached()
    assert (await finish(process))[:2] == (0, "started\n")
    latch.release()


async def test_notify(chat, phasegate):
    assert (await finish(await phasegate("notify", "-"), "备份完成"))[0] == 0
    assert (await chat.post("备份完成")).buttons == []


async def test_a_real_mcp_client(office):
    (office.folder / "plans").mkdir()
    (office.folder / "plans/daily.json").write_text(json.dumps(task(ASKS | {"name": "On {{n}}"})))
    await office.open("telegram", plans="plans", agents=crew(main="true"))
    chat, variables = office.groups["telegram"], {"PHASEGATE_HOME": "home", "PYTHONPATH": str(ROOT)}
    program = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "bot", "mcp", "--wait", "0"],
        env=variables,
        cwd=office.folder,
    )
    async with mcp.Client(program) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else json.loads(result.content[0].text)

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["ask", "wait", "status", "notify", "start"]
        asked = await call("ask", title="Which?", options=["A", "B"])
        assert (asked["status"], await call("ask", title="Which?", options=["A", "B"])) == (
            "pending",
            asked,
        )
        await chat.tap(await chat.card(), "B")
        assert (await call("wait", id=asked["id"]))["choice"] == "B"
        assert (await call("wait", id=asked["id"]))["status"] == "spent"
        assert "no such ask" in await call("wait", id="Z9Z9")
        assert "daily" in await call("start", plan="other")
        started = await call("start", plan="daily", values={"n": 3})
        await chat.card("On 3")
        assert (await call("status"))["tasks"][0]["path"] == started["path"]
        await call("notify", text="Done")
        await chat.post("Done")
