"""Reads a posted form, with the files in it."""

from dataclasses import dataclass, field

from aiohttp import web

from bot.sandbox.chat import Json

MEGABYTE = 1024 * 1024
# Over every platform's own limit, so that a file too big meets the platform's refusal.
MAX_BODY_BYTES = 64 * MEGABYTE


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)


async def read_form(request: web.Request) -> Json | None:
    """None if the form is malformed. A part is a file only if it has a filename."""
    try:
        parts = await request.post()
    except ValueError:
        return None
    form: Json = {}
    for name, part in parts.items():
        if isinstance(part, web.FileField):
            with part.file:
                form[name] = Upload(part.filename, part.file.read())
        else:
            form[name] = part
    return form
