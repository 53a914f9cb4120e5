"""A team's agents and plans on the sandbox: what the terminal and the browser demo share."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.demo.stage import Stage
from bot.errors import UserError
from bot.plans import Plans
from bot.sandbox.chat import Person
from bot.sandbox.simulator import Simulator
from bot.settings.load import CONFIG_FILE, Settings
from bot.taskfiles.folders import TASK_FILE
from cards.wording import Language, Voice
from handlers.model.team import Approver
from handlers.routing import Router

CHATS = {"feishu": "oc_shop", "telegram": "-1001"}
_CAFE = Path(__file__).parent / "cafe"


class Rehearsal:
    def __init__(self, stage: Stage, language: Language, team: Path) -> None:
        self.stage = stage
        self.platforms: dict[str, Simulator] = {"feishu": stage.feishu, "telegram": stage.telegram}
        self.approver = Person(Voice(language, UTC).say("demo.you"), 7001)
        self.settings = _on_the_sandbox(stage, team, self.approver, language)
        self.voice = self.settings.team.voice
        [self.runs] = self.settings.tasks
        plans = Plans(self.settings.plans, self.settings.folders()).listed()
        if not plans:
            raise UserError(f"{team} has no plans. Try the demo on one of the examples.")
        self.opening_line = f"/run {next(iter(plans))}"

    def task_file(self) -> Path | None:
        """Of the run that changed last."""
        files = self.runs.glob(f"*/{TASK_FILE}")
        return max(files, key=lambda file: file.stat().st_mtime, default=None)


@asynccontextmanager
async def rehearsing(language: Language, team: Path | None) -> AsyncIterator[Rehearsal]:
    """The bot, listening in both groups. Its folder is gone afterwards."""
    with TemporaryDirectory(prefix="phasegate-demo-") as folder:
        async with Stage(Path(folder)) as stage:
            rehearsal = Rehearsal(stage, language, team or _CAFE)
            await stage.start_bot(rehearsal.settings)
            await stage.listening()
            yield rehearsal


def _on_the_sandbox(stage: Stage, team: Path, you: Person, language: Language) -> Settings:
    """The team's own bots, chats, task folders, schedules and repository stay out of it."""
    app = stage.feishu.add_app("phasegate")
    bot = stage.telegram.add_bot("phasegate_bot", privacy=False)
    stage.feishu.add_group(CHATS["feishu"], app)
    stage.telegram.add_group(CHATS["telegram"], bot)
    sandbox = stage.settings(
        {
            "FEISHU_APP_ID": app.app_id,
            "FEISHU_APP_SECRET": app.secret,
            "FEISHU_DOMAIN": stage.feishu.url,
            "FEISHU_CHATS": CHATS["feishu"],
            "TELEGRAM_BOT_TOKEN": bot.token,
            "TELEGRAM_API_ROOT": stage.telegram.url,
            "TELEGRAM_CHATS": CHATS["telegram"],
            "PHASEGATE_TASKS": "runs",
            "PHASEGATE_LANGUAGE": language,
            # So that `python3` is found wherever phasegate is.
            "PATH": os.pathsep.join((os.path.dirname(sys.executable), *os.get_exec_path())),
        }
    )
    theirs = stage.settings({"PHASEGATE_CONFIG": str(team.absolute() / CONFIG_FILE)})
    ids = (("feishu", you.union_id), ("telegram", str(you.number)))
    cast = replace(
        sandbox.team,
        router=Router(theirs.team.roster, (), sandbox.team.router.session),
        approvers=(Approver(you.name, ids, you.name),),
        always_ask=theirs.team.always_ask,
        agent_to_agent=theirs.team.agent_to_agent,
        max_parallel=theirs.team.max_parallel,
    )
    return replace(sandbox, team=cast, plans=theirs.plans, commands=theirs.commands)
