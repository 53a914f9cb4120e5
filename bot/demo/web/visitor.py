"""What a visitor can do on the page: type, tap, open a file and move the clock."""

import asyncio
from typing import Literal
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field, JsonValue, ValidationError

from bot.demo.rehearsal import CHATS, Rehearsal
from bot.sandbox.chat import ChatMessage, Person
from bot.sandbox.pictures import recognise
from bot.sandbox.refusals import explain
from bot.settings.accounts import FeishuAccount
from cards.wording.web_demo import PHRASES

type Role = Literal["approver", "bystander"]

_STRIDE_MINUTES = 5


class Typed(BaseModel):
    role: Role
    text: str = Field(pattern=r"\S", max_length=4096)
    reply_to: str | None = Field(default=None, alias="replyTo")


class Tapped(BaseModel):
    """Names its button by what that carries, not by its place: the card may have been edited."""

    role: Role
    data: JsonValue = None
    name: str | None = None
    form: dict[str, str] = Field(default_factory=dict)


class Leap(BaseModel):
    minutes: int = Field(ge=1, le=24 * 60)


class Visitor:
    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._phrases = PHRASES[rehearsal.voice.language]
        self._people: dict[Role, Person] = {
            "approver": rehearsal.approver,
            "bystander": Person(self._phrases["bystander.name"], 7002),
        }
        self._leaping = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        messages = "/{channel:feishu|telegram}/messages"
        return [
            web.get("/setting", self._setting),
            web.post("/clock", self._leap),
            web.post(messages, self._say),
            web.post(messages + "/{message}/taps", self._tap),
            web.get(messages + "/{message}/files/{number:[0-9]{1,3}}", self._file),
        ]

    async def _setting(self, request: web.Request) -> web.Response:
        """What stays the same while the demo runs."""
        accounts = self._rehearsal.settings.accounts
        [app_id] = (each.app_id for each in accounts if isinstance(each, FeishuAccount))
        people = {
            role: {
                "name": each.name,
                "ids": [each.union_id, each.user_id, each.open_id(app_id), str(each.number)],
            }
            for role, each in self._people.items()
        }
        return web.json_response(
            {
                "language": self._rehearsal.voice.language,
                "phrases": self._phrases,
                "people": people,
                "openingLine": self._rehearsal.opening_line,
            }
        )

    async def _say(self, request: web.Request) -> web.Response:
        channel, typed = request.match_info["channel"], await _body(request, Typed)
        parent = self._message(channel, typed.reply_to) if typed.reply_to else None
        said = await self._rehearsal.platforms[channel].say(
            self._people[typed.role], CHATS[channel], typed.text.strip(), reply_to=parent
        )
        return web.json_response({"id": said.id})

    async def _tap(self, request: web.Request) -> web.Response:
        channel, tapped = request.match_info["channel"], await _body(request, Tapped)
        message = self._message(channel, request.match_info["message"])
        buttons = (b for b in message.buttons if (b.data, b.name) == (tapped.data, tapped.name))
        if (button := next(buttons, None)) is None:
            raise web.HTTPConflict(text=self._phrases["button.gone"])
        try:
            form = button.fill(tapped.form)
        except ValueError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        platform = self._rehearsal.platforms[channel]
        toast = await platform.tap(self._people[tapped.role], message, button, form=form)
        return web.json_response({"toast": self._phrases["unanswered"] if toast is None else toast})

    async def _file(self, request: web.Request) -> web.Response:
        files = self._message(request.match_info["channel"], request.match_info["message"]).files
        if (number := int(request.match_info["number"])) >= len(files):
            raise web.HTTPNotFound
        file = files[number]
        if file.is_picture and (picture := recognise(file.content)):
            return web.Response(body=file.content, content_type=f"image/{picture.format}")
        # Never shown: an agent's HTML would be a page of our own origin.
        download = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, '')}"}
        return web.Response(body=file.content, headers=download)

    async def _leap(self, request: web.Request) -> web.Response:
        minutes, stage = (await _body(request, Leap)).minutes, self._rehearsal.stage
        async with self._leaping:
            for gone in range(0, minutes, _STRIDE_MINUTES):
                await stage.work()  # commands run in real time, and would seem to take hours
                await stage.pass_time(60 * min(_STRIDE_MINUTES, minutes - gone))
        return web.json_response({})

    def _message(self, channel: str, message_id: str) -> ChatMessage:
        for message in self._rehearsal.platforms[channel].messages(CHATS[channel]):
            if message.id == message_id:
                return message
        raise web.HTTPNotFound(text=self._phrases["message.gone"])


async def _body[Body: BaseModel](request: web.Request, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(await request.read())
    except ValidationError as error:
        raise web.HTTPBadRequest(text=explain(error)) from None
