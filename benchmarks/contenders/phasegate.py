"""`phasegate run`, with an agent for each group. The default agent has the crowd's chat."""

import json
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from benchmarks.contenders.contender import Contender, WrongResult
from benchmarks.platforms import AMY, PATIENCE, Platform
from bot.sandbox.chat import ChatMessage, Json

CRITICAL: Json = {"critical": True}
FREE: Json = {"requiresConfirmation": False}


def agent_of(chat: str) -> str:
    return f"agent{chat}"


def task(phases: Sequence[Json], **fields: object) -> Json:
    named = {f"phase{n}": {"name": f"Step {n}", **phase} for n, phase in enumerate(phases)}
    return {"phases": named, **fields}


class Phasegate(Contender):
    def __init__(self, name: str, platform: Platform) -> None:
        super().__init__(name, platform)
        self.settings: Json = {}  # in place of the usual ones, from the next start on
        self.phase_command = ["true"]  # the default agent's
        self.last_task = Path()  # the folder that was written last
        self._numbers = count()

    def prepare(self) -> Sequence[str]:
        platform = self.platform
        agents = [{"id": agent_of(chat), "run": [str(self.command)]} for chat in platform.groups]
        config = {
            "channels": {platform.name: platform.account(self.url) | {"chats": platform.crowd}},
            "agents": {"list": [{"id": "main", "run": self.phase_command}, *agents]},
            "bindings": [
                {
                    "agentId": agent_of(chat),
                    "match": {"channel": platform.name, "peer": {"kind": "group", "id": chat}},
                }
                for chat in platform.groups
            ],
            "approvers": {"amy": {"telegram": AMY.number, "feishu": AMY.union_id}},
            "tasks": "tasks",
            "language": "en",
        }
        (self.folder / "tasks").mkdir(exist_ok=True)
        (self.folder / "phasegate.json5").write_text(json.dumps(config | self.settings))
        return [sys.executable, "-m", "bot", "run"]

    def write(self, document: Json, folder: Path | None = None) -> Path:
        """Replace a folder's task file as an agent would, or put it in a new one."""
        folder = folder or self.folder / "tasks" / f"task{next(self._numbers)}"
        folder.mkdir(parents=True, exist_ok=True)
        (draft := folder / "draft").write_text(json.dumps({"taskId": folder.name, **document}))
        draft.replace(folder / "task-progress.json")
        self.last_task = folder
        return folder

    async def offer(self, chat: str, runs: bool = False) -> ChatMessage:
        card, agent = self.platform.next_post(chat, "Approve"), agent_of(chat)
        if runs:
            self.write(task([CRITICAL], agentId=agent, driver="phasegate"))
        else:
            self.write(task([CRITICAL] * 5, agentId=agent))
        return await card

    async def finish(self, cards: Sequence[ChatMessage]) -> None:
        await self.platform.until(lambda: not any(card.buttons for card in cards), PATIENCE)
        await super().finish(cards)

    def _check(self, toast: str | None) -> None:
        if "Approved" not in (toast or ""):
            raise WrongResult(f"{self.name} answered a tap with {toast!r}")
