"""Running for good: new settings on SIGHUP, the JSON log, and accounts that go deaf."""

import asyncio
import json
import signal
import socket
import sqlite3
from contextlib import closing

import pytest
from yarl import URL

from bot.home import Home, claimed
from handlers.events import Deaf, Listening
from tests.desk import ASKS, driven, task
from tests.office import AMY, EVE, case, crew, finish

ONLY_EVE = {"eve": {"telegram": EVE.number, "feishu": EVE.union_id}}
DOWN, BACK = "收不到消息", "已恢复"


class Service:
    """`phasegate run`, followed through its JSON log."""

    def __init__(self, process):
        self.process, self.log = process, []

    async def logs(self, *words):
        """The next message that has any of these."""
        async with asyncio.timeout(60):
            while line := await self.process.stderr.readline():
                self.log.append(json.loads(line))
                if any(each in self.log[-1]["message"] for each in words):
                    return self.log[-1]["message"]
        raise AssertionError(f"It ended without {words}: {self.log}")

    async def reload(self):
        self.process.send_signal(signal.SIGHUP)
        return await self.logs("Reloaded", "Not reloaded")

    async def stop(self):
        self.process.terminate()
        await self.ends_well()

    async def ends_well(self):
        code, _, err = await finish(self.process)
        self.log += map(json.loads, err.splitlines())
        assert (code, self.log[-1]["message"]) == (0, "Stopped")
        assert [line for line in self.log if "traceback" in line] == []


@pytest.fixture
def chat(office):
    return office.groups["telegram"]


@pytest.fixture
def serve(phasegate):
    async def start(*arguments, **variables):
        service = Service(await phasegate("run", "--log-json", *arguments, **variables))
        await service.logs("listening")
        return service

    return start


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_removed_approver_cannot_decide_on_an_open_card(office, serve, channel):
    group = office.groups[channel]
    office.configure(channel)
    office.write(case("gate-next"))
    service = await serve()
    card = await group.card()
    office.configure(channel, approvers=ONLY_EVE)
    assert "Reloaded" in await service.reload()
    await group.platform.until(lambda: group.platform.listening(group.bot))
    assert "已确认" not in await group.platform.tap(AMY, card, "确认")
    assert "已确认" in await group.platform.tap(EVE, card, "确认")
    await service.stop()
    assert (office.confirmation()["decidedBy"], len(group.said("建索引"))) == ("eve", 1)


async def test_dot_env_is_read_again_and_the_command_lines_folder_is_kept(office, chat, serve):
    office.configure("telegram", tasks=[])
    service = await serve("tasks")
    (office.folder / ".env").write_text(f"TELEGRAM_APPROVERS={EVE.number}")
    await service.reload()
    office.write(case("gate-next"))
    assert "已确认" in await office.telegram.tap(EVE, await chat.card(), "确认")
    await service.stop()


@pytest.mark.parametrize(
    ("file", "text", "why"),
    [
        ("phasegate.json5", "{oops", "phasegate.json5"),
        ("phasegate.json5", "{}", "phasegate init"),
        (".env", "PHASEGATE_HOME=home\nPHASEGATE_TIMEZONE=Mars", "IANA"),
        (".env", "PHASEGATE_HOME=other", "PHASEGATE_HOME cannot change"),
    ],
)
async def test_bad_settings_leave_the_old_in_force(office, chat, serve, file, text, why):
    office.configure("telegram")
    (office.folder / ".env").write_text("PHASEGATE_HOME=home")
    service = await serve(PHASEGATE_HOME="", HOME=str(office.folder))
    (office.folder / file).write_text(text)
    for _ in range(2):  # a second try is answered too
        said = await service.reload()
        assert ("Not reloaded" in said, why in said) == (True, True)
    office.write(case("gate-next"))
    assert "已确认" in await office.telegram.tap(AMY, await chat.card(), "确认")
    await service.stop()


async def test_settings_that_cannot_start_give_way_to_the_old(office, chat, serve):
    office.configure("telegram")
    service = await serve()
    (theirs := office.folder / "theirs").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken, claimed([str(theirs)]):
        office.configure("telegram", approvers=ONLY_EVE, http={"port": taken.getsockname()[1]})
        assert "cannot listen" in await service.reload()
        office.configure("telegram", approvers=ONLY_EVE, tasks=["tasks", "theirs"])
        assert "Another phasegate watches" in await service.reload()
    office.write(case("gate-next"))
    assert "已确认" in await office.telegram.tap(AMY, await chat.card(), "确认")
    assert "Reloaded" in await service.reload()
    await service.stop()


async def test_a_fixed_port_is_taken_again(office, serve):
    office.configure("telegram")
    service, address = await serve(), office.folder / "home/api.json"
    before = json.loads(address.read_text())
    office.configure("telegram", http={"port": URL(before["url"]).port})
    for _ in range(2):
        assert "Reloaded" in await service.reload()
        assert (await office.http("GET", "/v1/tasks"))[0] == 200
    assert json.loads(address.read_text()) == before
    await service.stop()


