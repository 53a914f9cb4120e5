"""Images and files, which an app uploads first and then sends by their keys."""

from typing import Literal

from pydantic import Field

from bot.sandbox.chat import Json, ShownFile
from bot.sandbox.feishu.http import Incoming
from bot.sandbox.feishu.tenant import FeishuApp, Tenant
from bot.sandbox.multipart import MEGABYTE, Upload
from bot.sandbox.pictures import recognise
from bot.sandbox.refusals import Refusal, Shape, Violation

MAX_IMAGE_BYTES = 10 * MEGABYTE
MAX_FILE_BYTES = 30 * MEGABYTE
MAX_SIDE = 12000
MAX_GIF_SIDE = 2000

BAD_UPLOAD = 234001
TOO_BIG = 234006
EMPTY = 234010
NOT_AN_IMAGE = 234011
TOO_MANY_PIXELS = 234039


class ImageForm(Shape):
    image_type: Literal["message"]
    image: Upload


class FileForm(Shape):
    # Not opus or mp4: those are sent as audio and media messages, which are not simulated.
    file_type: Literal["pdf", "doc", "xls", "ppt", "stream"]
    file_name: str = Field(min_length=1)
    file: Upload
    duration: Literal[""] = ""  # for audio and video, but Feishu's own SDK always sends the part


def upload_image(tenant: Tenant, app: FeishuApp, incoming: Incoming) -> Json:
    image = incoming.form(ImageForm, BAD_UPLOAD).image
    _check_size(image, MAX_IMAGE_BYTES)
    # Not violations: a client would have to decode the image to foresee them.
    if (picture := recognise(image.content)) is None:
        raise Refusal("The image format is not recognised", code=NOT_AN_IMAGE)
    if max(picture.width, picture.height) > (MAX_GIF_SIDE if picture.format == "gif" else MAX_SIDE):
        raise Refusal("Image resolution exceeds limit", code=TOO_MANY_PIXELS)
    key = tenant.new_id("img_v3_")
    tenant.uploads[app][key] = ShownFile(image.name, image.content, is_picture=True)
    return {"image_key": key}


def upload_file(tenant: Tenant, app: FeishuApp, incoming: Incoming) -> Json:
    form = incoming.form(FileForm, BAD_UPLOAD)
    _check_size(form.file, MAX_FILE_BYTES)
    key = tenant.new_id("file_v3_")
    tenant.uploads[app][key] = ShownFile(form.file_name, form.file.content, is_picture=False)
    return {"file_key": key}


def _check_size(upload: Upload, limit: int) -> None:
    if not upload.content:
        raise Violation("The file is empty", code=EMPTY)
    if len(upload.content) > limit:
        raise Violation(f"The file is over {limit} bytes", code=TOO_BIG)
