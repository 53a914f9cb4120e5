"""Each limit of the API, at its documented value: up to it a call is served, past it refused."""

import asyncio
import gzip
import io
import json
from random import Random

import aiohttp
import pytest
from yarl import URL

from tests.chaos.form import sized

KIB, MIB = 2**10, 2**20


@pytest.fixture(autouse=True)
async def running(office):
    await office.open("telegram")


def options(count, length=2):
    return [str(n).ljust(length, "x") for n in range(count)]


# The route, the field, the limit, and a value of a given size.
SIZES = [
    ("/v1/asks", "title", 500, "确".__mul__),
    ("/v1/asks", "detail", 100_000, "x".__mul__),
    ("/v1/asks", "key", 200, "x".__mul__),
    ("/v1/asks", "options", 10, options),
    ("/v1/asks", "options", 80, lambda length: options(2, length)),
    ("/v1/asks", "timeout", 30 * 86_400, int),
    ("/v1/notes", "text", 100_000, "x".__mul__),
]


async def test_sizes_of_fields(office):
    for route, field, limit, of_size in SIZES:
        rest = {"title": "x"} if route == "/v1/asks" else {}
        assert (await office.http("POST", route, rest | {field: of_size(limit)}))[0] < 300
        status, answer = await office.http("POST", route, rest | {field: of_size(limit + 1)})
        assert (status, field in answer["error"], str(limit) in answer["error"]) == (
            400,
            True,
            True,
        )
    await office.settle()  # the simulator refuses a message that is too long


async def post(office, route, content, headers=None, **more):
    token = (office.folder / "home/api-token").read_text()
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    return await office.http("POST", route, data=io.BytesIO(content), headers=headers, **more)


async def test_size_of_a_body_which_packing_cannot_hide(office):
    body, packed = b'{"title": "x"}'.ljust(512 * KIB), {"Content-Encoding": "gzip"}
    assert (await post(office, "/v1/asks", body))[0] == 201
    too_large = 413, {"error": "The body is larger than 512 KiB."}
    assert await post(office, "/v1/asks", body + b" ") == too_large
    assert (await post(office, "/v1/asks", gzip.compress(body * 20), packed))[0] == 415
    assert (await post(office, "/v1/asks", b"not packed at all", packed))[0] == 415


@pytest.mark.parametrize("depth", [9, 900, 200_000])
async def test_nesting(office, depth):
    value = "[" * (depth - 2) + "]" * (depth - 2)
    body = f'{{"plan": "p", "values": {{"v": {value}}}}}'.encode()
    refusal = {"error": "The body is nested more than 8 deep."}
    assert await post(office, "/v1/tasks", body) == (400, refusal)


async def test_attachments(office):
    async def hand_in(content):
        return await post(office, "/v1/files", content, params={"name": "a.bin"})

    ids = [(await hand_in(bytes(size)))[1]["id"] for size in (1, 2, 3, 20 * MIB, 5)]
    assert await hand_in(bytes(20 * MIB + 1)) == (413, {"error": "a.bin is larger than 20 MiB."})
    assert (await office.http("POST", "/v1/asks", {"title": "x", "files": ids[:4]}))[0] == 201
    status, answer = await office.http("POST", "/v1/asks", {"title": "x", "files": ids})
    assert (status, "at most 4" in answer["error"]) == (400, True)


async def test_a_full_store_of_files(office):
    (office.folder / "home/files/old").mkdir(parents=True)
    with (office.folder / "home/files/old/sparse").open("wb") as file:
        file.truncate(2**30)
    status, answer = await post(office, "/v1/files?name=a", b"x")
    assert (status, "1 GiB" in answer.get("error", "")) == (507, True)


@pytest.mark.parametrize("route", ["/v1/asks", "/v1/files?name=a"])
async def test_a_body_that_never_ends_holds_up_no_other(office, route, monkeypatch):
    monkeypatch.setattr("bot.api.http._READ_SECONDS", 0.05)

    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    assert (await asyncio.wait_for(office.http("POST", route, data=stalled()), 20))[0] == 408
    monkeypatch.setattr("bot.api.http._READ_SECONDS", 30)
    assert (await post(office, "/v1/files?name=a", b"x"))[0] == 201