async def test_callers_and_a_running_phase_ride_through(office, chat, serve, phasegate, latch):
    office.configure("telegram", agents=crew(main=f"echo once >> runs; {latch.wait}"))
    office.write(driven({}))
    office.write(
        task(ASKS | {"name": "Gated"}, taskId="b"), gated := office.tasks / "b/task-progress.json"
    )
    service = await serve()
    await latch.reached()
    callers = [await phasegate("wait", str(gated), "p1"), await phasegate("ask", "Ship?")]
    await callers[1].stderr.readline()
    cards = [await chat.card("Gated"), await chat.card("Ship?")]
    for _ in range(3):
        await service.reload()
    for card in cards:
        await office.telegram.tap(AMY, card, "确认")
    assert [(await finish(caller))[0] for caller in callers] == [0, 0]
    latch.release()
    await chat.post("1/1 · 已完成")
    await service.stop()
    assert (office.statuses, office.read("runs")) == ("completed", "once\n")


async def test_a_hail_of_sighups_ends_on_the_last_settings_and_never_frees_the_home(
    office, chat, serve
):
    office.configure("telegram")
    service = await serve()
    for _ in range(5):
        for _ in range(20):
            service.process.send_signal(signal.SIGHUP)
            assert Home(office.folder / "home").is_occupied()
        await service.logs("Reloaded")
    office.configure("telegram", tasks=["tasks", "the-last"])
    service.process.send_signal(signal.SIGHUP)
    await service.logs("the-last: it is missing")
    await service.stop()


async def test_sigterm_in_the_middle_of_a_reload_stops_cleanly(office, chat, serve):
    office.configure("telegram")
    service = await serve()
    office.telegram.fail_next("sendMessage", retry_after=600)  # stopping waits a moment for it
    office.write(case("gate-next"))
    await service.logs("slow down")
    service.process.send_signal(signal.SIGHUP)
    await office.telegram.until(lambda: not office.telegram.listening(chat.bot))
    await service.stop()
    assert not (office.folder / "home/api.json").exists()
    again = await serve()
    await chat.card()
    await again.stop()


async def test_sighup_during_the_start_does_not_kill(office, phasegate):
    office.configure("telegram")
    (office.folder / ".env").write_text("a line that brings a warning\n")
    (home := office.folder / "home").mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "ledger.sqlite3")) as ledger:
        ledger.execute("BEGIN EXCLUSIVE")  # holds up the start
        service = Service(await phasegate("run", "--log-json"))
        await service.logs(".env")
        service.process.send_signal(signal.SIGHUP)
    await service.logs("Reloaded")
    await service.stop()


async def test_the_doctors_findings_are_logged_in_english(office, serve):
    office.configure("telegram")
    service = await serve()
    office.configure("telegram", approvers={})
    await service.reload()
    assert "TELEGRAM_APPROVERS" in await service.logs("nobody may decide")
    await service.stop()


async def test_a_refused_start_is_logged_as_json_too(phasegate):
    code, _, err = await finish(await phasegate("run", "--log-json"))
    assert (code, "phasegate init" in json.loads(err)["message"]) == (2, True)


async def until_health(office, **wanted):
    async with asyncio.timeout(20):
        while True:
            status, body = await office.http("GET", "/healthz", headers={})
            if all(body["accounts"][f"{name}:default"] == up for name, up in wanted.items()):
                return status


async def test_health_follows_an_account_down_and_up(office):
    await office.open("feishu", "telegram")
    assert await until_health(office, feishu=True, telegram=True) == 200
    office.feishu.fail_next("endpoint")
    office.feishu.disconnect(office.groups["feishu"].bot)
    assert await until_health(office, feishu=False, telegram=True) == 503
    assert await until_health(office, feishu=True, telegram=True) == 200


async def start_with_feishu_deaf(office, **settings):
    office.configure("feishu", "telegram", **settings)
    config = office.folder / "phasegate.json5"
    config.write_text(config.read_text().replace(office.groups["feishu"].bot.secret, "wrong-key"))
    await office.stop_bot()
    await office.start_bot(office.settings({}))
    await until_failing(office, "feishu:default")


async def until_failing(office, bot):
    async with asyncio.timeout(20):
        while True:
            links = await office.app.engine.ask(lambda ctx: ctx.state.links())
            if bot in links and links[bot].failing_since:
                return


async def test_the_others_hear_once_that_an_account_is_down_and_that_it_is_back(office, chat):
    await start_with_feishu_deaf(office)
    await until_health(office, telegram=True)
    await office.pass_time(200)
    assert chat.posts == []
    await office.pass_time(600)
    [word] = chat.posts
    assert all(part in word.text for part in ("feishu:default", DOWN, "FEISHU_APP_SECRET"))

    await start_with_feishu_deaf(office)
    await until_health(office, telegram=True)
    await office.pass_time(600)
    assert await office.app.engine.ask(lambda ctx: ctx.state.alarms()) == {}
    await office.stop_bot()
    await office.open("feishu", "telegram")
    assert (len(chat.said(DOWN)), len(chat.said(BACK))) == (1, 1)


async def test_an_account_that_stays_down_after_all_were_is_still_reported(office, chat):
    await start_with_feishu_deaf(office)
    await until_health(office, telegram=True)
    await office.app.engine.handle(Deaf("telegram:default", office.clock.now(), "no network"))
    await office.pass_time(400)
    await office.app.engine.handle(Listening("telegram:default"))
    await office.pass_time(300)
    [word] = chat.posts
    assert ("feishu:default" in word.text, DOWN in word.text) == (True, True)


async def test_with_no_group_the_approvers_hear_it_in_private(office, chat):
    private = chat.at(str(AMY.number))
    await office.telegram.say(AMY, private.chat, "/start")
    await start_with_feishu_deaf(office, channels=office.accounts)
    await until_health(office, telegram=True)
    await office.pass_time(330)
    assert len(private.said(DOWN)) == 1
