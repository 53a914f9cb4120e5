"""The Bot API methods that are simulated, and the parameters each one takes.

Telegram ignores a parameter it does not know, which hides a typo. Here it is refused, as is a
real parameter that is not simulated: nothing a client sends goes unchecked.
"""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from bot.sandbox.chat import Json
from bot.sandbox.multipart import Upload
from bot.sandbox.refusals import Shape, Violation, explain

# Every other parameter is JSON-encoded when it travels in a form.
PLAIN_PARAMETERS = {
    "text",
    "caption",
    "parse_mode",
    "callback_query_id",
    "language_code",
    "url",
    "secret_token",
}

UpdateKind = Literal[
    "message", "edited_message", "channel_post", "edited_channel_post", "callback_query",
    "inline_query", "message_reaction", "my_chat_member", "chat_member", "chat_join_request",
]  # fmt: skip
ChatAction = Literal[
    "typing", "upload_photo", "record_video", "upload_video", "record_voice", "upload_voice",
    "upload_document", "choose_sticker", "find_location", "record_video_note", "upload_video_note",
]  # fmt: skip


class InlineKeyboardButton(Shape):
    text: str = Field(min_length=1)
    callback_data: str
    style: Literal["success", "danger", "primary"] | None = None

    @field_validator("callback_data")
    @classmethod
    def _fits(cls, data: str) -> str:
        if not 1 <= len(data.encode()) <= 64:
            raise ValueError("BUTTON_DATA_INVALID")
        return data


Row = Annotated[list[InlineKeyboardButton], Field(max_length=8)]


class InlineKeyboardMarkup(Shape):
    # Documented as required, but python-telegram-bot sends an empty keyboard as {}.
    inline_keyboard: list[Row] = Field(default_factory=list)

    @property
    def buttons(self) -> list[InlineKeyboardButton]:
        return [button for row in self.inline_keyboard for button in row]


class ForceReply(Shape):
    force_reply: Literal[True]
    input_field_placeholder: str | None = Field(default=None, min_length=1, max_length=64)
    selective: bool = False


class ReplyParameters(Shape):
    message_id: int
    allow_sending_without_reply: bool = False


class LinkPreviewOptions(Shape):
    is_disabled: bool = False


class BotCommand(Shape):
    command: str = Field(pattern=r"^[a-z0-9_]{1,32}$")
    description: str = Field(min_length=1, max_length=256)


class GetMe(Shape):
    pass


class GetUpdates(Shape):
    offset: int = 0
    limit: int = Field(default=100, ge=1, le=100)
    timeout: int = Field(default=0, ge=0)
    allowed_updates: list[UpdateKind] | None = None


class DeleteWebhook(Shape):
    drop_pending_updates: bool = False


class SetWebhook(DeleteWebhook):
    url: str  # an empty one removes the webhook
    secret_token: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{1,256}$")
    allowed_updates: list[UpdateKind] | None = None
    max_connections: int = Field(default=40, ge=1, le=100)


class GetWebhookInfo(Shape):
    pass


class Write(Shape):
    """What sending and editing have in common."""

    chat_id: int | str
    parse_mode: Literal["HTML"] | None = None


class WriteText(Write):
    text: str
    link_preview_options: LinkPreviewOptions | None = None


class Send(Write):
    message_thread_id: int | None = None
    reply_parameters: ReplyParameters | None = None
    reply_markup: InlineKeyboardMarkup | ForceReply | None = None
    disable_notification: bool = False


class SendMessage(Send, WriteText):
    pass


class SendPhoto(Send):
    photo: Upload  # a file_id or a URL is not simulated
    caption: str = ""


class SendDocument(Send):
    document: Upload
    caption: str = ""
    disable_content_type_detection: bool = False


SendFile = SendPhoto | SendDocument
NewMessage = SendMessage | SendFile


class EditMessageText(WriteText):
    message_id: int
    reply_markup: InlineKeyboardMarkup | None = None


class SendChatAction(Shape):
    chat_id: int | str
    action: ChatAction
    message_thread_id: int | None = None


class AnswerCallbackQuery(Shape):
    callback_query_id: str
    text: str = Field(default="", max_length=200)
    show_alert: bool = False
    cache_time: int = 0


class SetMyCommands(Shape):
    commands: list[BotCommand] = Field(max_length=100)
    language_code: str = Field(default="", pattern=r"^([a-z]{2})?$")


class GetChatMember(Shape):
    chat_id: int | str
    user_id: int


METHODS: dict[str, type[Shape]] = {
    "getMe": GetMe,
    "getUpdates": GetUpdates,
    "setWebhook": SetWebhook,
    "deleteWebhook": DeleteWebhook,
    "getWebhookInfo": GetWebhookInfo,
    "sendMessage": SendMessage,
    "sendPhoto": SendPhoto,
    "sendDocument": SendDocument,
    "editMessageText": EditMessageText,
    "sendChatAction": SendChatAction,
    "answerCallbackQuery": AnswerCallbackQuery,
    "setMyCommands": SetMyCommands,
    "getChatMember": GetChatMember,
}


def decode_parameters(given: Json) -> Json:
    return {name: _decode(name, value) for name, value in given.items()}


def _decode(name: str, value: Any) -> Any:
    if name in PLAIN_PARAMETERS or not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value  # right for "@channel"; for anything else, validation refuses it


def parse_call(method: str, params: Json | None) -> Shape:
    if method not in METHODS:
        raise Violation("Not Found: method not found", status=404)
    try:
        return METHODS[method].model_validate(params)
    except ValidationError as error:
        raise Violation(f"Bad Request: {explain(error)}") from None
