import asyncio
import struct
from io import BytesIO

import pytest
from lark_channel import Client
from lark_channel.api.im.v1.model.create_file_request import CreateFileRequest
from lark_channel.api.im.v1.model.create_file_request_body import CreateFileRequestBody

from bot.sandbox.chat import ShownFile
from tests.bot.sandbox.conftest import MEGABYTE, TEAM, FeishuClient, card, plain, png

IMAGE = {"image_type": "message"}
FILE = {"file_type": "stream", "file_name": "报告.md"}


def img(key):
    return {"tag": "img", "img_key": key, "alt": plain("")}


async def test_an_image_is_shown_in_a_message_and_in_a_card(feishu):
    key = (await feishu.upload("image", png(), **IMAGE))["data"]["image_key"]

    await feishu.send({"image_key": key}, kind="image")
    await feishu.card(img(key))

    shown = [ShownFile("upload.bin", png(), is_picture=True)]
    assert [message.files for message in feishu.sim.messages(TEAM)] == [shown, shown]


async def test_feishus_own_sdk_can_upload_a_file_of_the_greatest_size(feishu):
    app, content = feishu.app, b"x" * 30 * MEGABYTE
    sdk = Client.builder().app_id(app.app_id).app_secret(app.secret).domain(feishu.sim.url).build()
    body = CreateFileRequestBody.builder().file_type("stream").file_name("报告.md")
    request = CreateFileRequest.builder().request_body(body.file(("f", BytesIO(content))).build())

    answer = await asyncio.to_thread(sdk.im.v1.file.create, request.build())
    assert answer.success(), answer.msg
    await feishu.send({"file_key": answer.data.file_key}, kind="file")

    assert feishu.sim.messages(TEAM)[0].files == [ShownFile("报告.md", content, is_picture=False)]


@pytest.mark.parametrize(
    ("kind", "fields", "size", "code"),
    [
        ("image", {}, 1, 234001),
        ("file", {"file_type": "stream"}, 1, 234001),
        ("file", FILE | {"file_type": "md"}, 1, 234001),
        ("image", IMAGE, 0, 234010),
        ("file", FILE, 0, 234010),
        ("image", IMAGE, 10 * MEGABYTE + 1, 234006),
        ("file", FILE, 30 * MEGABYTE + 1, 234006),
    ],
)
async def test_a_malformed_upload_is_a_violation(feishu, kind, fields, size, code):
    assert (await feishu.upload(kind, b"x" * size, **fields))["code"] == code
    assert len(feishu.sim.violations) == 1


async def test_an_upload_needs_a_multipart_body_and_a_token(feishu):
    assert (await feishu.call("POST", "/open-apis/im/v1/images", IMAGE))["code"] == 234001
    feishu.sim.revoke_tokens()
    assert (await feishu.upload("image", png(), **IMAGE))["code"] == 99991663


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"<svg/>", 234011),
        (png(12001, 1), 234039),
        (b"GIF89a" + struct.pack("<HH", 1, 2001), 234039),
        (b"\xff\xd8\xff\xe0\0\4ab\xff\xc0" + struct.pack(">HBHH", 11, 8, 12001, 1), 234039),
        (b"RIFF\0\0\0\0WEBP", 0),
    ],
)
async def test_an_image_is_judged_by_its_first_bytes(feishu, content, code):
    assert (await feishu.upload("image", content, **IMAGE))["code"] == code
    assert feishu.sim.violations == []


async def test_a_key_must_be_the_apps_own_and_of_the_right_kind(http, feishu):
    other = FeishuClient(http, feishu.sim, feishu.sim.add_app("Other"))
    await other.log_in()
    foreign = (await other.upload("file", b"x", **FILE))["data"]["file_key"]
    own = (await feishu.upload("file", png(), **FILE))["data"]["file_key"]

    assert (await feishu.send({"file_key": foreign}, kind="file"))["code"] == 230001
    assert (await feishu.send({"image_key": own}, kind="image"))["code"] == 230001
    assert (await feishu.send({"image_key": own}, kind="file"))["code"] == 230001
    assert (await feishu.send(card(img(own))))["code"] == 230099
    assert (await feishu.send(card(img("img_v3_unknown"))))["code"] == 230099
