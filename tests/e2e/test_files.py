"""Task files under a running bot."""

import json
import os
import shutil

import pytest

from bot.errors import UserError
from tests.office import case


@pytest.fixture
async def group(office):
    await office.open("telegram")
    return office.groups["telegram"]


async def test_all_that_is_not_ours_survives_a_write(office, group):
    task = {"zebra": {"深": [1.5, None, "\ud83d"]}, **case("gate-next")}
    target = office.folder / "elsewhere/kept.json"
    office.write(task, target)
    target.chmod(0o640)
    office.path.parent.mkdir()
    office.path.symlink_to(target)
    await group.tap(await group.card())

    written = office.file
    assert written["phases"]["phase3"].pop("confirmation")["status"] == "approved"
    assert json.dumps(written) == json.dumps(task | {"lastUpdated": written["lastUpdated"]})
    assert "订单表" in target.read_text()
    assert (office.path.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert os.listdir(target.parent) == ["kept.json"]


async def test_two_names_for_one_file_make_one_task(office, group):
    await office.put(case("gate-next"))
    (office.tasks / "task-progress.json").symlink_to(office.path)
    (office.tasks / "latest").symlink_to(office.path.parent)
    await office.settle()
    assert len(group.posts) == 1


async def test_a_decision_that_a_rival_overwrites_is_written_again(office, group):
    await office.put(case("gate-next"))
    stale = office.file
    await group.tap(group.cards[0])
    await office.put(stale | {"theirs": 1})
    assert (office.confirmation()["status"], office.file["theirs"]) == ("approved", 1)


async def test_a_broken_file_is_reported_once_and_its_decision_kept(office, group):
    await office.put(case("gate-next"))
    whole = office.path.read_text()
    office.path.write_text(whole[:200])
    await group.tap(group.cards[0])
    assert not group.said("无法读取")  # it may only be half written
    [report] = await office.telegram.until(lambda: group.said("无法读取"))
    assert "line " in report.text
    assert office.path.read_text() == whole[:200]
    office.path.write_text(whole)
    await office.settle()
    assert office.confirmation()["status"] == "approved"


async def test_an_unrelated_file_of_the_same_name_is_left_alone(office, group):
    await office.put({"phases": [{"id": 1, "status": "pending"}]})
    assert (group.posts, os.listdir(office.path.parent)) == ([], ["task-progress.json"])


async def test_a_folder_that_comes_later_is_found_and_one_that_goes_closes_its_card(office):
    office.tasks.rmdir()
    await office.open("telegram")
    group = office.groups["telegram"]
    office.write(case("gate-next"))
    card = await group.card()
    shutil.rmtree(office.tasks)
    await office.telegram.until(lambda: not card.buttons)
    assert "已撤回" in card.text


@pytest.mark.parametrize("way_out", ["../../outside", "link"])
async def test_nothing_outside_the_task_folders_is_read_or_touched(office, group, way_out):
    outside = office.folder / "outside"
    outside.mkdir()
    office.path.parent.mkdir()
    (office.path.parent / "link").symlink_to(outside)
    (office.path.parent / "task-monitor.log").symlink_to(outside / "log")
    task = {"taskId": "t", "phases": {"p": {"status": "running"}}}
    await office.put(task | {"checkpointsDir": way_out, "cacheDir": way_out})
    (outside / "p.json").write_text('{"status": "completed"}')
    (outside / "p-cache.json").write_text("{}")
    await office.put(office.file)
    assert office.file["phases"]["p"]["status"] == "running"
    assert group.said("不在任务文件夹内")
    await office.put(office.file | {"phases": {"p": {"status": "completed"}}})
    assert sorted(os.listdir(outside)) == ["p-cache.json", "p.json"]


async def test_a_slip_with_jq_is_reported_and_forgets_no_skip(office, group):
    await office.put(case("gate-next"))
    await group.say("跳过")
    await office.put(None)
    await office.telegram.until(lambda: group.said("无法读取"))
    await office.put(case("gate-next"))
    assert office.confirmation()["status"] == "skipped"


async def test_a_folder_whose_name_is_not_utf8_stops_no_other(office, group, caplog):
    await office.put(
        case("fallen-back"), office.tasks / os.fsdecode(b"\xc8\xce/task-progress.json")
    )
    await office.put(case("gate-next"))
    assert (len(group.cards), "Rename the folder" in caplog.text) == (1, True)


async def test_a_second_bot_on_the_same_tasks_is_refused(office, group):
    with pytest.raises(UserError, match="Another phasegate watches"):
        await office.start(PHASEGATE_HOME="another")
