import json
import stat

import aiohttp
import pytest

from bot.sandbox.chat import Person
from bot.setup import scopes
from tests.office import AMY, EVE, case


def flags(office, platform, bot=None):
    bot = bot or office.groups[platform].bot
    if platform == "telegram":
        return "--token", bot.token, "--api-root", office.telegram.url
    return "--app-id", bot.app_id, "--app-secret", bot.secret, "--domain", office.feishu.url


async def paired(command, group, *more, who=AMY, typed=""):
    init = command("init", "--no-test", "--wait", "20", *more, typed=typed)
    await group.platform.say(who, group.chat, f"/start {await init.code()}", mention=True)
    assert await init.end() == 0, init.output
    return init


def seats(office):
    return {str(seat.place): seat.agent for seat in office.settings({}).team.seats}


def openclaw(office, **config):
    (office.folder / ".openclaw/workspace").mkdir(parents=True)
    (office.folder / ".openclaw/openclaw.json").write_text(json.dumps(config))


@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_from_nothing_to_a_decision(office, command, platform):
    group = office.groups[platform]
    init = command("init", "--defaults", "--name", "amy", *flags(office, platform))
    await group.platform.say(AMY, group.chat, await init.code())
    card = await group.card("phasegate 测试")
    assert "审批人" in await group.platform.tap(EVE, card, "确认")
    assert await group.platform.tap(AMY, card, "确认") == "点击已收到。"
    await group.platform.say(AMY, group.chat, "确认")

    assert await init.end() == 0, init.output
    assert ("测试通过" in card.text, card.buttons) == (True, [])
    config, dotenv = office.folder / "home/phasegate.json5", office.folder / "home/.env"
    [secret, *_] = office.settings({}).accounts[0].secrets
    assert (secret in dotenv.read_text(), secret in config.read_text()) == (True, False)
    assert {stat.S_IMODE(file.stat().st_mode) for file in (config, dotenv)} == {0o600}

    office.clock.move(60)  # a person is slower than the chat's rate limit
    await office.start()
    await office.put({"taskId": "t", "phases": {"p": {"requiresConfirmation": True}}})
    await group.tap(await group.card("待确认"))
    assert office.confirmation("p")["decidedBy"] == "amy"


async def test_an_app_made_by_qr_code_has_all_that_the_bot_uses(office, command):
    init = command("init", "--qr", "--defaults", "--domain", office.feishu.url, "--no-test")
    app = office.feishu.scan(AMY, await init.shows(r"(http\S+)\n"))
    await office.feishu.say(AMY, office.feishu.private_chat(AMY, app), (await init.code()).lower())

    assert await init.end() == 0, init.output
    assert (app.scopes, app.gets_clicks) == (set(scopes.ALL), True)
    assert seats(office) == {"feishu:default on_7001": "main"}
    assert app.secret not in init.output

    again = command("init", "--qr", "--defaults")
    office.feishu.decline_scan(await again.shows(r"(http\S+)\n"))
    assert (await again.end(), "--paste" in again.output) == (2, True)


async def test_piped_answers_and_a_second_run_for_the_other_platform(office, command):
    feishu, telegram = office.groups.values()
    first = await paired(command, telegram, typed=f"2\nwork\n2\n{telegram.bot.token}\namy\n")
    config = office.folder / "home/phasegate.json5"
    config.write_text(config.read_text().replace("  tasks", "  // mine\n  tasks"))
    keys = "--app-id", feishu.bot.app_id, "--domain", office.feishu.url, "--name", "amy"
    await paired(command, feishu, *keys, "--secret-stdin", typed=feishu.bot.secret)

    settings = office.settings({})
    assert "All set" in first.output
    assert "// mine" in config.read_text()
    assert settings.tasks == [office.folder / "work"]
    assert seats(office) == {"telegram:default -1001": "main", "feishu:default oc_ops": "main"}
    assert [each.ids for each in settings.team.approvers] == [
        (("feishu", "on_7001"), ("telegram", "7001"))
    ]


async def test_a_token_in_the_environment_is_kept_for_other_shells(office, command, monkeypatch):
    group = office.groups["telegram"]
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", group.bot.token)
    await paired(command, group, "--defaults", "--here", "--api-root", office.telegram.url)
    assert group.bot.token in (office.folder / ".env").read_text()
    assert [account.token for account in office.settings({}).accounts] == [group.bot.token]


