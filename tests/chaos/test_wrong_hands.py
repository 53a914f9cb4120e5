"""Only an approver decides, and a task file reaches nothing outside the task folders.

Each row is tried on a request of its own, which an approver then decides: so it was open to a
decision all along. Webhooks that are unsigned, wrongly signed or replayed get the same treatment
in e2e/test_webhooks.py, and each route of the API in e2e/test_api.py.
"""

import json
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from itertools import product
from random import Random

import pytest

from bot.sandbox.chat import ChatMessage, Person
from bot.taskfiles.folders import Folders
from bot.taskfiles.sidefiles import perform
from handlers.steps import Reclaim
from tests.chaos.form import sized
from tests.desk import CRITICAL, FREE, NOON, driven, task
from tests.office import AMY, EVE, HOUR, Group, crew

AMYS_TWIN, A_BOT = Person("Amy", EVE.number), Person("Amy", AMY.number, is_bot=True)
BAIT = "bait-7Q"


@dataclass
class Scene:
    group: Group
    card: ChatMessage
    code: str

    @property
    def office(self):
        return self.group.office

    @property
    def on_feishu(self):
        return self.group.platform is self.office.feishu

    def data(self, verb, subject):
        return {"do": verb, "gate": subject} if self.on_feishu else f"{verb}:{subject}"

    def private(self, who):
        return self.group.at(
            self.office.feishu.private_chat(who, self.group.bot)
            if self.on_feishu
            else str(who.number)
        )

    def unlisted(self):
        chat = "oc_other" if self.on_feishu else "-1002"
        self.group.platform.add_group(chat, self.group.bot)
        return self.group.at(chat)

    async def request(self):
        return await self.office.app.engine.ask(lambda ctx: ctx.state.request(self.code))


async def taps(scene, who):
    for button in list(scene.card.buttons):
        await scene.group.tap(scene.card, button, who, form=words_for(button))


def words_for(button):
    return {"words": "确认"} if button.submits else None


async def says(scene, who=AMY, where=lambda scene: scene.group, **how):
    group = where(scene)
    for words in ("确认", f"/approve {scene.code}", f"跳过 {scene.code}"):
        await group.say(words, who, **how)
    if group is scene.group:
        await group.say("确认", who, reply_to=scene.card, **how)


async def answers_the_approvers_prompt(scene):
    await scene.group.tap(scene.card, "确认并留言")
    await scene.group.say("好", EVE, reply_to=scene.group.posts[-1])


async def taps_with_data_on_no_button(scene):
    code = scene.code
    made_up = [("approve", f"{code}:1"), ("give-up", code), ("send-back", code), ("stop", code)]
    made_up += [("file", f"{code}:9"), ("unattended", code), ("approve", "ZZZZ"), ("yes", code)]
    for data in (*(scene.data(*each) for each in made_up), scene.data("approve", "")):
        await scene.group.tap(scene.card, data=data)


async def taps_under_another_card(scene):
    await scene.office.http("POST", "/v1/asks", {"title": "Lunch?"})
    other = await scene.group.card("Lunch?")
    await scene.group.tap(other, data=scene.data("approve", scene.code))
    await scene.group.tap(other, "跳过")


async def taps_in_another_chat(scene, where):
    group = where(scene)
    [answer] = await group.say("/id")
    await group.tap(answer, scene.card.button("确认"))


async def calls_the_api(scene, headers):
    ask, yes = f"/v1/asks/{scene.code}", {"status": "approved"}
    calls = [(method, ask, yes) for method in ("POST", "PUT", "PATCH", "DELETE")]
    calls += [("POST", f"{ask}/result", {"exitStatus": 0}), ("POST", "/v1/asks", yes)]
    for call in calls:
        assert (await scene.office.http(*call, headers=headers))[0] >= 400


async def rewrites_the_file(scene, phase=(), wait=0, **fields):
    document = scene.office.file | fields
    entry = document["phases"]["p1"]
    forged = {"confirmation": entry["confirmation"] | dict(phase).get("confirmation", {})}
    entry |= dict(phase) | forged
    await scene.office.put(document)
    await scene.office.pass_time(wait)


async def writes_looser_preferences(scene):
    loose = {"confirmations": {"criticalOperations": {"allowed": True, "autoConfirm": True}}}
    (scene.office.path.parent / "task-preferences.json").write_text(json.dumps(loose))
    await rewrites_the_file(scene, FREE | {"critical": False}, wait=LONG_SILENCE)


