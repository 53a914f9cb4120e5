"""`phasegate demo --web`, as a visitor uses it."""

import asyncio
import json
import re
import signal
import warnings
from base64 import b64decode
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path

import aiohttp
import pytest
import pytest_asyncio
from playwright.async_api import expect
from yarl import URL

from bot.demo.rehearsal import CHATS, rehearsing
from bot.demo.web.server import serving
from cards.wording.web_demo import PHRASES
from tests.bot.sandbox.conftest import FeishuClient, button, card, columns, form, plain
from tests.browser import CHROMIUM, DESKTOP, NO_CHROMIUM, PHONE, chromium
from tests.office import ROOT, finish

in_browser = pytest.mark.asyncio(loop_scope="module")  # one Chromium serves them all

MARKUP = "<img src=x onerror=alert(1)><b>bold</b> &amp;"
PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")
expect.set_options(timeout=15_000)


class Visit:
    def __init__(self, rehearsal, page, http):
        self.stage, self.page, self.http = rehearsal.stage, page, http
        self.feishu, self.telegram = page.locator("#feishu"), page.locator("#telegram")
        self._rehearsal = rehearsal
        self._accounts = {account.channel: account for account in rehearsal.settings.accounts}

    async def confirmation(self, phase):
        await self.stage.work()
        return json.loads(self._rehearsal.task_file().read_bytes())["phases"][phase]["confirmation"]

    async def as_feishu_bot(self):
        app = self._accounts["feishu"]
        client = FeishuClient(self.http, self.stage.feishu, app)
        await client.log_in(app.secret)
        await self.stage.pass_time(5)  # it shares the chat's rate limit with the real bot
        return client

    async def as_telegram_bot(self, method, **fields):
        token = self._accounts["telegram"].token
        await self.stage.pass_time(5)
        body = {"chat_id": CHATS["telegram"], **fields}
        await self.http.post(f"{self.stage.telegram.url}/bot{token}/{method}", data=body)


def message(pane, words):
    return pane.get_by_role("article").filter(has_text=words).last


def key(within, label):
    return within.get_by_role("button", name=label, exact=True)


async def type_in(pane, text):
    await pane.locator(".composer input").fill(text)
    await pane.locator(".composer input").press("Enter")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if CHROMIUM is None:
        warnings.warn(NO_CHROMIUM, stacklevel=1)  # pytest prints warnings, but not why it skipped
        pytest.skip(NO_CHROMIUM)
    async with chromium() as browser:
        yield browser


@asynccontextmanager
async def demo():
    async with (
        rehearsing("zh", None) as rehearsal,
        serving(rehearsal, "feishu", 0) as url,
        aiohttp.ClientSession() as http,
    ):
        await rehearsal.stage.work()
        yield rehearsal, URL(url), http
    assert rehearsal.stage.feishu.violations + rehearsal.stage.telegram.violations == []


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser):
    complaints = []
    async with demo() as (rehearsal, url, http), await browser.new_page(viewport=DESKTOP) as page:
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        await page.goto(str(url))
        yield Visit(rehearsal, page, http)
    assert complaints == []


@in_browser
async def test_taps_and_a_typed_word_decide_and_the_file_follows(visit):
    feishu, telegram, task = visit.feishu, visit.telegram, visit.page.locator("#task pre")
    await expect(task).to_contain_text("撰写商品文案")
    await expect(task).not_to_contain_text('"approved"')
    twin = telegram.get_by_role("article").nth(1)
    await expect(twin).to_contain_text("待确认：撰写商品文案")

    await key(feishu, "确认").first.click()

    await expect(feishu.get_by_role("status")).to_contain_text("已确认")
    await expect(twin).to_contain_text("已确认：撰写商品文案")
    await expect(task.locator(".changed", has_text='"via": "feishu"')).to_be_visible()
    skip = key(message(telegram, "待确认：设置首发价格"), "跳过")
    await expect(skip).to_be_in_viewport()

    await skip.press("Enter")

    await expect(task).to_contain_text('"via": "telegram"')
    assert (await visit.confirmation("phase3"))["status"] == "skipped"

    await key(message(feishu, "待确认：发布到线上商店"), "回复").click()
    await type_in(feishu, "确认")

    await expect(feishu.locator(".mine .quote")).to_contain_text("发布到线上商店")
    assert (await visit.confirmation("phase4"))["status"] == "approved"


