import asyncio
from itertools import count

import aiohttp
import pytest

from bot.openclaw.device import Device
from bot.sandbox.gateway.simulator import GatewaySimulator

SESSION = "agent:writer:s"


class Peer:
    """A bare client that keeps every frame until a test asks for it."""

    def __init__(self, socket):
        self.socket = socket
        self.unread = []
        self.ids = count()

    async def frame(self, **wanted):
        while not (found := [f for f in self.unread if wanted.items() <= f.items()]):
            self.unread.append(await self.socket.receive_json(timeout=5))
        self.unread.remove(found[0])
        return found[0]

    async def send(self, method, **params):
        request = str(next(self.ids))
        await self.socket.send_json(
            {"type": "req", "id": request, "method": method, "params": params}
        )
        return request

    async def call(self, method, **params):
        return await self.frame(id=await self.send(method, **params))

    async def ask(self, method, **params):
        return (await self.call(method, **params))["payload"]

    async def run(self, key, session=SESSION, **more):
        params = {"agentId": "writer", "sessionKey": session, "message": f"do {key}", **more}
        return await self.call("agent", idempotencyKey=key, **params)

    async def wait(self, run):
        return await self.ask("agent.wait", runId=run, timeoutMs=0)

    async def history(self, session=SESSION):
        return await self.ask("chat.history", sessionKey=session, limit=20)

    async def close_code(self):
        assert (await self.socket.receive(timeout=5)).type is not aiohttp.WSMsgType.TEXT
        return self.socket.close_code


@pytest.fixture
async def gateway():
    async with GatewaySimulator() as simulator:
        yield simulator


@pytest.fixture
def connect(gateway, http):
    async def connect(scopes=("operator.admin",), caps=(), auth=None, spoil=None, to=gateway):
        peer = Peer(await http.ws_connect(to.url))
        challenge = (await peer.frame(event="connect.challenge"))["payload"]
        auth = {"token": to.token} if auth is None else auth
        greeting = Device("seed").greeting(challenge, auth, list(scopes), list(caps))
        if spoil:
            spoil(greeting)
        peer.hello = await peer.call("connect", **greeting)
        return peer

    return connect


@pytest.fixture
async def peer(connect):
    return await connect(caps=["exec-approvals"])


def keys(history):
    return [message.get("idempotencyKey") for message in history["messages"]]


def inputs(history):
    return [(item["runId"], item["state"]) for item in history["pendingInputs"]["items"]]


@pytest.mark.parametrize("field", ["token", "password"])
async def test_either_field_may_carry_the_secret(gateway, connect, field):
    good, bad = await connect(auth={field: gateway.token}), await connect(auth={field: "wrong"})

    assert good.hello["payload"]["auth"]["scopes"] == ["operator.admin"]
    assert bad.hello["error"]["details"]["code"] == "AUTH_TOKEN_MISMATCH"
    assert await bad.close_code() == 1008
    assert (gateway.connected, gateway.violations) == (1, [])


@pytest.mark.parametrize(
    ("spoil", "message", "code"),
    [
        (lambda g: g.update(maxProtocol=3), "protocol mismatch", 1002),
        (lambda g: g["client"].update(id="phasegate"), "invalid connect params", 1008),
        (lambda g: g["scopes"].append("operator.read"), "device signature invalid", 1008),
        (lambda g: g["device"].update(nonce="old"), "device nonce mismatch", 1008),
        (lambda g: g["device"].update(signedAt=1), "device signature expired", 1008),
        (lambda g: g["device"].update(id="other"), "device identity mismatch", 1008),
    ],
)
async def test_a_faulty_greeting_ends_the_connection(gateway, connect, spoil, message, code):
    peer = await connect(spoil=spoil)

    assert peer.hello["error"]["message"].startswith(message)
    assert await peer.close_code() == code
    assert len(gateway.violations) == 1


async def test_ticks_come_at_the_announced_interval(connect):
    async with GatewaySimulator(tick_interval=0.01) as quick:
        peer = await connect(to=quick)

        assert peer.hello["payload"]["policy"]["tickIntervalMs"] == 10
        assert (await peer.frame(event="tick"))["seq"] == 1


