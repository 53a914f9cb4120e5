"""Committing the listed paths and pushing them, with the user's own git and credentials."""

import asyncio
import os
import re
import signal
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.logs import redact

_PATIENCE_SECONDS = 120
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
# These hold secrets, and lie just where users keep their agents' work.
_NEVER = tuple(
    f":(exclude,glob)**/{name}"
    for name in (".env", "phasegate.json5", "openclaw.json*", "auth-profiles.json", ".phasegate*")
)


class GitSaidNo(Exception):
    pass


class Repository:
    def __init__(
        self, folder: Path, paths: tuple[str, ...], environment: Mapping[str, str]
    ) -> None:
        self._folder = str(folder)
        self._paths = paths
        self._environment = {
            **environment,
            "GIT_TERMINAL_PROMPT": "0",
            # If the folder is no repository, the one that it lies in is not meant.
            "GIT_CEILING_DIRECTORIES": os.path.dirname(os.path.realpath(folder)),
        }

    async def sync(self, message: str) -> str | None:
        """Returns git's reason if that fails."""
        try:
            await self._commit(message)
            way = "upstream" if await self._works("rev-parse", "@{upstream}") else "current"
            await self._git("-c", f"push.default={way}", "push")
        except TimeoutError:
            return f"no answer in {_PATIENCE_SECONDS} s"
        except (GitSaidNo, OSError) as error:
            lines = (line for line in str(error).splitlines() if not line.startswith("hint:"))
            return redact(_LOGIN.sub("", "\n".join(lines))) or "git failed"
        return None

    async def _commit(self, message: str) -> None:
        """Whatever else is staged stays staged, and out of this commit."""
        status = ("status", "--porcelain", "--untracked-files=all", "--")
        changed = [path for path in self._paths if await self._git(*status, path, *_NEVER)]
        if changed:
            known = await self._works("var", "GIT_COMMITTER_IDENT")
            author = () if known else ("-c", "user.name=phasegate", "-c", "user.email=phasegate")
            await self._git("add", "--all", "--", *changed, *_NEVER)
            await self._git(*author, "commit", "--only", "-m", message, "--", *changed, *_NEVER)

    async def _works(self, *arguments: str) -> bool:
        with suppress(GitSaidNo):
            await self._git(*arguments)
            return True
        return False

    async def _git(self, *arguments: str) -> str:
        process = await asyncio.create_subprocess_exec(
            *("git", "-C", self._folder, *arguments),
            env=self._environment,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,  # no terminal, on which ssh would wait for a password
        )
        try:
            said, _ = await asyncio.wait_for(process.communicate(), _PATIENCE_SECONDS)
        except (TimeoutError, asyncio.CancelledError):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)  # on which git takes away its locks
            await asyncio.wait([asyncio.create_task(process.wait())], timeout=1)
            raise
        if process.returncode:
            raise GitSaidNo(said.decode(errors="replace"))
        return said.decode(errors="replace")
