"""The bot on the chat simulators, with the real OpenClaw gateway and the real Lobster."""

import asyncio
import json
import os
import shutil
import sys
from asyncio.subprocess import PIPE

import pytest

from tests.desk import ASKS, CRITICAL, FREE, driven, task
from tests.office import ROOT, finish

pytestmark = pytest.mark.asyncio(loop_scope="session")
PATIENCE = 120


async def shown(group, words):
    return (await group.platform.until(lambda: group.said(words), PATIENCE))[-1]


async def test_a_driven_task_with_a_gate(office, model):
    chat = office.groups["telegram"]
    await office.drive(driven(FREE, CRITICAL | {"agentId": "writer", "task": "Publish the tea"}))
    assert "written by the agent" in chat.cards[0].text
    assert model.calls_with("Publish the tea") == []
    await chat.say("/approve keep it short")
    await office.work()
    assert office.statuses == "completed completed"
    assert "keep it short" in model.calls_with("Publish the tea")[0]


async def test_a_turn_without_a_checkpoint_fails_and_a_slow_one_is_aborted(office):
    phases = (FREE | {"task": "FORGET"}, FREE | {"task": "HOLD ON", "timeout": "8s"})
    await office.drive(driven(*phases, executionMode="parallel"))
    causes = "".join(card.text for card in office.groups["telegram"].cards)
    assert (office.statuses, "检查点" in causes, "8 秒" in causes) == ("failed failed", True, True)


async def test_an_attempt_is_made_once_though_the_bot_and_the_gateway_crash(
    office, openclaw, model
):
    await office.put(driven(FREE | {"task": "HOLD ON through the crash"}))
    await model.hears("through the crash")
    await office.stop_bot()
    await openclaw.kill()
    await office.start()
    await shown(office.groups["telegram"], "openclaw gateway start")
    await openclaw.start()
    await model.hears("through the crash", times=2)  # the gateway resumes it by itself
    model.may_go_on.set()
    await office.work()
    assert (office.statuses, model.calls_with("attempt 2")) == ("completed", [])
    assert max(call.count("through the crash") for call in model.prompts) == 1


async def test_a_decision_wakes_the_agent(office, model):
    await office.put(task(ASKS))
    chat = office.groups["feishu"]
    await chat.tap(await chat.card())
    await model.hears("May start now: p1")


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_relayed_turn_is_answered_and_decides_nothing(office, channel):
    await office.put(task(CRITICAL))
    await office.groups[channel].say("ping", mention=True)
    assert "pong 确认" in (await shown(office.groups[channel], "pong")).text
    assert office.confirmation("p1")["status"] == "pending"


async def test_a_long_answer_comes_whole(office):
    await office.groups["feishu"].say("Speak AT LENGTH", mention=True)
    assert "word1199" in (await shown(office.groups["feishu"], "The end")).text


async def test_the_skill_is_found(office, openclaw, model):
    skills = json.loads(await openclaw.command("skills", "list", "--agent", "main", "--json"))[
        "skills"
    ]
    assert [skill["eligible"] for skill in skills if skill["name"] == "phasegate"] == [True]


async def test_the_mcp_server_is_probed(openclaw):
    probe = await openclaw.command("mcp", "probe", "phasegate", "--json")
    assert all(
        f"phasegate__{tool}" in probe for tool in ("ask", "wait", "status", "notify", "start")
    )


@pytest.mark.parametrize(("label", "ran"), [("确认", True), ("跳过", False)])
async def test_a_command_approval(office, label, ran):
    chat, proof = office.groups["telegram"], office.folder / "proof"
    await chat.say(f"EXECUTE `touch {proof}`", mention=True)
    card = await shown(chat, f"$ touch {proof}")
    assert not proof.exists()
    await chat.tap(card, label)
    await shown(chat, "Tool said")
    assert proof.exists() == ran


async def test_a_lobster_workflow_approved(office):
    chat = office.groups["feishu"]
    variables = {"PHASEGATE_HOME": "home", "HOME": str(office.folder), "PATH": os.environ["PATH"]}
    command = ("-m", "bot", "lobster", ROOT / "tests/cases/lobster/gate.lobster")
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *command,
        cwd=office.folder,
        env=variables,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )
    await chat.tap(await shown(chat, "Continue to the next phase?"))
    await chat.tap(await shown(chat, "Which environment?"), "prod")
    code, out, _ = await finish(process)
    assert (code, json.loads(out)["output"]) == (0, [{"env": "prod"}])


async def test_a_lobster_workflow_started_from_the_chat_and_skipped(office):
    shutil.copy(ROOT / "tests/cases/lobster/gate.lobster", office.folder / "plans")
    chat = office.groups["telegram"]
    await chat.say("/run gate phase=a b;c")
    await chat.tap(await shown(chat, '"phase":"a b;c"'), "跳过")
    await office.work()
    [checkpoint] = office.tasks.glob("*/checkpoints/workflow.json")
    assert json.loads(checkpoint.read_text())["result"]["status"] == "cancelled"
