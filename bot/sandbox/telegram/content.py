"""Checks what a bot sends as a message: text or a file, and the markup under it."""

from hashlib import sha256

from bot.sandbox.chat import Content, Json, ShownButton, ShownFile, ShownInput
from bot.sandbox.multipart import MEGABYTE, Upload
from bot.sandbox.pictures import recognise
from bot.sandbox.refusals import Refusal, Violation
from bot.sandbox.telegram import methods
from bot.sandbox.telegram.room import text_fields
from bot.sandbox.telegram.text import sent_caption, sent_text

MAX_BUTTONS = 100
MAX_UPLOAD_BYTES = 50 * MEGABYTE
MAX_PHOTO_BYTES = 10 * MEGABYTE
MAX_WIDTH_PLUS_HEIGHT = 10000
MAX_ASPECT_RATIO = 20


def render(call: methods.NewMessage | methods.EditMessageText) -> tuple[Content, Json]:
    """A message's content, for the reader and as fields of the Message object."""
    files = []
    if isinstance(call, methods.SendFile):
        text = sent_caption(call.caption, call.parse_mode)
        fields = text_fields(text, caption=True) if text.plain else {}
        if isinstance(call, methods.SendPhoto):
            fields["photo"] = [_photo_size(call.photo)]
            files.append(ShownFile(call.photo.name, call.photo.content, is_picture=True))
        else:
            fields["document"] = _file_object(call.document) | {"file_name": call.document.name}
            files.append(ShownFile(call.document.name, call.document.content, is_picture=False))
    else:
        text = sent_text(call.text, call.parse_mode)
        fields = text_fields(text)

    buttons, inputs = [], []
    if isinstance(markup := call.reply_markup, methods.ForceReply):
        inputs = [ShownInput("reply", markup.input_field_placeholder or "")]
    elif markup and markup.buttons:
        buttons = [ShownButton(button.text, button.callback_data) for button in markup.buttons]
        fields["reply_markup"] = markup.model_dump(exclude_none=True)
    if len(buttons) > MAX_BUTTONS:
        raise Violation("Bad Request: reply markup is too long")
    return Content(text.plain, buttons, text.mentioned_ids, inputs, files), fields


def _file_object(upload: Upload) -> Json:
    if not upload.content:
        raise Violation("Bad Request: file must be non-empty")
    if len(upload.content) > MAX_UPLOAD_BYTES:
        raise Violation("Request Entity Too Large", status=413)
    digest = sha256(upload.content).hexdigest()
    return {"file_id": digest, "file_unique_id": digest[:16], "file_size": len(upload.content)}


def _photo_size(photo: Upload) -> Json:
    file = _file_object(photo)
    if (size := len(photo.content)) > MAX_PHOTO_BYTES:
        raise Violation(f"Bad Request: file of size {size} bytes is too big for a photo")
    # Not violations: a client would have to decode the image to foresee them.
    if (picture := recognise(photo.content)) is None:
        raise Refusal("Bad Request: IMAGE_PROCESS_FAILED")
    short, long = sorted((picture.width, picture.height))
    if short + long > MAX_WIDTH_PLUS_HEIGHT or long > short * MAX_ASPECT_RATIO:
        raise Refusal("Bad Request: PHOTO_INVALID_DIMENSIONS")
    return file | {"width": picture.width, "height": picture.height}