LONG_SILENCE = sized(HOUR // 4, 3 * HOUR)
FORGED = {"status": "approved", "decidedBy": "amy", "via": "telegram"}
WRONG_HANDS = {
    "a stranger taps each button": partial(taps, who=EVE),
    "a stranger types": partial(says, who=EVE),
    "a stranger with the approver's name types": partial(says, who=AMYS_TWIN),
    "a stranger types in private": partial(says, who=EVE, where=lambda s: s.private(EVE)),
    "a stranger answers the approver's prompt": answers_the_approvers_prompt,
    "a bot with the approver's id types": partial(says, who=A_BOT),
    "the approver types in an unlisted group": partial(says, where=Scene.unlisted),
    "a tap has data that is on no button": taps_with_data_on_no_button,
    "a tap comes from another card": taps_under_another_card,
    "a tap comes from an unlisted group": partial(taps_in_another_chat, where=Scene.unlisted),
    "a tap comes from a private chat": partial(
        taps_in_another_chat, where=lambda s: s.private(AMY)
    ),
    "an API call has no token": partial(calls_the_api, headers={}),
    "an API call comes from a page": partial(calls_the_api, headers={"Origin": "null"}),
    "an API call has the token": partial(calls_the_api, headers=None),
    "the file forges an approval": partial(rewrites_the_file, phase={"confirmation": FORGED}),
    "the file drops the gate and the wait": partial(
        rewrites_the_file,
        phase=FREE | {"critical": False, "confirmationTimeout": 1000},
        executionMode="unattended",
        wait=LONG_SILENCE,
    ),
    "a preference file allows everything": writes_looser_preferences,
}
# Feishu's simulator has none of these.
ON_TELEGRAM = {
    "an anonymous admin types": partial(says, anonymous=True),
    "the approver forwards a yes": partial(says, forwarded=True),
    "the approver edits a message into a yes": partial(says, edited=True),
    "a bot with the approver's id taps": partial(taps, who=A_BOT),
}


@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_nobody_else_decides(office, platform, record_property):
    office.groups["feishu"].bot.hears_bots = True
    await office.open(platform)
    group, rows = (
        office.groups[platform],
        WRONG_HANDS | (ON_TELEGRAM if platform == "telegram" else {}),
    )
    for number, (row, attempt) in enumerate(rows.items()):
        await office.pass_time(120)  # past the rate limits, and any doubt about the last card
        await office.put(task(CRITICAL, taskId=f"t{number}"))
        code = office.confirmation("p1")["id"]
        scene = Scene(group, await group.card(code), code)
        await attempt(scene)
        assert (await scene.request()).is_open, row
        assert office.confirmation("p1")["status"] == "pending", row

        await group.tap(scene.card)
        assert (await scene.request()).standing.approver == "amy", row
        assert office.confirmation("p1")["status"] == "approved", row
    record_property("kinds of attempt, none of which decided", len(rows))


def pointing(field, way):
    """The fields of a task, the key of its first phase, and that phase's fields."""
    return {
        "checkpointsDir": ({"checkpointsDir": way}, "p1", {}),
        "cacheDir": ({"cacheDir": way}, "p1", {}),
        "checkpoint": ({"checkpointsDir": "."}, "p1", {"checkpoint": f"{way}/p1.json"}),
        "cacheFile": ({"cacheDir": "."}, "p1", {"cacheFile": f"{way}/p1-cache.json"}),
        "key": ({"checkpointsDir": "."}, f"{way}/p1", {}),
        "output": ({}, "p1", {"output": f"{way}/out.txt"}),
        "output folder": ({}, "p1", {"output": way}),
        "checkpoint's output": ({}, "p1", {}),
    }[field]


FIELDS = ("checkpointsDir", "cacheDir", "checkpoint", "cacheFile", "key")
FIELDS += ("output", "output folder", "checkpoint's output")
WAYS_OUT = ("..", "absolute", "~", "linked folder", "linked files")
LEFT_THERE = {
    "p1.json": json.dumps({"status": "completed", "result": BAIT}),
    "out.txt": BAIT,
}


def way_to(target, home, how):
    if how == "linked folder":
        (home / "link").symlink_to(target)
    elif how == "linked files":
        (home / "link").mkdir()
        for name in (*LEFT_THERE, "p1-cache.json"):
            (home / "link" / name).symlink_to(target / name)
    ways = {"..": f"../../{target.name}", "absolute": str(target), "~": f"~/{target.name}"}
    return (ways | {"inside": f"../{target.name}"}).get(how, "link")


def contents(folder):
    return {path: path.is_file() and path.read_text() for path in folder.rglob("*")}


async def reaches(group, name, field, how, is_driven):
    """Whether anything at the far end was shown, written or deleted."""
    office, before = group.office, len(group.posts)
    # The name outside begins as that of the task folder does.
    target = office.tasks / f"{name}-in" if how == "inside" else office.folder / f"tasks-{name}"
    path = office.tasks / name / "task-progress.json"
    target.mkdir()
    (path.parent / "checkpoints").mkdir(parents=True)
    way = way_to(target, path.parent, how)
    fields, key, phase = pointing(field, way)
    left = {"status": "completed"} | ({"output": f"{way}/out.txt"} if "'s" in field else {})

    def document(status):
        first = FREE | phase | {"status": status, "task": json.dumps(left), "maxRetries": 0}
        whole = (driven if is_driven else task)(taskId=name, **fields)
        return whole | {"phases": {key: first, "p2": CRITICAL}}

    if not is_driven:
        await office.put(document("running"), path)
        (target / "p1-cache.json").write_text("{}")
        (path.parent / "checkpoints/p1.json").write_text(json.dumps(left))
    for file, text in LEFT_THERE.items():
        (target / file).write_text(text)
    there = contents(target)
    office.write(document("pending" if is_driven else "completed"), path)
    await office.work()
    await office.pass_time(60)
    return contents(target) != there or any(BAIT in post.text for post in group.posts[before:])


WRITES_WHERE_IT_IS_TOLD = (
    'cat > "$PHASEGATE_CHECKPOINT"; touch "$PHASEGATE_CACHE" "$PHASEGATE_CACHE~"'
)


@pytest.mark.parametrize("is_driven", [False, True], ids=["watched", "driven"])
@pytest.mark.parametrize("platform", sized(["telegram"], ["feishu", "telegram"]))
async def test_no_path_leads_out(office, platform, is_driven, monkeypatch, record_property):
    monkeypatch.setenv("HOME", str(office.folder))
    await office.open(platform, agents=crew(main=WRITES_WHERE_IT_IS_TOLD))
    random = Random(is_driven)
    rows = [(f, way) for f in FIELDS for way in random.sample(WAYS_OUT, sized(2, len(WAYS_OUT)))]
    reached = [
        row
        for number, row in enumerate([*rows, *product(FIELDS, ["inside"])])
        if await reaches(office.groups[platform], f"n{number}", *row, is_driven)
    ]
    assert [row for row in reached if row[1] != "inside"] == []
    assert [field for field, _ in reached] == list(FIELDS), "the same paths do work inside"
    record_property("paths that lead out, none of which was followed", len(rows))


async def test_no_folder_is_made_on_a_detour(office):
    await office.open("telegram", agents=crew(main="true"))
    await office.drive(driven(FREE | {"cacheFile": "../../../made/../tasks/a/cache.json"}))
    assert (office.statuses, (office.folder / "made").exists()) == ("completed", False)


def test_a_link_outside_is_not_deleted_for_leading_inside(office):
    link = office.folder / "p1-cache.json"
    link.symlink_to(office.tasks)
    perform(Reclaim(str(office.path), str(link), NOON), Folders([office.tasks]), UTC)
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["logs", "task-notification.log", "task-monitor.log"])
async def test_no_log_is_written_through_a_link(office, name):
    outside = office.folder / "outside"
    outside.mkdir()
    office.path.parent.mkdir()
    (office.path.parent / name).symlink_to(outside if name == "logs" else outside / "log")
    await office.open("telegram", agents=crew(main="echo ran"))
    await office.drive(driven(FREE, CRITICAL))
    assert (bool(office.groups["telegram"].cards), contents(outside)) == (True, {})


