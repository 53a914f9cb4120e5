"""Reading a whole file that somebody else has named. Scripts wait for this: keep it light."""

import os
import stat
from dataclasses import dataclass
from io import StringIO

MAX_BYTES = 8 * 2**20
TOO_LARGE = f"larger than {MAX_BYTES // 2**20} MiB"


@dataclass(frozen=True)
class TextFile:
    raw: bytes
    modified: float
    text: str  # with no BOM, and with \n at the end of each line


def read_text_file(path: str | os.PathLike[str]) -> TextFile:
    """Raises OSError or ValueError. A pipe would block, and a device might never end."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode):
            raise ValueError("it is not a regular file")
        if found.st_size > MAX_BYTES:
            raise ValueError(f"it is {TOO_LARGE}")
        raw = file.read()
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    return TextFile(raw, found.st_mtime, StringIO(text, newline=None).read())
