"""Committing the listed paths and pushing them, with the user's own git and credentials."""

import asyncio
import os
import re
import signal
from asyncio.subprocess import PIPE
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path

from bot.logs import holds_a_secret, redact
from bot.private import SETTINGS

_PATIENCE_SECONDS = 120
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


class GitSaidNo(Exception):
    pass


class Repository:
    def __init__(
        self, folder: Path, paths: tuple[str, ...], environment: Mapping[str, str]
    ) -> None:
        self._folder = str(folder)
        self._paths = [os.path.expanduser(path) for path in paths]
        self._environment = {
            **environment,
            "GIT_TERMINAL_PROMPT": "0",
            # If the folder is no repository, the one that it lies in is not meant.
            "GIT_CEILING_DIRECTORIES": os.path.dirname(os.path.realpath(folder)),
        }

    async def sync(self, message: str) -> str | None:
        """Returns the reason if anything of the listed paths did not reach the remote."""
        try:
            await self._git("symbolic-ref", "HEAD")  # a commit on no branch would be lost
            left_out = await self._unseen_paths() + await self._commit(message)
            way = "simple" if await self._works("rev-parse", "@{upstream}") else "current"
            await self._git("-c", f"push.default={way}", "push")
        except TimeoutError:
            return f"no answer in {_PATIENCE_SECONDS} s"
        except (GitSaidNo, OSError) as error:
            lines = (line for line in str(error).splitlines() if not line.startswith("hint:"))
            return redact(_LOGIN.sub("", "\n".join(lines))) or "git failed"
        return "\n".join(left_out).encode(errors="replace").decode() or None

    async def _unseen_paths(self) -> list[str]:
        """One path may be for another plan's results. But something must be there to push."""
        listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--")
        unseen = [path for path in self._paths if not await self._git(*listing, path)]
        hidden = [path for path in unseen if glob("**", root_dir=os.path.join(self._folder, path))]
        if unseen == self._paths and not await self._changes():
            hidden = unseen
        why = "is it missing, ignored, behind a link, or in another repository?"
        return [f"{path}: git sees no file there; {why}" for path in hidden]

    async def _commit(self, message: str) -> list[str]:
        """Whatever else is staged stays staged, and out of this commit."""
        changes = await self._changes()
        refused = await asyncio.to_thread(self._refused, list(changes))
        if unstaged := [name for name, s in changes.items() if s[1] != " " and name not in refused]:
            await self._git_on(unstaged, "add", "--all")
        if staged := [
            n for n, s in (await self._changes()).items() if n not in refused and s != "??"
        ]:
            known = await self._works("var", "GIT_COMMITTER_IDENT")
            author = () if known else ("-c", "user.name=phasegate", "-c", "user.email=phasegate")
            await self._git_on(staged, *author, "commit", "--only", "-m", message)
        return [f"{name}: left out; {why}" for name, why in refused.items()]

    async def _changes(self) -> dict[str, str]:
        """Each changed file under the paths, with git's two letters for its state."""
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--")
        entries = (await self._git(*status, *self._paths)).split("\0")[:-1]
        return {entry[3:]: entry[:2] for entry in entries if not SETTINGS.search(entry[3:])}

    def _refused(self, names: list[str]) -> dict[str, str]:
        nested = {name: "it is another repository" for name in names if name.endswith("/")}
        leaky = (name for name in names if holds_a_secret(os.path.join(self._folder, name)))
        return nested | dict.fromkeys(leaky, "it holds a secret")

    async def _git_on(self, names: list[str], *arguments: str) -> None:
        listed = os.fsencode("\0".join(names))
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        await self._git("--literal-pathspecs", *arguments, *from_input, given=listed)

    async def _works(self, *arguments: str) -> bool:
        with suppress(GitSaidNo):
            await self._git(*arguments)
            return True
        return False

    async def _git(self, *arguments: str, given: bytes = b"") -> str:
        process = await asyncio.create_subprocess_exec(
            *("git", "-C", self._folder, *arguments),
            env=self._environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,  # no terminal, on which ssh would wait for a password
        )
        try:
            said, complaint = await asyncio.wait_for(process.communicate(given), _PATIENCE_SECONDS)
        except TimeoutError, asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)  # on which git takes away its locks
            await asyncio.wait([asyncio.create_task(process.wait())], timeout=1)
            raise
        if process.returncode:
            raise GitSaidNo((said + complaint).decode(errors="replace"))
        return os.fsdecode(said)
