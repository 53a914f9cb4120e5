"""Tells a picture by its first bytes, as both platforms do. The file's name counts for nothing."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass

SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0\0\0\0",
    "tiff": rb"II\*\0|MM\0\*",
    "ico": rb"\0\0\x01\0",
    "heic": rb"....ftyphei[cx]",
}
JPEG_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)


@dataclass(frozen=True)
class Picture:
    """Only PNG, GIF and JPEG are measured. Any other picture counts as one pixel."""

    format: str
    width: int = 1
    height: int = 1


def recognise(content: bytes) -> Picture | None:
    for name, signature in SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            with suppress(struct.error):
                return Picture(name, *_dimensions(name, content))
            return Picture(name)
    return None


def _dimensions(name: str, content: bytes) -> tuple[int, ...]:
    if name == "png" and content[12:16] == b"IHDR":
        return struct.unpack_from(">II", content, 16)
    if name == "gif":
        return struct.unpack_from("<HH", content, 6)
    segment = 2
    while name == "jpeg" and content[segment : segment + 1] == b"\xff":
        marker, length, height, width = struct.unpack_from(">xBHxHH", content, segment)
        if marker in JPEG_FRAME_MARKERS:
            return width, height
        segment += 2 + length
    return ()
