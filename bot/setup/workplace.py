"""The first step of `init`: where the agents and their task files are."""

from pathlib import Path
from typing import Any

from bot.errors import UserError
from bot.settings.config import Config
from bot.settings.openclaw import Install, OpenClawSettings, find_install, usual_config
from bot.setup.answers import Answers
from bot.setup.editor import Editor


def find_openclaw(editor: Editor, answers: Answers) -> Install | None:
    named, variables = answers.openclaw_config, editor.files.variables().values
    if editor.settings.install and not named:
        return editor.settings.install
    path = (named or Path(usual_config(variables))).expanduser().absolute()
    if not (named or answers.openclaw or path.is_file()):
        return None
    try:
        return find_install(OpenClawSettings(config=str(path)), editor.files.folder, variables)
    except UserError:
        if answers.openclaw is False:  # it was read only to see which bots are taken
            return None
        raise


def choose_workplace(
    editor: Editor, answers: Answers, config: Config, found: Install | None
) -> dict[str, Any]:
    """What to add to the `openclaw` and `tasks` settings."""
    addition: dict[str, Any] = {}
    if found and not config.openclaw:
        wanted = True if answers.openclaw_config else answers.openclaw
        if editor.console.confirm("init.openclaw", wanted, True, file=found.path):
            addition["openclaw"] = {"config": str(found.path)}
    folders = list(answers.tasks)
    if not (folders or editor.settings.tasks):
        folders = _ask_for_folders(editor, found if addition or config.openclaw else None)
    folders = [each.expanduser().absolute() for each in folders]
    if new := [str(each) for each in folders if each not in editor.settings.tasks]:
        addition["tasks"] = new
    return addition


def _ask_for_folders(editor: Editor, linked: Install | None) -> list[Path]:
    usual = [each for each in linked.workspaces if each.is_dir()] if linked else []
    default = ", ".join(map(str, usual or [editor.files.folder / "tasks"]))
    typed = editor.console.ask("init.tasks", default).replace("，", ",").split(",")
    return [Path(each.strip()) for each in typed if each.strip()]
