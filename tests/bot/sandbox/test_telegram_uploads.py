import pytest
from telegram import Bot, ForceReply, ReplyParameters

from bot.sandbox.chat import ShownFile
from tests.bot.sandbox.conftest import FORUM, GROUP, LIN, MEGABYTE, png


async def test_python_telegram_bot_can_send_files_and_force_a_reply(telegram):
    sim = telegram.sim
    asked = await sim.say(LIN, FORUM, "show me", topic="7")
    where = {"message_thread_id": 7, "reply_parameters": ReplyParameters(int(asked.id))}

    async with Bot(telegram.bot.token, base_url=f"{sim.url}/bot") as bot:
        await bot.send_photo(FORUM, png(), "1024", filename="a.png", **where)
        await bot.send_document(FORUM, b"text", filename="报告.md", **where)
        await bot.send_message(FORUM, "Why?", reply_markup=ForceReply(True, "Say why"))

    _, photo, document, question = sim.messages(FORUM)
    assert (photo.text, photo.files) == ("1024", [ShownFile("a.png", png(), is_picture=True)])
    assert document.files == [ShownFile("报告.md", b"text", is_picture=False)]
    assert (document.topic, document.reply_to) == ("7", asked.id)
    assert [each.placeholder for each in question.inputs] == ["Say why"]


@pytest.mark.parametrize(
    ("kind", "size", "caption", "reason"),
    [
        ("document", 0, "", "non-empty"),
        ("photo", 0, "", "non-empty"),
        ("photo", 10 * MEGABYTE + 1, "", "too big for a photo"),
        ("document", 50 * MEGABYTE + 1, "", "Too Large"),
        ("document", 1, "x" * 1025, "caption is too long"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_malformed_upload_is_a_violation(telegram, kind, size, caption, reason):
    params = {"chat_id": GROUP, kind: b"x" * size, "caption": caption}

    assert reason in (await telegram.call(f"send{kind.title()}", **params))["description"]
    assert (len(telegram.sim.violations), telegram.sim.messages(GROUP)) == (1, [])


@pytest.mark.parametrize(
    ("photo", "reason"),
    [
        (b"<svg/>", "IMAGE_PROCESS_FAILED"),
        (png(5000, 5001), "PHOTO_INVALID_DIMENSIONS"),
        (png(10, 201), "PHOTO_INVALID_DIMENSIONS"),
    ],
)
async def test_what_is_refused_as_a_photo_passes_as_a_document(telegram, photo, reason):
    assert reason in (await telegram.call("sendPhoto", chat_id=GROUP, photo=photo))["description"]
    assert (await telegram.call("sendDocument", chat_id=GROUP, document=photo))["ok"]
    assert telegram.sim.violations == []


async def test_neither_a_file_nor_a_forced_reply_can_be_edited(telegram):
    await telegram.call("sendDocument", chat_id=GROUP, document=b"x")
    await telegram.send(reply_markup={"force_reply": True})

    assert "no text in the message" in (await telegram.edit(1, "new"))["description"]
    assert "can't be edited" in (await telegram.edit(2, "new"))["description"]


async def test_a_forced_reply_needs_a_new_message_and_a_short_placeholder(telegram):
    card, force = await telegram.card(), {"force_reply": True}

    await telegram.send(reply_markup=force | {"input_field_placeholder": "x" * 65})
    await telegram.call(
        "editMessageText", chat_id=GROUP, message_id=card.id, text="x", reply_markup=force
    )

    assert len(telegram.sim.violations) == 2
