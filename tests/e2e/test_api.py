"""The HTTP API."""

import asyncio
import io
import json

import pytest

from bot.api import asks
from bot.channels.channel import Limit
from handlers.asks import opening
from tests.desk import ASKS, FREE, driven, task
from tests.office import AMY, EVE, HOUR, crew


@pytest.fixture
async def chat(office):
    await office.open("telegram")
    return office.groups["telegram"]


async def ask(office, **body):
    return (await office.http("POST", "/v1/asks", {"title": "Ship it?", **body}))[1]


async def gate(office, phase, wait=0, file=None):
    query = {"file": str(file or office.path), "phase": phase, "wait": wait}
    return await office.http("GET", "/v1/gate", params=query)


async def test_a_long_poll_ends_with_the_approvers_decision(office, group):
    asked = await ask(office, detail="<b>3 files</b>")
    waiting = asyncio.create_task(office.http("GET", f"/v1/asks/{asked['id']}?wait=30"))
    card = await group.card("<b>3 files</b>")
    await group.tap(card, who=EVE)
    assert (asked["status"], waiting.done()) == ("pending", False)
    await group.say(f"/approve {asked['id']} 先备份")
    status, answer = await waiting
    assert (status, answer["status"], answer["decidedBy"]) == (200, "approved", "amy")
    assert (answer["comment"], card.buttons) == ("先备份", [])


async def test_a_key_serves_until_its_answer_is_collected(office, chat):
    first = await ask(office, key="k")
    assert (await ask(office, key="k"))["id"] == first["id"]
    assert (await office.http("POST", "/v1/asks", {"title": "Other", "key": "k"}))[0] == 409
    await chat.tap(await chat.card())
    await office.stop_bot()
    await office.start()
    collected, again = await ask(office, key="k"), await ask(office, key="k")
    assert (collected["id"], collected["status"]) == (first["id"], "approved")
    assert (again["id"] != first["id"], again["status"]) == (True, "pending")


async def test_an_answer_that_nobody_collected_goes_stale(office, chat):
    await ask(office, key="k")
    await chat.tap(await chat.card())
    office.clock.move(HOUR)
    assert (await ask(office, key="k"))["status"] == "pending"


async def test_silence_reminds_and_never_approves(office, chat):
    asked = await ask(office, timeout="3h")
    await office.settle()
    await office.pass_time(3 * HOUR + 60)
    assert (await office.http("GET", f"/v1/asks/{asked['id']}"))[1]["status"] == "expired"
    assert (len(chat.said("⏰")), chat.cards) == (2, [])


async def test_withdrawing_closes_the_card_but_undoes_no_decision(office, chat):
    first, second = await ask(office), await ask(office, title="Second")
    await chat.tap(await chat.card("Second"), "跳过")
    ends = [(await office.http("DELETE", f"/v1/asks/{a['id']}"))[1] for a in (first, second)]
    await office.settle()
    assert ([end["status"] for end in ends], chat.cards) == (["withdrawn", "skipped"], [])