# Calls that come to nothing count as well, and cost the test little.
RATES = [
    ("/v1/notes", {"text": "x", "agentId": "nobody"}, 60),
    ("/v1/tasks", {"plan": "none"}, 60),
    ("/v1/files?name=a", {}, 240),
    *sized([], [("/v1/asks", {"title": "x", "agentId": "nobody"}, 1500)]),
]


@pytest.mark.parametrize(("route", "body", "limit"), RATES)
async def test_calls_a_minute(office, route, body, limit):
    assert 429 not in [(await office.http("POST", route, body))[0] for _ in range(limit)]
    status, answer = await office.http("POST", route, body)
    assert (status, f"More than {limit} " in answer.get("error", "")) == (429, True)
    office.clock.move(61)
    assert (await office.http("POST", route, body))[0] != 429


@pytest.mark.skipif(sized(True, False), reason="e2e/test_api.py tries it with a lower limit")
async def test_open_asks(office):
    # On a busy machine, this flood delays a send by more than the pacer's margin.
    office.telegram._world.rates.enabled = False
    answers = [await office.http("POST", "/v1/asks", {"title": "x"}) for _ in range(1201)]
    assert {status for status, _ in answers[:-1]} == {201}
    assert answers[-1] == (429, {"error": "1200 asks are open. Wait, or withdraw some."})
    await office.http("DELETE", f"/v1/asks/{answers[0][1]['id']}")
    assert (await office.http("POST", "/v1/asks", {"title": "x"}))[0] == 201


ODD = ("", " ", "x", "\ud83d", "\0", "\x1b", "9" * 400, "1e999", "nan", "/", "/\ud83d", "..", "~x")
ODD += (None, True, -1, 0.5, 1e308, float("nan"), 10**400, [], [[]], ["\ud83d"], {}, {"\ud83d": 1})
BODIES = {
    "/v1/asks": {"title": "x"} | dict.fromkeys(("detail", "agentId", "options", "files", "key")),
    "/v1/notes": {"text": "x", "agentId": None},
    "/v1/tasks": {"plan": "x", "values": None},
    "/v1/asks/A2B3/result": {"exitStatus": 0, "output": None},
}
BODIES["/v1/asks"] |= dict.fromkeys(("freeText", "timeout", "kind"))
IN_ADDRESSES = ("%ff", "%00", "%ed%a0%bd", "%2f", "%2f%00", "%2f" + "x" * 300, "nan", "1e999", "")
ADDRESSES = ("/v1/asks/{}x", "/v1/asks/A2B3?wait={}", "/v1/asks/A2B3?{}=1", "/v1/files?name={}")
ADDRESSES += ("/v1/gate?phase=p&file={}", "/v1/gate?file=/x&phase={}", "/{}")


async def test_no_odd_call_is_a_fault_of_ours(office, record_property):
    calls = [
        ("POST", route, body | odd)
        for route, body in BODIES.items()
        for odd in (*({key: each} for key in body for each in ODD), {"\ud83d": 1}, {"\x1b": 1})
    ]
    calls += [("POST", route, each) for route in BODIES for each in ODD]
    calls += [
        (method, address.format(each), {})
        for method in ("GET", "POST", "DELETE")
        for address in ADDRESSES
        for each in IN_ADDRESSES
    ]
    calls = Random(0).sample(calls, sized(150, len(calls)))
    address = json.loads((office.folder / "home/api.json").read_text())
    token, faults = {"Authorization": f"Bearer {address['token']}"}, []
    async with aiohttp.ClientSession(headers=token) as session:
        for method, route, body in calls:
            url = URL(address["url"] + route, encoded=True)
            async with session.request(method, url, json=body) as answer:
                if answer.status >= 500 or answer.content_type != "application/json":
                    faults.append((method, route, body, answer.status))
            office.clock.move(5)
    await office.settle()
    assert faults == []
    record_property("odd calls", len(calls))
