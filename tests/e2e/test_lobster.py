"""Lobster workflows. `make interop` runs the same on the real program."""

import json
import os
import shutil
import sys

import pytest

from tests.office import ROOT, finish


@pytest.fixture
async def lobster(office):
    """The variables that find it."""
    (folder := office.folder / "plans").mkdir()
    shutil.copy(ROOT / "tests/cases/lobster/gate.lobster", folder)
    (folder / "lobster").write_text(
        f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/lobster_stand_in.py "$@"\n'
    )
    (folder / "lobster").chmod(0o755)
    variables = {
        "PATH": f"{folder}:{os.defpath}",
        "LOBSTER_STATE_DIR": str(office.folder),
        "PYTHONPATH": str(ROOT),
    }
    office.configure("telegram", plans="plans")
    await office.start(**variables)
    return variables


def calls(office):
    return (office.folder / "calls").read_text().splitlines()


async def test_each_answer_resumes_it_once_though_its_caller_is_killed(office, phasegate, lobster):
    chat = office.groups["telegram"]
    first = await phasegate("lobster", "plans/gate.lobster", **lobster)
    card = await chat.card('"files":2')
    assert "eyJ" not in str(card.payload)
    first.kill()
    await finish(first)
    await chat.tap(card)
    second = await phasegate("lobster", "plans/gate.lobster", **lobster)
    await chat.tap(await chat.card("Which environment?"), "staging")
    code, out, _ = await finish(second)
    assert (code, json.loads(out)["output"]) == (0, [{"env": "staging"}])
    assert calls(office) == ["run {}", "resume yes", 'resume {"env": "staging"}']


async def test_a_skip_cancels_it(office, phasegate, lobster):
    chat, process = (
        office.groups["telegram"],
        await phasegate("lobster", "plans/gate.lobster", **lobster),
    )
    await chat.tap(await chat.card(), "跳过")
    assert ((await finish(process))[0], calls(office)) == (1, ["run {}", "resume no"])


async def test_run_starts_a_workflow_from_the_plans_folder(office, lobster):
    chat = office.groups["telegram"]
    await chat.say("/run gate phase=$(x) y")
    await chat.tap(await chat.card("Continue"), "跳过")
    await office.work()
    assert calls(office) == ['run {"phase": "$(x) y"}', "resume no"]
    [file] = office.tasks.glob("*/task-progress.json")
    assert json.loads(file.read_text())["phases"]["workflow"]["status"] == "skipped"


async def test_a_value_that_lobster_would_paste_into_a_command_is_refused(office, lobster):
    (office.folder / "plans/raw.lobster").write_text("steps:\n  - run: echo ${city}\n")
    [answer] = await office.groups["telegram"].say("/run raw city=a;touch x")
    assert ("LOBSTER_ARG_CITY" in answer.text, list(office.tasks.iterdir())) == (True, [])


async def test_without_lobster_it_says_how_to_get_it(phasegate, lobster):
    code, _, err = await finish(await phasegate("lobster", "plans/gate.lobster"))
    assert (code, "npm install" in err) == (2, True)
