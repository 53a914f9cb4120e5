"""Words, files and pictures on a card, on both platforms."""

import asyncio
import json
import os
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

import pytest

from bot.callers.client import Client
from bot.errors import UserError
from tests.desk import ASKS, FREE, driven, task
from tests.office import EVE, crew, finish

PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


def save(office, files):
    for name, content in files.items():
        path = office.path.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


async def show(office, files, output=None, phase=ASKS):
    save(office, files)
    await office.put(task({"status": "completed", "output": output or list(files)}, phase))


def sent(group, pictures):
    files = (file for post in group.posts for file in post.files)
    return [file.content for file in files if file.is_picture == pictures]


async def with_words(group, card, label, words):
    if card.inputs:
        await group.tap(card, label, form={"words": words})
    else:
        await group.tap(card, label)
        assert group.posts[-1].inputs  # the reply box opens
        await group.say(words, reply_to=group.posts[-1])
        if label == "确认并留言":
            await group.tap(await group.post("带上这条留言"), "确认")


@pytest.mark.parametrize(
    ("label", "status"), [("确认并留言", "approved"), ("跳过并说明", "skipped")]
)
async def test_a_decision_with_words(office, group, label, status):
    await office.put(task(ASKS))
    card = await group.card()
    assert [button.label for button in card.buttons[:2]] == ["确认", "跳过"]
    await with_words(group, card, label, "先备份")
    entry = office.confirmation("p1")
    assert (entry["status"], entry["comment"], card.buttons) == (status, "先备份", [])


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_work_is_sent_back_and_comes_again(office, channel):
    await office.open(channel, agents=crew(main='echo "稿 $PHASEGATE_COMMENT" > draft.md'))
    group = office.groups[channel]
    await office.drive(driven(FREE | {"output": "draft.md"}, ASKS))
    await with_words(group, await group.card("› 稿"), "退回重做", "再短些")
    await office.work()
    await group.card("› 稿 再短些")
    assert (office.statuses, len(group.said("已撤回"))) == ("completed pending", 0)


async def test_wait_tells_an_agent_of_the_feedback(office, group, phasegate):
    await show(office, {"draft.md": "稿"})
    await group.say("/back 再短些")
    held, free = [await finish(await phasegate("wait", office.path, key)) for key in ("p2", "p1")]
    assert (held[0], free[0], "再短些" in held[1] + held[2], "再短些" in free[1]) == (
        3,
        0,
        True,
        True,
    )


async def test_an_empty_box_prompts_and_says_how_to_be_heard(office):
    app = office.feishu.add_app("shy", hears_all=False)
    office.feishu.add_group("oc_shy", app)
    office.groups["feishu"] = office.groups["feishu"].at("oc_shy")
    office.accounts["feishu"] |= {"appId": app.app_id, "appSecret": app.secret}
    await office.open("feishu")
    group = office.groups["feishu"]
    await office.put(task(ASKS))
    await group.tap(await group.card(), "确认并留言")
    await group.say("先备份", reply_to=await group.post("回复时请 @ 我"), mention=True)
    await group.tap(await group.post("带上这条留言"), "确认")
    assert office.confirmation("p1")["comment"] == "先备份"


async def test_an_excerpt_a_picture_once_and_the_whole_file(office, group):
    text = "".join(f"第 {n} 行\n" for n in range(99))
    await show(office, {'文案 "终".md': text, "封面.gif": PIXEL})
    card = await group.card("› 第 7 行\n› …")
    assert "审批人" in await group.tap(card, "文案", who=EVE)
    await group.tap(card, "文案")
    await group.tap(card, "💤")
    await office.pass_time(5)  # a new process does not know how much the last has sent
    await office.stop_bot()
    await office.start()
    await group.say("先别执行", reply_to=card)
    assert card.edits == 2
    assert (sent(group, True), sent(group, False)) == ([PIXEL], [text.encode()])


@pytest.mark.parametrize("failing", [["sendMessage"], ["sendPhoto", "sendMessage"]])
async def test_a_card_that_is_sent_again_has_its_picture_once(office, failing):
    await office.open("telegram")
    for method in failing:
        office.telegram.fail_next(method, status=502)
    await show(office, {"封面.gif": PIXEL})
    await office.groups["telegram"].card()
    assert sent(office.groups["telegram"], True) == [PIXEL]


