import json

import pyjson5
import pytest

from tests.office import AMY, EVE


@pytest.fixture
def apps(office):
    office.feishu.add_person(AMY)
    office.feishu.add_person(EVE)
    apps = {"default": office.groups["feishu"].bot, "writer": office.feishu.add_app("writer")}
    accounts = {name: {"appId": a.app_id, "appSecret": a.secret} for name, a in apps.items()}
    office.configure(channels={"feishu": {"domain": office.feishu.url, "accounts": accounts}})
    return apps


async def test_the_group_has_our_bots_and_approvers_and_its_binding_works(office, apps, command):
    made = command("group", "写作", "--manager", "writer", "--agent", "writer")
    assert await made.end() == 0, made.output
    added = {"bindings": pyjson5.loads(f"[{made.output.splitlines()[-1]}]")}
    group = office.feishu.group(added["bindings"][0]["match"]["peer"]["id"])
    assert (group.name, group.people, group.apps) == ("写作", [AMY], [*apps.values()])
    assert (group.owner, group.managers) == (apps["default"], [apps["writer"]])

    office.configure("feishu", **added)
    assert (group.id, "writer") in [(s.place.chat, s.agent) for s in office.settings({}).team.seats]


async def test_ids_that_were_not_added_are_named_and_a_second_try_finds_the_group(
    office, apps, command
):
    others = [office.feishu.add_app(f"bot{n}").app_id for n in range(6)]
    more = ["--member", "on_404", "--member", EVE.user_id, *(f"--bot={each}" for each in others)]
    reports = []
    for _ in range(2):
        made = command("group", "ops", "--json", "--owner", "amy", *more)
        assert await made.end() == 1
        reports.append(json.loads(made.output))

    group = office.feishu.group(reports[0]["chatId"])
    assert reports[0] == reports[1]
    assert [each["id"] for each in reports[0]["notAdded"]] == ["on_404"]
    assert (group.owner, group.managers) == (AMY, [apps["default"]])
    assert (group.people, len(group.apps)) == ([AMY, EVE], 8)


async def test_a_fault_after_the_creation_still_gives_the_groups_id(office, apps, command):
    office.feishu.fail_next("add_members")
    office.feishu.fail_next("add_managers")
    made = command("group", "ops", "--json", "--manager", "writer")
    assert await made.end() == 1
    report = json.loads(made.output)
    assert office.feishu.group(report["chatId"]).name == "ops"
    assert (report["manager"], report["notAdded"][0]["id"]) == (None, AMY.union_id)


async def test_a_missing_scope_leaves_no_empty_group(office, apps, command):
    apps["default"].scopes -= {"im:chat.members:write_only"}
    made = command("group", "ops")
    assert (await made.end(), "im:chat.members:write_only" in made.output) == (2, True)
    assert "create_chat" not in [call.method for call in office.feishu.calls]


@pytest.mark.parametrize(
    ("more", "fix"),
    [
        (["--account", "ops"], "default, writer"),
        (["--owner", "amy", "--account", "default", "--manager", "writer"], "--account"),
    ],
)
async def test_a_wrong_name_is_refused_before_any_call(office, apps, command, more, fix):
    made = command("group", "ops", *more)
    assert (await made.end(), fix in made.output, office.feishu.calls) == (2, True, [])