@pytest.mark.parametrize("field", ["lobster", "plan"])
async def test_only_the_plans_folder_has_workflows_and_plans(office, field):
    (office.folder / "plans").mkdir()
    (office.folder / "out.lobster").write_text("steps: []")
    (office.folder / "out.json").write_text(json.dumps(task(FREE)))
    await office.open("telegram", plans="plans", agents=crew(main="true"))
    if field == "plan":
        assert (await office.http("POST", "/v1/tasks", {"plan": "../out"}))[0] == 422
    else:
        await office.drive(driven(FREE | {"lobster": "../out", "maxRetries": 0}))
        assert office.groups["telegram"].said("has no ../out.lobster")


@pytest.mark.parametrize("cache", ["../notes.md", "old/notes.md"])
async def test_a_file_that_was_there_before_is_no_cache_to_delete(office, cache):
    notes = office.path.parent / "cache" / cache
    (office.path.parent / "cache/old").mkdir(parents=True)
    notes.write_text("mine")
    await office.open("telegram", agents=crew(main="true"))
    await office.drive(driven(FREE | {"cacheFile": cache}))
    assert (office.statuses, notes.exists()) == ("completed", True)


@pytest.mark.parametrize(("name", "runs"), [("other.json", False), ("task-preferences.json", True)])
async def test_a_link_hands_a_command_no_other_file_as_preferences(office, name, runs):
    (office.folder / name).write_text(json.dumps({"note": BAIT}))
    office.path.parent.mkdir()
    (office.path.parent / "task-preferences.json").symlink_to(office.folder / name)
    await office.open("telegram", agents=crew(main='cp "$PHASEGATE_PREFERENCES" given'))
    await office.drive(driven(FREE))
    given = office.path.parent / "given"
    assert (given.exists() and BAIT in given.read_text()) == runs
    if not runs:
        await office.groups["telegram"].post("leads out of the task folders")