async def test_misuse_is_refused_and_recorded(gateway, connect, peer):
    reader = await connect(scopes=["operator.read"])

    answers = [
        await reader.run("a"),
        await peer.call("nope"),
        await peer.run("a", cwd="/"),
        await peer.run("a", timeout=1.5),
        await peer.run("a", agentId="main"),
    ]

    assert [a["error"]["code"] for a in answers] == ["FORBIDDEN", *["INVALID_REQUEST"] * 4]
    assert (len(gateway.violations), gateway.turns) == (5, [])


async def test_an_unknown_agent_is_not_the_clients_fault(gateway, peer):
    answer = await peer.run("a", "agent:ghost:s", agentId="ghost")

    assert (answer["error"]["code"], gateway.violations) == ("INVALID_REQUEST", [])


async def test_a_turn_is_answered_twice_and_run_once(gateway, peer):
    accepted = await peer.run("a", timeout=0)
    assert (await peer.run("a"))["payload"]["status"] == "in_flight"
    waiting = await peer.send("agent.wait", runId="a", timeoutMs=5000)
    await gateway.until(lambda: gateway.calls[-1].method == "agent.wait")

    gateway.turns[0].reply("pong")

    last = (await peer.frame(id=accepted["id"]))["payload"]
    assert last["result"]["payloads"] == [{"text": "pong"}]
    assert (await peer.frame(id=waiting))["payload"]["terminalReply"]["text"] == "pong"
    assert (await peer.run("a"))["payload"] == last
    history = await peer.history()
    assert [m["content"] for m in history["messages"]] == [
        "do a",
        [{"type": "text", "text": "pong"}],
    ]
    assert (history["sessionInfo"]["status"], len(gateway.turns)) == ("done", 1)


async def test_a_failed_turn_has_a_failing_second_answer(gateway, peer):
    gateway.on_turn = lambda turn: turn.fail("no model")

    accepted = await peer.run("a")

    assert (await peer.frame(id=accepted["id"]))["error"]["code"] == "UNAVAILABLE"
    assert (await peer.wait("a")).items() >= {"status": "error", "error": "no model"}.items()
    assert keys(await peer.history()) == ["a:user", "a:terminal-error"]


async def test_a_broken_script_is_reported(gateway, peer):
    gateway.on_turn = lambda turn: 1 / 0

    await peer.run("a")

    assert "ZeroDivisionError" in gateway.violations[0]


async def test_only_a_run_that_hit_its_limit_times_out_with_an_end(peer):
    await peer.run("a", timeout=1)
    assert await peer.wait("a") == {"runId": "a", "status": "timeout"}

    ended = await peer.ask("agent.wait", runId="a", timeoutMs=4000)

    assert (ended["status"], "endedAt" in ended) == ("timeout", True)


async def test_turns_queue_within_a_session(gateway, peer):
    await peer.run("a")
    await peer.run("b")
    await peer.run("c", "agent:writer:other")
    history = await peer.history()
    assert (keys(history), inputs(history)) == (["a:user"], [("b", "queued")])
    assert history["inFlightRun"]["runId"] == "a"
    assert "activeRunIds" not in history["sessionInfo"]

    gateway.turns[0].reply("done")

    assert [turn.state for turn in gateway.turns] == ["ok", "running", "running"]


async def test_aborting_a_session_takes_its_queue_too(peer):
    await peer.run("a")
    await peer.run("b")

    assert (await peer.ask("sessions.abort", key=SESSION))["abortedRunId"] == "a"

    assert (await peer.wait("b")).items() >= {"status": "error", "stopReason": "rpc"}.items()
    assert inputs(await peer.history()) == [("b", "cancelled")]
    assert (await peer.ask("sessions.abort", key=SESSION))["status"] == "no-active-run"


async def test_an_aborted_message_leaves_the_transcript_when_the_next_turn_starts(peer):
    await peer.run("a")
    await peer.run("b")

    await peer.ask("sessions.abort", key=SESSION, runId="a")

    assert keys(await peer.history()) == ["b:user"]


async def test_a_crash_resumes_the_running_turn_and_loses_the_queued_one(gateway, connect, peer):
    await peer.run("a")
    await peer.run("b")

    await gateway.stop()
    await gateway.start()

    assert await peer.close_code() == 1006
    peer, turn = await connect(), gateway.turns[0]
    history = await peer.history()
    assert history["inFlightRun"]["runId"] == turn.run_id != "a"
    assert keys(history) == ["a:user", f"{turn.run_id}:user"]
    assert inputs(history) == [("b", "interrupted")]
    turn.reply("done")
    assert [(await peer.wait(run))["status"] for run in ("a", turn.run_id)] == ["timeout", "ok"]
    assert (await peer.run("b"))["error"]["code"] == "UNAVAILABLE"