async def test_the_id_from_a_flag_goes_with_the_secret_from_a_variable(
    office, command, monkeypatch
):
    group = office.groups["feishu"]
    monkeypatch.setenv("FEISHU_APP_SECRET", group.bot.secret)
    await paired(command, group, "--defaults", "--app-id", group.bot.app_id)
    [account] = office.settings({}).accounts
    assert (account.secret, account.base_url) == (group.bot.secret, office.feishu.url)


async def test_only_a_person_pairs_and_a_code_that_was_shown_is_void(office, command):
    bot = office.telegram.add_bot("shy_bot")  # in privacy mode
    office.telegram.add_group("-1002", bot)
    init = command("init", "--defaults", "--no-test", *flags(office, "telegram", bot))
    line = r"    (/start@shy_bot \w+)\n"
    first = await init.shows(line)
    await office.telegram.say(EVE, "-1002", "/start@shy_bot AAAAAAAAAA")
    await office.telegram.say(EVE, "-1002", first, forwarded=True)
    await office.telegram.say(AMY, "-1002", first, anonymous=True)
    second = await init.shows(f"作废.*{line}")
    await office.telegram.say(Person("Robot", 7100, is_bot=True), "-1002", second)
    third = await init.shows(f"作废.*作废.*{line}")
    await office.telegram.say(EVE, "-1002", first)
    await office.telegram.say(AMY, "-1002", third)

    assert await init.end() == 0
    assert [each.ids for each in office.settings({}).team.approvers] == [(("telegram", "7001"),)]


async def test_a_code_expires_and_the_next_run_goes_on_with_the_same_bot(office, command):
    init = command("init", "--defaults", "--wait", "0.05", *flags(office, "feishu"))
    assert (await init.end(), "im.message.receive_v1 已用长连接" in init.output) == (1, True)
    assert office.settings({}).team.approvers == ()

    await paired(command, office.groups["feishu"], "--defaults")
    assert seats(office) == {"feishu:default oc_ops": "main"}


@pytest.mark.parametrize(
    ("shown", "kept"), [("$include", "include"), ("auto", "owner"), ('Amy\x1b"', "Amy-2")]
)
async def test_a_name_from_the_chat_is_text_and_joins_no_approver(office, command, shown, kept):
    office.configure("telegram")
    more = "--defaults", "--platform", "telegram"
    init = await paired(command, office.groups["telegram"], *more, who=Person(shown, 7002))
    approvers = office.settings({}).team.approvers
    assert [(each.key, each.id_on("telegram")) for each in approvers] == [
        ("amy", "7001"),
        (kept, "7002"),
    ]
    assert "\x1b" not in init.output


async def test_a_second_bot_and_chat_take_nothing_from_the_first(office, command):
    first, bot = office.groups["telegram"], office.telegram.add_bot("other_bot")
    office.telegram.add_group("-1002", bot)
    dotenv = f"# mine\nTELEGRAM_BOT_TOKEN={first.bot.token}\nTELEGRAM_CHATS=-1001\n"
    (office.folder / ".env").write_text(f"{dotenv}TELEGRAM_API_ROOT={office.telegram.url}")
    await paired(command, first.at("-1002"), "--defaults", "--here", "--token", bot.token)

    assert (office.folder / ".env").read_text().startswith(dotenv)
    assert {str(seat.place): seat.bound for seat in office.settings({}).team.seats} == {
        "telegram:default -1001": True,
        "telegram:gate -1002": True,
    }


async def test_a_second_approver_leaves_the_chat_its_role(office, command):
    group = office.groups["feishu"]
    await paired(command, group, "--defaults", "--agent", "writer", *flags(office, "feishu"))
    again = await paired(
        command, group, "--defaults", "--platform", "feishu", "--name", "eve", who=EVE
    )

    team = office.settings({}).team
    assert "仍属于 writer" in again.output
    assert [each.agent_id for each in team.router.bindings] == ["writer"]
    assert [each.key for each in team.approvers] == ["owner", "eve"]


async def test_a_decision_that_arrives_meanwhile_is_not_lost(office, command):
    group = office.groups["telegram"]
    await office.open("telegram")
    await office.put(case("gate-next"))
    await office.stop_bot()
    init = command("init", "--defaults", "--platform", "telegram")
    code = await init.code()
    await office.telegram.tap(AMY, await group.card(), "确认")
    await office.telegram.say(EVE, group.chat, code)
    await office.telegram.tap(EVE, await group.card("phasegate 测试"), "确认")
    await office.telegram.say(EVE, group.chat, "确认")
    assert await init.end() == 0

    office.clock.move(60)
    await office.start()
    assert office.confirmation()["decidedBy"] == "amy"