@in_browser
async def test_the_cafes_work_is_read_sent_back_and_approved_with_a_note(visit):
    feishu, telegram = visit.feishu, visit.telegram
    card = message(feishu, "要做的事：按试饮反馈")
    await expect(card).to_contain_text("› 6 人觉得偏酸")
    await key(card, "📎 试饮反馈.md").click()
    await expect(feishu.locator(".file")).to_contain_text("试饮反馈.md")

    await card.locator("summary").click()
    await card.get_by_role("textbox").fill("再具体些")
    await key(card, "退回重做").click()

    await key(message(telegram, "已按意见修改：再具体些"), "确认并留言").click()
    await expect(telegram.locator(".replying")).to_contain_text("写下留言")
    await type_in(telegram, "别太长")
    await message(telegram, "带上这条留言").get_by_role("button", name="确认").click()

    for pane in (feishu, telegram):
        await expect(pane.locator(".picture img")).to_have_js_property("naturalWidth", 480)
    assert (await visit.confirmation("phase2"))["comment"] == "别太长"


@in_browser
async def test_a_bystander_is_refused_and_an_hour_brings_a_reminder(visit):
    page, panes = visit.page, (visit.feishu, visit.telegram)
    await page.get_by_role("radio", name="旁观者").check()
    for pane in panes:
        await key(pane, "确认").first.click()
        await expect(pane.get_by_role("status")).to_contain_text("审批人")
    before = await page.get_by_role("timer").inner_text()

    await key(page, "+1 小时").click()

    for pane in panes:
        await expect(message(pane, "已等待 1 小时").locator(".mention")).to_have_text("@店长")
    await expect(page.get_by_role("timer")).not_to_have_text(before)
    await expect(page.locator("#clock")).to_have_attribute("aria-busy", "false")
    assert (await visit.confirmation("phase2"))["status"] == "pending"


@in_browser
async def test_a_form_keeps_its_draft_through_an_edit_and_submits_it(visit, monkeypatch):
    note = {"tag": "input", "name": "note", "input_type": "multiline_text", "required": True}
    submit = button(name="back", text=plain("Send back"), form_action_type="submit")
    header = {"title": plain("More")}
    panel = {"tag": "collapsible_panel", "header": header, "elements": [note, columns(submit)]}
    bot = await visit.as_feishu_bot()
    await bot.send(card(form(panel)), to=CHATS["feishu"])
    shown, submitted = message(visit.feishu, "More"), []

    async def tap(*arguments, form, tap=visit.stage.feishu.tap):
        submitted.append(form)
        return await tap(*arguments, form=form)

    monkeypatch.setattr(visit.stage.feishu, "tap", tap)
    await expect(shown.locator("textarea")).to_be_hidden()
    await shown.get_by_text("More").click()
    await key(shown, "Send back").click()
    await shown.get_by_role("textbox").fill("太长了\n再短些")
    sent = visit.stage.feishu.messages(CHATS["feishu"])[-1]
    await bot.patch(sent, card(form(panel), {"tag": "markdown", "content": "**edited**"}))
    await expect(shown.locator("b")).to_have_text("edited")
    await expect(shown.get_by_role("textbox")).to_be_focused()

    await key(shown, "Send back").click()

    await expect(visit.feishu.get_by_role("status")).not_to_be_empty()
    assert submitted == [{"note": "太长了\n再短些"}]


@in_browser
async def test_pictures_show_files_download_and_a_forced_reply_opens(visit):
    bot, chat = await visit.as_feishu_bot(), CHATS["feishu"]
    image = (await bot.upload("image", PIXEL, image_type="message"))["data"]
    file = (await bot.upload("file", b"<p>", file_type="stream", file_name="稿.html"))["data"]
    await bot.send(card({"tag": "img", "img_key": image["image_key"], "alt": plain("")}), to=chat)
    await bot.send(image, to=chat, kind="image")
    await bot.send(file, to=chat, kind="file")
    await visit.as_telegram_bot("sendPhoto", photo=BytesIO(PIXEL), caption="Cover")
    await visit.as_telegram_bot("sendDocument", document=BytesIO(b"text"))
    prompt = json.dumps({"force_reply": True, "input_field_placeholder": "Why?"})
    await visit.as_telegram_bot("sendMessage", text="Say why", reply_markup=prompt)

    pictures = visit.page.locator(".picture img")
    await expect(pictures).to_have_count(3)
    for picture in await pictures.all():
        await expect(picture).to_have_js_property("naturalWidth", 1)
    await expect(visit.telegram.locator(".file")).to_contain_text("4 B")
    await expect(visit.telegram.get_by_placeholder("Why?")).to_be_visible()
    await expect(visit.telegram.locator(".replying")).to_contain_text("Say why")
    link = await visit.feishu.locator(".file").evaluate("link => link.href")
    async with visit.http.get(link) as download:
        assert download.content_disposition.type == "attachment"
        assert (download.content_disposition.filename, await download.read()) == ("稿.html", b"<p>")


