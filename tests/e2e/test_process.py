"""The program itself, as users start it."""

import json
import signal

import pytest

from tests.office import AMY, case, finish


async def test_run_on_a_dot_env_survives_a_kill_and_stops_cleanly(office, phasegate):
    group = office.groups["telegram"]
    (office.folder / ".env").write_text(
        f"TELEGRAM_BOT_TOKEN={group.bot.token}\nTELEGRAM_API_ROOT={office.telegram.url}\n"
        f"TELEGRAM_CHATS={group.chat}\nTELEGRAM_APPROVERS={AMY.number}\n"
    )
    office.write(case("gate-next"))
    first = await phasegate("run", "tasks")
    card = await group.card()
    code, _, err = await finish(await phasegate("run"))
    assert (code, "already running" in err) == (2, True)
    status = json.loads((await finish(await phasegate("status", "--json")))[1])
    assert (status["running"], status["accounts"][0]["listening"]) == (True, True)
    assert status["tasks"][0]["requests"][0]["id"] == office.confirmation()["id"]

    stale = office.file
    assert "已确认" in await office.telegram.tap(AMY, card, "确认")
    first.kill()
    logged = (await finish(first))[2]
    office.write(stale)
    second = await phasegate("run", "tasks")
    await office.telegram.say(AMY, group.chat, "/status")
    await office.telegram.until(lambda: group.said("已放行") and not card.buttons)
    second.send_signal(signal.SIGTERM)
    code, _, err = await finish(second)
    assert (code, "Traceback" in err, group.bot.token in logged + err) == (0, False, False)
    assert (office.confirmation()["status"], office.confirmation()["decidedBy"]) == (
        "approved",
        "Amy",
    )
    assert (office.folder / "home").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
@pytest.mark.parametrize(
    ("typed", "decisions"),
    [
        ("确认\n确认\n确认\n", ["approved 店长"] * 3),
        ("2\n/status\n+1h\n+1h\n+3h\n", ["skipped 店长", "approved auto", "pending None"]),
    ],
)
async def test_the_demo_takes_piped_lines(phasegate, channel, typed, decisions):
    code, out, err = await finish(await phasegate("demo", "--channel", channel), typed)
    assert (code, err) == (0, "")
    phases = json.loads(out[out.index("\n{") :])["phases"].values()
    entries = [phase["confirmation"] for phase in phases if "confirmation" in phase]
    assert [f"{entry['status']} {entry['decidedBy']}" for entry in entries] == decisions
