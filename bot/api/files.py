"""Files that callers hand in, to be shown with their asks. The bot opens no path for a caller."""

import asyncio
import re
import shutil
import time
from hashlib import sha256
from pathlib import Path

from aiohttp import web

from bot.api.http import Refusal, bytes_of, query_of, reply
from bot.api.views import Stored
from bot.exhibits import LARGEST_FILE, exhibit
from bot.private import may_be_shown
from cards.card import Exhibit
from handlers.model.ask import Upload

_KEPT_SECONDS = 31 * 86_400  # longer than any ask is open
_MOST_BYTES = 2**30


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._turn = asyncio.Lock()

    def exhibits(self, ids: tuple[str, ...]) -> tuple[Exhibit, ...]:
        paths = (
            self._folder.glob(f"{each}/*") for each in ids if re.fullmatch("[0-9a-f]{32}", each)
        )
        found = tuple(filter(None, (exhibit(str(path)) for each in paths for path in each)))
        if len(found) != len(ids):
            raise Refusal(400, "files: give the ids that POST /v1/files has returned.")
        return found

    async def take(self, call: web.Request) -> web.Response:
        name = query_of(call, Upload).name
        if not name.isprintable():
            raise Refusal(400, f"{name!a} has characters that do not show. Rename the file.")
        if not may_be_shown(name):
            raise Refusal(400, f"{name}: hidden files, keys and settings are never sent to a chat.")
        async with self._turn:
            try:
                content = await bytes_of(call.clone(client_max_size=LARGEST_FILE))
                return reply(Stored(id=await asyncio.to_thread(self._keep, name, content)), 201)
            except web.HTTPRequestEntityTooLarge:
                raise Refusal(413, f"{name} is larger than {LARGEST_FILE // 2**20} MiB.") from None
            except OSError as error:
                raise Refusal(507, f"{name} cannot be kept: {error.strerror}") from None

    def _keep(self, name: str, content: bytes) -> str:
        folder = self._folder / sha256(name.encode() + b"/" + content).hexdigest()[:32]
        for old in self._folder.glob("*"):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        path = folder / name
        others = (each.stat().st_size for each in self._folder.glob("*/*") if each != path)
        if sum(others) + len(content) > _MOST_BYTES:
            raise Refusal(507, f"{self._folder} would hold over 1 GiB. Delete some of it.")
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
        if not (path.exists() and path.stat().st_size == len(content)):
            path.write_bytes(content)
        if exhibit(str(path)) is None:
            shutil.rmtree(folder)
            raise Refusal(400, f"{name} is empty, or holds a secret.")
        return folder.name