async def test_interrupted_turns_resume_one_at_a_time(gateway, connect, peer):
    await peer.run("a", "agent:writer:first")
    await peer.run("b")
    await gateway.stop()
    await gateway.start(resume=False)
    assert [turn.state for turn in gateway.turns] == ["queued", "queued"]

    gateway.resume()

    peer = await connect()
    info = (await peer.history())["sessionInfo"]
    assert (info["status"], info["hasActiveRun"]) == ("running", False)
    assert (await peer.ask("sessions.abort", key=SESSION))["status"] == "no-active-run"
    gateway.turns[0].reply("done")
    assert gateway.turns[1].state == "running"


async def test_resending_a_forgotten_key_fails_the_session(gateway, peer):
    gateway.on_turn = lambda turn: turn.reply("done")
    await peer.run("a")
    gateway.forget_results()
    assert await peer.wait("a") == {"runId": "a", "status": "timeout"}

    await peer.run("a")

    assert (await peer.wait("a"))["status"] == "error"
    assert (await peer.history())["sessionInfo"]["status"] == "failed"
    assert (len(gateway.turns), len(gateway.violations)) == (1, 1)


async def test_a_draining_gateway_turns_new_work_away(gateway, http, connect, peer):
    ready = f"http://127.0.0.1:{gateway.port}/readyz"
    assert (await http.get(ready)).status == 200

    gateway.drain()

    assert (await peer.run("a"))["error"]["retryable"]
    assert (await http.get(ready)).status == 503
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await connect()


async def test_a_graceful_stop_answers_waits_and_resumes_nothing(gateway, peer):
    await peer.run("a")
    await peer.run("b")
    waiting = await peer.send("agent.wait", runId="a", timeoutMs=60_000)
    await gateway.until(lambda: gateway.calls[-1].method == "agent.wait")

    stopping = asyncio.create_task(gateway.stop(gracefully=True))

    await peer.frame(event="shutdown")
    assert (await peer.frame(id=waiting))["payload"] == {"runId": "a", "status": "timeout"}
    assert await peer.close_code() == 1012
    await stopping
    await gateway.start()
    assert [turn.state for turn in gateway.turns] == ["aborted", "aborted"]


async def test_a_lost_answer_leaves_the_turn_running(gateway, peer):
    gateway.lose_next_answer("agent")

    await peer.send("agent", message="hello", idempotencyKey="a")

    assert await peer.close_code() == 1006
    assert (gateway.turns[0].state, gateway.connected) == ("running", 0)


async def test_a_command_is_denied_when_nobody_can_approve_it(gateway, connect):
    await connect()
    await connect(scopes=["operator.approvals"], caps=["exec-approvals"])

    assert gateway.request_approval("ls").decision == "deny"


async def test_the_first_decision_on_a_command_stands(gateway, peer):
    approval = gateway.request_approval("ls")
    requested = await peer.frame(event="exec.approval.requested")
    assert await peer.ask("exec.approval.list") == [requested["payload"]]

    answers = [
        await peer.call("exec.approval.resolve", id=approval.id, decision=decision)
        for decision in ("allow-always", "deny", "deny", "allow-once")
    ]

    assert [answer["ok"] for answer in answers] == [False, True, True, False]
    assert answers[3]["error"]["details"]["reason"] == "APPROVAL_ALREADY_RESOLVED"
    assert (approval.decision, await peer.ask("exec.approval.list")) == ("deny", [])


async def test_a_decision_made_elsewhere_is_announced(gateway, peer):
    gateway.resolve_elsewhere(gateway.request_approval("ls"), "allow-once")

    resolved = await peer.frame(event="exec.approval.resolved")

    assert resolved["payload"]["decision"] == "allow-once"


async def test_a_restart_forgets_approvals(gateway, connect, peer):
    approval = gateway.request_approval("ls")
    await gateway.stop()
    await gateway.start()

    answer = await (await connect()).call("exec.approval.resolve", id=approval.id, decision="deny")

    assert answer["error"]["details"]["reason"] == "APPROVAL_NOT_FOUND"