async def test_a_phases_request_is_out_of_a_callers_reach(office, chat):
    await office.put(task(ASKS))
    path = f"/v1/asks/{office.confirmation('p1')['id']}"
    assert [(await office.http(method, path))[0] for method in ("GET", "DELETE")] == [404, 404]
    assert office.confirmation("p1")["status"] == "pending"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 400, "title"),
        ({"title": "x", "status": "approved"}, 400, "unknown key"),
        ({"title": "x", "agentId": "nobody"}, 400, "Use one of main"),
        ({"title": "x", "timeout": "soon"}, 400, "timeout"),
        ({"title": "x", "options": ["a", "A"]}, 400, "read the same"),
        (b"{", 400, "not JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_ask_is_refused_with_its_cause(office, chat, body, status, words):
    data = io.BytesIO(body if isinstance(body, bytes) else json.dumps(body).encode())
    answer = await office.http("POST", "/v1/asks", data=data)
    assert (answer[0], words in answer[1]["error"], chat.posts) == (status, True, [])


@pytest.mark.parametrize(
    "limit", [(asks, "_ASKS", Limit("asks", 2, 60)), (opening, "MAX_OPEN_ASKS", 2)]
)
async def test_a_flood_is_refused(office, chat, monkeypatch, limit):
    monkeypatch.setattr(*limit)
    statuses = [(await office.http("POST", "/v1/asks", {"title": "x"}))[0] for _ in range(3)]
    assert statuses == [201, 201, 429]


async def test_every_route_but_health_needs_the_token_and_none_serves_a_web_page(office, chat):
    address = office.folder / "home/api.json"
    token = {"Authorization": f"Bearer {json.loads(address.read_text())['token']}"}
    paths = (await office.http("GET", "/openapi.json"))[1]["paths"]
    assert {"/v1/asks", "/v1/tasks", "/metrics"} < paths.keys()
    for path, method in ((p.format(id="A2B3"), method) for p in paths for method in paths[p]):
        tries = ({}, {"Authorization": "Bearer 猜"}, token | {"Origin": "https://a.example"})
        statuses = [(await office.http(method, path, headers=each))[0] for each in tries]
        assert statuses == ([200, 200, 403] if path == "/healthz" else [401, 401, 403])
    assert address.stat().st_mode & 0o077 == 0
    await office.stop_bot()
    assert not address.exists()


async def test_tasks_and_metrics(office, chat):
    await office.put(task(ASKS))
    asked, (_, seen) = await ask(office), await office.http("GET", "/v1/tasks")
    assert (seen["tasks"][0]["taskId"], seen["asks"][0]["id"]) == ("t", asked["id"])
    assert "phasegate_open_requests 2.0" in (await office.http("GET", "/metrics"))[1]


async def test_health_fails_while_an_account_is_deaf(office):
    office.accounts["feishu"]["appSecret"] = "wrong"
    office.configure("feishu")
    await office.start_bot(office.settings({}))
    assert await office.http("GET", "/healthz") == (
        503,
        {"ok": False, "accounts": {"feishu:default": False}},
    )


async def test_a_secret_in_a_note_stays_out_of_the_chat(office, chat):
    await office.http("POST", "/v1/notes", {"text": f"Failed with {chat.bot.token}"})
    assert "Failed with [secret]" in (await chat.post("Failed")).text


async def test_the_gate_reads_the_file_afresh_and_believes_only_the_ledger(office, chat):
    office.write(task(FREE, ASKS | {"confirmation": {"status": "approved"}}, ASKS))
    assert [(await gate(office, key))[1]["status"] for key in ("p1", "p2")] == [
        "approved",
        "pending",
    ]
    waiting = [asyncio.create_task(gate(office, key, 30)) for key in ("Step 2", "p3")]
    await office.put(task(FREE | {"status": "completed"}, ASKS, ASKS))
    await chat.say("跳过 太贵")
    assert (await waiting[0])[1] | {"decidedAt": 0, "version": 0} == {
        "version": 0,
        "phase": "p2",
        "status": "skipped",
        "comment": "太贵",
        "decidedBy": "amy",
        "decidedAt": 0,
        "via": "telegram",
    }
    await office.telegram.tap(AMY, await chat.card(), "确认")
    assert (await waiting[1])[1]["status"] == "approved"
    edited = office.file
    edited["phases"]["p3"]["task"] = "Something else"
    office.write(edited)
    assert [(await gate(office, key))[1]["status"] for key in ("p3", "p1")] == ["pending", "begun"]


async def test_the_gate_says_why_it_cannot_answer(office, tmp_path):
    await office.open("telegram", agents=crew(main="true"))
    await office.put(task(FREE))
    assert "Use one of p1" in (await gate(office, "p9"))[1]["error"]
    assert "tasks setting" in (await gate(office, "p1", file=tmp_path / "x.json"))[1]["error"]
    office.path.write_text('{"taskId": "t", "phases": {')
    assert "line 1" in (await gate(office, "p1"))[1]["error"]
    office.write(driven(ASKS, taskId="d"))
    assert (await gate(office, "p1"))[0] == 409


@pytest.mark.parametrize("other", [task(ASKS, taskId="other"), task(ASKS | {"task": "Delete"})])
async def test_a_wait_is_not_answered_by_the_approval_of_other_work(office, chat, other):
    office.write(task(ASKS))
    query = {"file": str(office.path), "phase": "p1"}
    query["version"] = (await gate(office, "p1"))[1]["version"]
    await office.put(other)
    await chat.tap(await chat.card())
    assert (await office.http("GET", "/v1/gate", params=query))[1]["status"] == "withdrawn"
    assert (await gate(office, "p1"))[1]["status"] == "approved"


async def test_an_approval_serves_the_first_caller_and_not_for_ever(office, chat):
    path = f"/v1/asks/{(await ask(office))['id']}"
    token = json.loads((office.folder / "home/api.json").read_text())["token"]

    async def status(caller):
        headers = {"Authorization": f"Bearer {token}", "Phasegate-Caller": caller}
        return (await office.http("GET", path, headers=headers))[1]["status"]

    await chat.tap(await chat.card())
    assert [await status(caller) for caller in "aba"] == ["approved", "spent", "approved"]
    office.clock.move(HOUR)
    assert await status("a") == "spent"


async def test_a_command_cannot_hide_its_end_behind_spaces(office, chat):
    assert "too long" in (await ask(office, kind="command", detail=f"ls{' ' * 3000};rm x"))["error"]


async def test_a_secret_in_an_option_stays_out_of_the_chat(office, chat):
    await ask(office, options=[chat.bot.token, "b"])
    assert (await chat.card()).buttons[0].label.endswith("[secret]")