async def test_a_changed_output_voids_its_approval(office, group):
    await show(office, {"out/price.txt": "68 元"}, "out")
    await group.tap(await group.card("68 元"))
    save(office, {"out/price.txt": "68 元"})
    await office.settle()
    assert office.confirmation("p2")["status"] == "approved"
    save(office, {"out/price.txt": "6.8 元"})
    await group.card("6.8 元")
    assert office.confirmation("p2")["status"] == "pending"


async def test_nothing_private_is_shown(office, group):
    secret = getattr(group.bot, "token", None) or group.bot.secret
    files = dict.fromkeys(
        [".env", ".git/config", "openclaw.json", "credentials/a.json", "../../outside.md"], "私"
    )
    files |= {"log.txt": "私\n" * 9999 + secret, "k.txt": "私\n-----BEGIN RSA PRIVATE KEY-----"}
    save(office, files)
    (office.path.parent / "link.md").symlink_to(office.folder / "outside.md")
    await show(office, {}, [*files, "link.md", ".", "task-progress.json"])
    card = await group.card()
    assert ("私" in card.text, "📎" in card.text, sent(group, False)) == (False, False, [])


async def test_a_crowded_card_keeps_its_text_and_says_that_there_are_more_files(office, group):
    files = {f"out/{'long-' * 15}{n}.md": "🍊" * 999 for n in range(9)}
    wordy = dict.fromkeys(("name", "task", "type", "risk", "input", "output"), "🍊" * 999)
    save(office, files)
    first = {"status": "completed", "output": "out", "name": "🍊" * 99}
    checkpoint = {"status": "completed", "result": "🍊" * 999}
    save(office, {"checkpoints/p1.json": json.dumps(checkpoint)})
    await office.put(task(first, wordy | ASKS, taskName="🍊" * 99))
    card = await group.card("不止这 4 个文件")
    assert len({button.label for button in card.buttons}) == 10
    if keys := card.payload.get("reply_markup"):
        assert list(map(len, keys["inline_keyboard"])) == [2] * 5


async def test_a_file_too_large_to_send_is_named(office, group):
    await show(office, {"dump.bin": bytes(21 * 2**20)})
    await group.tap(await group.card("21.0 MB"), "dump.bin")
    await group.post("太大")


async def test_an_attachment_that_changes_is_asked_again(office, group, phasegate):
    draft = office.folder / "draft.md"
    draft.write_text("first")
    done = asyncio.create_task(finish(await phasegate("ask", "Send?", "--attach", "draft.md")))
    card = await group.card("› first")
    draft.write_text("second")
    await group.tap(card, "draft.md")
    await group.tap(card)
    await group.tap(await group.card("› second"), "跳过")
    assert ((await done)[0], sent(group, False)) == (1, [b"first"])


async def test_nothing_private_can_be_attached(office, monkeypatch):
    await office.open("telegram")
    work = office.folder / ".agents/workspace"
    private = [".netrc", ".git/config", "credentials/a.json", "phasegate.json5", "../other/a.md"]
    private += ["../../.ssh/config", "../../home/attempts/a/task.txt", f"lobster-{'0' * 32}.json"]
    harmless = ["draft.md", "out/draft.md", "../../tasks/draft.md"]
    work.mkdir(parents=True)
    for name in (*private, *harmless):
        (work / name).resolve().parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("私")
    links = {"a.md": ".netrc", "b.md": "../../.ssh/config", "c": "../../home", ".env.x": "draft.md"}
    for link, target in links.items():
        (work / link).symlink_to(target)
    os.mkfifo(work / "pipe")
    monkeypatch.chdir(work)
    monkeypatch.setenv("PHASEGATE_HOME", str(office.folder / "home"))

    def taken(name):
        with suppress(UserError):
            return Client().hand_in(Path(name))

    names = [*private, "a.md", "b.md", "c/attempts/a/task.txt", ".env.x", "pipe", *harmless]
    assert [name for name in names if await asyncio.to_thread(taken, name)] == harmless
    assert (await office.http("POST", "/v1/files?name=.netrc", data=b"x"))[0] == 400


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_the_terminal_demo_has_files_prompts_and_pictures(phasegate, channel):
    typed = "7\n5\n再具体些\n3\n别太长\n确认\n"
    code, out, err = await finish(await phasegate("demo", "--channel", channel), typed)
    shown = ("📄 试饮反馈.md", "› （已按意见修改：再具体些）", '"comment": "别太长"', "🖼")
    assert (code, err, [each for each in shown if each not in out]) == (0, "", [])
