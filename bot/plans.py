"""The plans folder, and the copy of a plan that a run works on."""

import json
import os
import re
import shutil
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from bot.errors import UserError
from bot.taskfiles.documents import Unreadable, check_room, read_json
from bot.taskfiles.folders import TASK_FILE, Folders
from bot.taskfiles.reader import NotATask, as_task
from bot.textfile import MAX_BYTES, TOO_LARGE, read_text_file
from cards.wording import Voice
from handlers.drive.copying import fresh_copy, size_with, values_for
from handlers.events import PlanRead, PlanTrouble
from handlers.lobster import lobster_arguments
from handlers.model.plan import Wish
from handlers.model.values import fold
from handlers.steps import Copy, Launch, WritePlan

_LEFT_BY_A_RUN = re.compile(r"checkpoints|cache|logs|task-\w+\.log")


class Plans:
    def __init__(self, folder: Path | None, tasks: Folders) -> None:
        self._folder = folder
        self._tasks = tasks

    def listed(self) -> dict[str, Path]:
        """`NAME.json`, `NAME.lobster`, or a folder `NAME` with a task file and more."""
        if self._folder is None:
            return {}
        files = {path.stem: path for path in self._folder.glob("[!.]*.[jJ][sS][oO][nN]")}
        files.pop("task-preferences", None)
        folders = {path.parent.name: path for path in self._folder.glob(f"*/{TASK_FILE}")}
        return dict(sorted((self._workflows() | files | folders).items()))

    def read(self, wish: Wish, now: datetime) -> PlanRead | PlanTrouble:
        plans = self.listed()
        spellings = {fold(name): name for name in plans} | {name: name for name in plans}
        wanted = wish.plan.removesuffix(".json").removesuffix(".lobster")
        name = spellings.get(wanted) or spellings.get(fold(wanted))
        if name is None:
            return PlanTrouble(wish, "unknown" if plans else "none", ", ".join(plans))
        if not self._tasks.trees:
            return PlanTrouble(wish, "no_folder", "")
        task_id = f"{name}-{now:%Y%m%d-%H%M}-{uuid4().hex[:4]}"
        try:
            document = _copied(_as_plan(plans[name], wish.values), name, task_id, wish.values)
            task = as_task(document)
        except KeyError as missing:
            return PlanTrouble(wish, "value", missing.args[0])
        except (Unreadable, NotATask, OSError, ValueError) as error:
            return PlanTrouble(wish, "broken", f"{plans[name]}: {error}")
        path = os.path.join(self._tasks.trees[0], task_id, TASK_FILE)
        text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
        readable = text.encode(errors="backslashreplace").decode()
        return PlanRead(wish, task, Copy(str(plans[name]), path, readable))

    def start(self, wish: Wish, now: datetime) -> PlanRead:
        """For a program, which means it: an earlier run of the same plan is not in its way."""
        read = self.read(wish, now)
        if isinstance(read, PlanTrouble):
            raise _not_started(read)
        if trouble := self.write(WritePlan(wish, read.copy)):
            raise _not_started(trouble)
        return read

    def workflow_command(self, launch: Launch) -> tuple[str, ...]:
        """A task file only names a workflow. What can be named is what the plans folder holds."""
        path = self._workflows().get(launch.workflow.removesuffix(".lobster"))
        if path is None:
            raise ValueError(f"the plans folder has no {launch.workflow}.lobster")
        given = json.dumps(lobster_arguments(read_text_file(path).text, launch.values))
        # -P: nothing in the task's folder can pass for one of our modules.
        program = (sys.executable, "-P", "-m", "bot", "lobster", str(path.absolute()))
        options = ("--args-json", given, "--agent", launch.agent)
        return (*program, *options, "--checkpoint", launch.checkpoint_path)

    def write(self, order: WritePlan) -> PlanTrouble | None:
        """The task file comes last and whole, and never over one that is already running."""
        source, path = Path(order.copy.source), Path(order.copy.path)
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                if source.name == TASK_FILE:
                    left_out = partial(_left_out, str(source.parent))
                    shutil.copytree(source.parent, path.parent, ignore=left_out, dirs_exist_ok=True)
                draft = path.with_name(".phasegate-plan")
                draft.write_text(order.copy.text, "utf-8")
                draft.replace(path)
        except OSError as error:
            shutil.rmtree(path.parent, ignore_errors=True)
            first = error.args[0][0][-1] if isinstance(error, shutil.Error) else error
            return PlanTrouble(order.wish, "broken", str(first))
        return None

    def _workflows(self) -> dict[str, Path]:
        files = self._folder.glob("[!.]*.lobster") if self._folder else ()
        return {path.stem: path for path in files}


def _not_started(trouble: PlanTrouble) -> UserError:
    why = Voice("en", UTC).say(f"plan.{trouble.kind}", about=trouble.about)
    return UserError(f"{trouble.wish.plan} was not started. {why}")


def _as_plan(path: Path, values: dict[str, str]) -> Any:
    """A workflow is a task of one phase, which asks for itself and may wait long."""
    if path.suffix != ".lobster":
        check_room(file := read_json(str(path)))
        return file.document
    lobster_arguments(read_text_file(path).text, values)
    phase = {"name": path.stem, "lobster": path.stem, "requiresConfirmation": False, "timeout": 0}
    return {"phases": {"workflow": phase}}


def _copied(plan: Any, name: str, task_id: str, given: dict[str, str]) -> Any:
    if not isinstance(plan, dict):
        return plan  # to be refused as any other file that is no task
    values = values_for(plan, given)
    if size_with(plan, values) > MAX_BYTES:
        raise ValueError(f"with its values put in, it is {TOO_LARGE}")
    return fresh_copy(plan, name, task_id, values)


def _left_out(top: str, folder: str, names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if name == TASK_FILE
        or (folder == top and _LEFT_BY_A_RUN.fullmatch(name))
        or not os.path.exists(os.path.join(folder, name))  # a link to nothing, as editors leave
    ]