@in_browser
async def test_markup_stays_text_and_nothing_overflows_a_phone(visit):
    page, text = visit.page, MARKUP + "w" * 200
    await page.set_viewport_size(PHONE)
    bot = await visit.as_feishu_bot()
    post = {"zh_cn": {"content": [[{"tag": "text", "text": text}]]}}
    await bot.send({"text": text}, to=CHATS["feishu"])
    await bot.send(post, to=CHATS["feishu"], kind="post")
    await bot.send(card({"tag": "div", "text": plain(text)}), to=CHATS["feishu"])
    escaped = text.replace("&", "&amp;").replace("<", "&lt;")
    html = f'<i>{escaped}</i><a href="javascript:alert(1)">link</a>'
    await visit.as_telegram_bot("sendMessage", text=html, parse_mode="HTML")
    await visit.as_telegram_bot("sendMessage", text=text)

    for name, pane, copies in (("飞书", visit.feishu, 4), ("Telegram", visit.telegram, 3)):
        await page.get_by_role("radio", name=name).check()
        await type_in(pane, text)
        await expect(pane.locator(".text", has_text=text)).to_have_count(copies)
        await expect(pane.locator(".mine").last).to_be_in_viewport()
        await expect(pane.locator(".text img, .text a, .text b:text-is('bold')")).to_have_count(0)
        assert await too_wide(page) == []
    await page.get_by_role("radio", name="任务文件").check()
    assert await too_wide(page) == []


@in_browser
async def test_markup_in_a_task_and_a_comment_stays_text_on_its_card_and_in_its_file(visit):
    [path] = visit.stage.folder.glob("runs/*/task-progress.json")
    document = json.loads(path.read_bytes())
    for phase in document["phases"].values():
        phase["name"] = MARKUP
    path.write_text(json.dumps(document))
    await visit.stage.settle()
    await visit.stage.pass_time(60)
    await expect(key(message(visit.feishu, MARKUP), "确认")).to_be_visible()
    code = (await visit.confirmation("phase2"))["id"]
    await type_in(visit.feishu, f"/skip {code} {MARKUP}")
    file = visit.page.locator("pre", has_text='"taskId"')
    await expect(file).to_contain_text(f'"comment": "{MARKUP}"')
    await expect(visit.page.locator("img[src=x], b:text-is('bold')")).to_have_count(0)


async def too_wide(page):
    boxes = page.locator("html, .pane, .log, .card, pre")
    return await boxes.evaluate_all(
        "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.outerHTML)"
    )


async def test_only_its_own_page_drives_the_demo():
    async with demo() as (rehearsal, url, http):
        own, other = {"Origin": str(url.origin())}, f"other.test:{url.port}"

        async def status(path, headers, **body):
            async with http.post(url.with_path(path), json=body, headers=headers) as response:
                return response.status

        rebound = {"Host": other, "Origin": f"http://{other}"}
        for headers in ({}, {"Origin": "null"}, {"Origin": f"http://{other}"}, rebound):
            assert await status("/feishu/messages", headers, role="approver", text="确认") == 403
        async with http.get(url.with_path("/events"), headers={"Host": other}) as response:
            assert response.status == 403
        async with http.get(url) as response:
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]

        taps = (
            f"/telegram/messages/{rehearsal.stage.telegram.messages(CHATS['telegram'])[-1].id}/taps"
        )
        assert await status(taps, own, role="approver", data="on no button") == 409
        assert await status("/telegram/messages/0/taps", own, role="approver") == 404
        assert await status("/feishu/messages", own, role="approver", text=" ") == 400
        assert await status("/clock", own, minutes=-1) == 400


async def test_the_command_serves_a_team_until_ctrl_c(phasegate):
    team = ROOT / "examples/research"
    process = await phasegate("demo", team, "--web", "--no-open", "--language", "en")
    said = (await asyncio.wait_for(process.stdout.readuntil(b"Ctrl-C"), 60)).decode()
    url, folder = URL(re.search(r"http\S+", said)[0]), re.search(r"folder: (.+)", said)[1]

    async with aiohttp.ClientSession() as http, http.get(url.with_path("/events")) as events:
        assert b"/run article" in await events.content.readline()
        process.send_signal(signal.SIGINT)
        code, _, err = await finish(process)

    assert (url.host, code, err) == ("127.0.0.1", 0, "")
    assert not await asyncio.to_thread(Path(folder).parent.exists)


def test_the_page_has_the_same_phrases_in_both_languages():
    zh, en = (
        {name: sorted(re.findall(r"{\w+}", phrase)) for name, phrase in phrases.items()}
        for phrases in PHRASES.values()
    )
    assert zh == en