async def test_the_other_commands_work_after_an_init_that_failed(office, command):
    assert await command("init", "--defaults", "--token", "12:unknown-to-telegram").end() == 2
    assert [await command(each).end() for each in ("status", "doctor")] == [0, 1]


async def test_a_changed_secret_is_replaced_only_when_asked(office, command):
    group, dotenv = office.groups["feishu"], office.folder / ".env"
    dotenv.write_text(before := f"FEISHU_APP_ID={group.bot.app_id}\nFEISHU_APP_SECRET=old-secret\n")
    init = command("init", "--defaults", *flags(office, "feishu"))
    assert (await init.end(), "--replace" in init.output, dotenv.read_text()) == (2, True, before)

    await paired(command, group, "--defaults", "--replace", *flags(office, "feishu"))
    assert office.settings({}).accounts[0].secret == group.bot.secret
    assert "old-secret" not in dotenv.read_text()


async def test_it_finds_openclaw_and_installs_the_skill(office, command):
    openclaw(office, agents={"entries": {"main": {}, "writer": {}}})
    more = "--defaults", "--agent", "Writer", "--skill", *flags(office, "feishu")
    await paired(command, office.groups["feishu"], *more)

    settings = office.settings({})
    assert settings.install.path == office.folder / ".openclaw/openclaw.json"
    assert settings.tasks == [office.folder / ".openclaw/workspace"]
    assert seats(office) == {"feishu:default oc_ops": "writer"}
    assert (office.folder / ".openclaw/skills/phasegate/SKILL.md").exists()


async def test_it_refuses_a_bot_that_openclaw_uses(office, command):
    openclaw(office, channels={"telegram": {"botToken": office.groups["telegram"].bot.token}})
    init = command("init", "--defaults", "--no-openclaw", *flags(office, "telegram"))
    assert (await init.end(), "channels.telegram.enabled" in init.output) == (2, True)
    assert office.telegram.calls == []


async def test_it_does_not_fight_a_running_bot(office, command):
    await office.open("feishu")
    init = command("init", "--defaults", *flags(office, "telegram"))
    assert (await init.end(), "请先停止它" in init.output, office.telegram.calls) == (2, True, [])


async def test_it_gives_way_to_another_program(office, command):
    init = command("init", "--defaults", *flags(office, "telegram"))
    bot = office.groups["telegram"].bot
    await init.code()
    await office.telegram.until(lambda: bot.polling)
    url = f"{office.telegram.url}/bot{bot.token}/getUpdates?offset=1&timeout=1"
    async with aiohttp.request("GET", url):
        assert (await init.end(), "有别的程序" in init.output) == (1, True)


@pytest.mark.parametrize(
    ("more", "fix"),
    [
        (["--platform", "telegram"], "--token"),
        (["--token", "“12:x”"], "wrong form"),
        (["--token", "12:unknown-to-telegram"], "@BotFather"),
        (["--token", "12:x", "--proxy", "nonsense"], "socks5://"),
        (["--secret-stdin"], "Pipe the secret"),
    ],
)
async def test_a_wrong_answer_is_one_message_and_writes_nothing(office, command, more, fix):
    init = command("init", "--language", "en", "--api-root", office.telegram.url, *more)
    assert (await init.end(), fix in init.output.partition("Error: ")[2]) == (2, True), init.output
    assert [*office.folder.rglob("*.json5*"), *office.folder.rglob(".env")] == []


@pytest.mark.parametrize("has_keys", [True, False])
@pytest.mark.parametrize("platform", ["feishu", "telegram"])
async def test_init_does_not_listen_on_a_bot_with_a_webhook(office, command, platform, has_keys):
    account = {
        "feishu": {"connectionMode": "webhook", "encryptKey": "the-encrypt-key"},
        "telegram": {"webhookUrl": f"{office.feishu.url}/hook"},
    }[platform]
    office.configure(channels={platform: account | (office.accounts[platform] if has_keys else {})})
    init = command("init", "--defaults", "--wait", "1", *flags(office, platform))
    assert (await init.end(), "通过 webhook 接收消息" in init.output) == (2, True), init.output
    assert office.settings({}).accounts[0].problem is None
