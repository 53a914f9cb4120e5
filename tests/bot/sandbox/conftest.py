import asyncio
import json
import struct
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from io import BytesIO

import aiohttp
import pytest
from aiohttp import web
from lark_channel.ws.pb.pbbp2_pb2 import Frame

from bot.sandbox.chat import Person
from bot.sandbox.feishu.simulator import FeishuSimulator
from bot.sandbox.telegram.simulator import TelegramSimulator

LIN = Person("Lin", 11)
TEAM = "oc_team"
GROUP, FORUM, BASIC = "-1001", "-1002", "-42"
MEGABYTE = 1024 * 1024


class Clock:
    def __init__(self):
        self.now = datetime(2026, 1, 5, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


class Receiver:
    """A webhook on loopback. The test takes each request and says what the answer is."""

    def __init__(self):
        self.port = 0
        self._requests = asyncio.Queue()

    async def start(self):
        app = web.Application()
        app.router.add_post("/hook", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/hook"

    async def stop(self):
        await self._runner.cleanup()

    async def take(self):
        """The next request's headers and body, and a function that answers it."""
        return await asyncio.wait_for(self._requests.get(), 10)

    async def answer(self, response=None, status=200):
        headers, body, respond = await self.take()
        respond(web.json_response(response or {}, status=status))
        return headers, body

    async def _handle(self, request):
        response = asyncio.Future()
        self._requests.put_nowait((request.headers, await request.read(), response.set_result))
        return await response


@pytest.fixture
async def receiver():
    receiver = Receiver()
    await receiver.start()
    yield receiver
    await receiver.stop()


def png(width=4, height=3):
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", width, height)


def plain(content):
    return {"tag": "plain_text", "content": content}


def div(content):
    return {"tag": "div", "text": plain(content)}


def button(value=None, **properties):
    behaviors = [{"type": "callback", "value": value or {"do": "approve"}}]
    return {"tag": "button", "text": plain("确认"), "behaviors": behaviors, **properties}


def columns(*elements):
    column = {"tag": "column", "width": "weighted", "weight": 1, "elements": elements}
    return {"tag": "column_set", "flex_mode": "flow", "columns": [column]}


def form(*elements):
    return {"tag": "form", "name": "feedback", "elements": elements}


def card(*elements):
    return {
        "schema": "2.0",
        "config": {"update_multi": True, "summary": {"content": "等待确认"}},
        "header": {"template": "blue", "title": plain("阶段 2/4")},
        "body": {"elements": elements},
    }


SUBMIT = button(name="revise", form_action_type="submit")


class FeishuClient:
    def __init__(self, http, sim, app):
        self.http, self.sim, self.app = http, sim, app
        self.token = ""

    async def call(self, verb, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = await self.http.request(verb, self.sim.url + path, json=body, headers=headers)
        return await response.json()

    async def log_in(self, secret=None):
        body = {"app_id": self.app.app_id, "app_secret": secret or self.app.secret}
        answer = await self.call("POST", "/open-apis/auth/v3/tenant_access_token/internal", body)
        self.token = answer.get("tenant_access_token", "")
        return answer

    async def send(self, content=None, to=TEAM, id_type="chat_id", kind=None, **extra):
        content = content or {"text": "hi"}
        kind = kind or ("text" if "text" in content else "interactive")
        body = {"receive_id": to, "msg_type": kind, "content": json.dumps(content), **extra}
        return await self.call("POST", f"/open-apis/im/v1/messages?receive_id_type={id_type}", body)

    async def reply(self, message, **extra):
        body = {"msg_type": "text", "content": '{"text": "re"}', **extra}
        return await self.call("POST", f"/open-apis/im/v1/messages/{message.id}/reply", body)

    async def patch(self, message, content):
        body = {"content": json.dumps(content)}
        return await self.call("PATCH", f"/open-apis/im/v1/messages/{message.id}", body)

    async def react(self, message, emoji_type="Typing"):
        body = {"reaction_type": {"emoji_type": emoji_type}}
        return await self.call("POST", f"/open-apis/im/v1/messages/{message.id}/reactions", body)

    async def unreact(self, message, reaction_id):
        path = f"/open-apis/im/v1/messages/{message.id}/reactions/{reaction_id}"
        return await self.call("DELETE", path)

    async def upload(self, kind, content, **fields):
        data = aiohttp.FormData(fields)
        data.add_field(kind, BytesIO(content), filename="upload.bin")
        url, headers = (
            f"{self.sim.url}/open-apis/im/v1/{kind}s",
            {"Authorization": f"Bearer {self.token}"},
        )
        return await (await self.http.post(url, data=data, headers=headers)).json()

    async def card(self, *elements):
        await self.send(card(*elements or [button()]))
        return self.sim.messages(TEAM)[-1]

    async def connect(self):
        body = {"AppID": self.app.app_id, "AppSecret": self.app.secret}
        self.url = (await self.call("POST", "/callback/ws/endpoint", body))["data"]["URL"]
        self.socket = await self.http.ws_connect(self.url)

    async def frame(self):
        return Frame.FromString(await self.socket.receive_bytes(timeout=10))

    async def ack(self, frame, response=None, code=200):
        data = {"data": b64encode(json.dumps(response).encode()).decode()} if response else {}
        frame.headers.add(key="biz_rt", value="1")
        frame.payload = json.dumps({"code": code, **data}).encode()
        await self.socket.send_bytes(frame.SerializeToString())

    async def event(self):
        frame = await self.frame()
        event = json.loads(frame.payload)
        await self.ack(frame)
        return event


@pytest.fixture
async def feishu(http, clock):
    async with FeishuSimulator(clock) as sim:
        client = FeishuClient(http, sim, sim.add_app("Gate"))
        sim.add_group(TEAM, client.app)
        await client.log_in()
        yield client


def keyboard(data="yes"):
    return {"inline_keyboard": [[{"text": "✅ 确认", "callback_data": data, "style": "success"}]]}


class TelegramClient:
    """Posts forms the way python-telegram-bot does."""

    def __init__(self, http, sim, bot):
        self.http, self.sim, self.bot = http, sim, bot
        self.offset = 0

    async def call(self, method, **params):
        form = aiohttp.FormData()
        for name, value in params.items():
            if isinstance(value, bytes):
                form.add_field(name, BytesIO(value), filename=f"{name}.bin")
            else:
                form.add_field(name, value if isinstance(value, str) else json.dumps(value))
        response = await self.http.post(f"{self.sim.url}/bot{self.bot.token}/{method}", data=form)
        return await response.json()

    async def send(self, text="hi", chat_id=GROUP, **params):
        return await self.call("sendMessage", chat_id=chat_id, text=text, **params)

    async def edit(self, message_id, text):
        return await self.call("editMessageText", chat_id=GROUP, message_id=message_id, text=text)

    async def card(self):
        await self.send(reply_markup=keyboard())
        return self.sim.messages(GROUP)[-1]

    async def fetch(self, **params):
        updates = (await self.call("getUpdates", offset=self.offset, timeout=9, **params))["result"]
        self.offset = updates[-1]["update_id"] + 1
        return updates

    async def answer(self, update, text=""):
        query_id = update["callback_query"]["id"]
        return await self.call("answerCallbackQuery", callback_query_id=query_id, text=text)


@pytest.fixture
async def telegram(http, clock):
    async with TelegramSimulator(clock) as sim:
        bot = sim.add_bot("gate_bot")
        sim.add_group(GROUP, bot)
        sim.add_group(FORUM, bot, admin=True, forum=True)
        sim.add_group(BASIC, bot)
        yield TelegramClient(http, sim, bot)
