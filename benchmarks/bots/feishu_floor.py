"""What the Telegram floor does, on Feishu's long connection. It needs no protobuf library."""

import asyncio
import json
import subprocess
import sys
from base64 import b64encode
from typing import Any

import aiohttp
from feishu_card import card_for

_TOAST = b64encode(b'{"toast": {"content": "Approved"}}')


def acknowledgement(frame: bytes, body: bytes) -> bytes:
    """Protobuf merges what is appended: one more header (field 5), and a new payload (field 8)."""
    return frame + b"\x2a\x0b\x0a\x06biz_rt\x12\x010" + b"\x42" + bytes([len(body)]) + body


def event_in(frame: bytes) -> Any:
    payload = frame[frame.index(b'{"schema"') :].decode(errors="replace")
    return json.JSONDecoder().raw_decode(payload)[0]["event"]


async def main(url: str, app_id: str, secret: str, command: str) -> None:
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as commands:

        async def call(path: str, **body: object) -> Any:
            async with session.post(url + path, json=body) as response:
                return await response.json()

        async def send_card(message: dict[str, str]) -> None:
            if "Authorization" not in session.headers:
                path = "/open-apis/auth/v3/tenant_access_token/internal"
                grant = await call(path, app_id=app_id, app_secret=secret)
                session.headers["Authorization"] = f"Bearer {grant['tenant_access_token']}"
            await call(
                "/open-apis/im/v1/messages?receive_id_type=chat_id",
                receive_id=message["chat_id"],
                msg_type="interactive",
                content=card_for(message["content"]),
            )

        endpoint = await call("/callback/ws/endpoint", AppID=app_id, AppSecret=secret)
        socket = await session.ws_connect(endpoint["data"]["URL"])
        async for frame in socket:
            event = event_in(frame.data)
            body = b'{"code": 200, "data": "%s"}' % (_TOAST if "action" in event else b"")
            await socket.send_bytes(acknowledgement(frame.data, body))
            if "message" in event:
                await send_card(event["message"])
            elif event["action"]["value"]["text"] == "run":
                commands.create_task(asyncio.to_thread(subprocess.run, command))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
