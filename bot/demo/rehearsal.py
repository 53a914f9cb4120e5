"""Settings that put a team's agents and plans on the sandbox."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from bot.demo.stage import Stage
from bot.sandbox.chat import Person
from bot.settings.load import CONFIG_FILE, Settings
from cards.wording import Language
from handlers.model.team import Approver
from handlers.routing import Router

CHATS = {"feishu": "oc_shop", "telegram": "-1001"}


def rehearsal(stage: Stage, team: Path, you: Person, language: Language) -> Settings:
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
