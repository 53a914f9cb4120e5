"""Calling the running bot. Only the standard library: a script pays for each import."""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from bot.errors import UserError
from bot.home import Home
from bot.private import may_be_attached
from bot.settings.variables import Variables

Json = dict[str, Any]

_POLL_SECONDS = 60
_STARTING_SECONDS = 10  # it holds its lock a moment before it listens
_RETRY_SECONDS = 0.1
_MORE_THAN_IT_TAKES = 21 * 2**20


class BotAway(UserError):
    pass


class Client:
    """One caller: an approval that it collects serves no other."""

    def __init__(self) -> None:
        self._name = os.urandom(12).hex()
        self.home = Home(Variables(os.environ, Path.cwd()).home)

    def call(
        self, method: str, path: str, body: Json | bytes | None = None, wait: float = 0
    ) -> Json:
        url, token = self._address()
        connection = HTTPConnection(urlsplit(url).netloc, timeout=wait + 30)
        if isinstance(body, dict):
            body = json.dumps({k: value for k, value in body.items() if value is not None}).encode()
        try:
            connection.connect()
            with suppress(ConnectionError):  # a body that is too large is refused before its end
                headers = {"Authorization": f"Bearer {token}", "Phasegate-Caller": self._name}
                connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer: Json = json.loads(response.read())
        except OSError, HTTPException, ValueError:
            raise BotAway("phasegate did not answer. See its log, and try again.") from None
        finally:
            connection.close()
        if response.status >= 400:
            raise (BotAway if response.status == 503 else UserError)(answer["error"])
        return answer

    def hand_in(self, file: Path) -> str:
        """The same content under the same name gets the same id."""
        if not may_be_attached(file, Path.cwd(), self.home.folder):
            raise UserError(
                f"{file}: hidden files and folders, keys, settings and the bot's home are never "
                "sent to a chat. If it is meant to be seen, attach a copy."
            )
        try:
            if not (file.is_file() and file.stat().st_size):  # as a pipe is, and all of /proc
                raise UserError(f"{file} is empty, or is no regular file.")
            with file.open("rb") as content:
                start = content.read(_MORE_THAN_IT_TAKES)
        except OSError as error:
            raise UserError(f"{file}: {error.strerror}") from None
        name = urlencode({"name": file.resolve().name}, errors="replace")
        return str(self.call("POST", f"/v1/files?{name}", start)["id"])

    def answer_to(self, ask_id: str, seconds: float) -> Json:
        return self._follow(f"/v1/asks/{quote(ask_id, safe='')}", {}, seconds)

    def gate(self, file: str, phase: str, seconds: float) -> Json:
        path = os.path.abspath(os.path.expanduser(file))
        query = {"file": path, "phase": phase}
        self._address()
        asked = f"/v1/gate?{urlencode(query, errors='replace')}"
        first = self.insist("GET", asked, None, time.monotonic() + _STARTING_SECONDS)
        if first["status"] != "pending" or not seconds:
            return first
        return self._follow("/v1/gate", query | {"version": first["version"]}, seconds)

    @contextmanager
    def key_for(self, *what: object) -> Iterator[str]:
        """The same for this call when it is made again, and another for a twin that runs beside it.

        So a caller that was killed finds its card, and one approval never serves two.
        """
        self._address()
        with open(self.home.folder / "callers.lock", "a") as locks:
            for twin in count():
                key = digest(os.getcwd(), *what, twin)
                with suppress(BlockingIOError, PermissionError):
                    fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(key[:15], 16))
                    break
            yield key

    def insist(
        self, method: str, path: str, body: Json | None, deadline: float, wait: float = 0
    ) -> Json:
        """Through restarts of the bot. For calls that do no harm when they are made twice."""
        for tries in count():
            try:
                return self.call(method, path, body, wait)
            except BotAway:
                if time.monotonic() >= deadline:
                    break
                if not tries:
                    print("phasegate is away. Waiting for `phasegate run`.", file=sys.stderr)
                time.sleep(_RETRY_SECONDS)
        raise BotAway("phasegate has stopped. Start it with `phasegate run`.")

    def _follow(self, path: str, query: Json, seconds: float) -> Json:
        """Pending if the time runs out."""
        deadline, answer = time.monotonic() + seconds, {"status": "pending"}
        with suppress(BotAway):
            while True:
                wait = max(0, min(_POLL_SECONDS, deadline - time.monotonic()))
                asked = f"{path}?{urlencode(query | {'wait': f'{wait:.3f}'}, errors='replace')}"
                answer = self.insist("GET", asked, None, deadline, wait)
                if answer["status"] != "pending" or time.monotonic() >= deadline:
                    break
                query |= {"version": answer["version"]} if "version" in answer else {}
        return answer

    def _address(self) -> tuple[str, str]:
        """Only from a bot that holds its lock: the port of one that crashed may be another's."""
        deadline = time.monotonic() + _STARTING_SECONDS
        while self.home.is_occupied() and time.monotonic() < deadline:
            with suppress(OSError):
                address = json.loads(self.home.address.read_text())
                return address["url"], address["token"]
            time.sleep(_RETRY_SECONDS / 4)
        raise BotAway(
            f"phasegate is not running on {self.home.folder}. Start it with `phasegate run`, "
            "or set PHASEGATE_HOME to the home that it uses."
        )


def digest(*what: object) -> str:
    return sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:32]
