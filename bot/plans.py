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
from bot.settings.json5 import texts_in
from bot.taskfiles.documents import Unreadable, check_room, read_json
from bot.taskfiles.folders import TASK_FILE, Folders
from bot.taskfiles.reader import NotATask, as_task
from bot.textfile import MAX_BYTES, TOO_LARGE, read_text_file
from cards.wording import Voice
from handlers.events import PlanRead, PlanTrouble
from handlers.lobster import lobster_arguments
from handlers.model.plan import VALUE_NAME, Wish
from handlers.model.values import fold
from handlers.steps import Copy, Launch, WritePlan

_PLACEHOLDER = re.compile(rf"\{{\{{\s*({VALUE_NAME})\s*\}}\}}")
# Never a path or an agent: a value must not choose what is touched, or by whom.
_TAKES_VALUES = frozenset({"taskname", "name", "task"})
_PROGRESS = (
    *("status", "startedat", "completedat", "retries"),
    *("currentphase", "completedphases", "lastupdated", "notification"),
)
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
            document = _fresh(_as_plan(plans[name], wish.values), name, task_id, wish.values)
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
        trouble = self.write(WritePlan(wish, read.copy)) if isinstance(read, PlanRead) else read
        if trouble:
            raise UserError(f"{wish.plan} was not started. {in_words(trouble)}")
        assert isinstance(read, PlanRead)
        return read

    def workflow_command(self, launch: Launch) -> tuple[str, ...]:
        """A task file only names a workflow. What can be named is what the plans folder holds."""
        path = self._workflows().get(launch.workflow.removesuffix(".lobster"))
        if path is None:
            raise ValueError(f"the plans folder has no {launch.workflow}.lobster")
        given = json.dumps(lobster_arguments(read_text_file(path).text, launch.values))
        # -P: nothing in the task's folder can pass for one of our modules.
        program = (sys.executable, "-P", "-m", "bot", "lobster", str(path.absolute()))
        return (
            *program,
            "--args-json",
            given,
            "--agent",
            launch.agent,
            "--checkpoint",
            launch.checkpoint_path,
        )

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
        return (
            {path.stem: path for path in self._folder.glob("[!.]*.lobster")} if self._folder else {}
        )


def in_words(trouble: PlanTrouble) -> str:
    """For the command line and the log, which are in English."""
    return Voice("en", UTC).say(f"plan.{trouble.kind}", about=trouble.about)


def _as_plan(path: Path, values: dict[str, str]) -> Any:
    """A workflow is a task of one phase, which asks for itself and may wait long."""
    if path.suffix != ".lobster":
        check_room(file := read_json(str(path)))
        return file.document
    lobster_arguments(read_text_file(path).text, values)
    phase = {"name": path.stem, "lobster": path.stem, "requiresConfirmation": False, "timeout": 0}
    return {"phases": {"workflow": phase}}


def _left_out(top: str, folder: str, names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if name == TASK_FILE
        or (folder == top and _LEFT_BY_A_RUN.fullmatch(name))
        or not os.path.exists(os.path.join(folder, name))  # a link to nothing, as editors leave
    ]


def _fresh(plan: Any, name: str, task_id: str, given: dict[str, str]) -> Any:
    """The plan with no trace of progress, driven, and with its values put in."""
    if not isinstance(plan, dict):
        return plan
    spelt = {fold(key): key for key in plan}
    defaults, phases = (plan.get(spelt.get(key)) for key in ("values", "phases"))
    # A phone turns the first letter of a word into a capital.
    pairs = (*(defaults if isinstance(defaults, dict) else {}).items(), *given.items())
    values = {key.lower(): value for key, value in pairs if value is not None}
    _check_growth(plan, values)
    if isinstance(phases, dict):
        phases = {key: _fresh_phase(phase, values) for key, phase in phases.items()}
    own = {"taskId": task_id, "driver": "phasegate", "plan": name, "values": values}
    replaced = set(map(fold, own))
    rest = {
        key: value
        for key, value in _filled(plan, values).items()
        if fold(key) not in replaced
        and key != spelt.get("phases")
        and not _is_shared_folder(key, value)
    }
    if "phases" in map(fold, rest):
        raise ValueError('"phases" is given twice, under two names; keep only "phases"')
    title = {} if "taskname" in spelt else {"taskName": name}
    return own | title | rest | {"status": "in_progress", "phases": phases}


def _check_growth(plan: dict[str, Any], values: dict[str, Any]) -> None:
    """Before they are put in: a long value in many places could fill any memory."""
    texts = (text for key, text in texts_in(plan) if fold(key) in _TAKES_VALUES)
    sizes = {name: len(str(value).encode(errors="replace")) for name, value in values.items()}
    added = sum(sizes.get(name.lower(), 0) for text in texts for name in _PLACEHOLDER.findall(text))
    written = json.dumps(plan, ensure_ascii=False, indent=2).encode(errors="replace")
    if len(written) + added > MAX_BYTES:
        raise ValueError(f"with its values put in, it is {TOO_LARGE}")


def _fresh_phase(phase: Any, values: dict[str, Any]) -> Any:
    if not isinstance(phase, dict):
        return phase
    entry = phase.get("confirmation")
    ours = isinstance(entry, dict) and "requestedAt" in entry
    kept = {key: value for key, value in phase.items() if not (ours and key == "confirmation")}
    return _filled(kept, values) | {"status": "pending"}


def _filled(members: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _PLACEHOLDER.sub(lambda name: str(values[name[1].lower()]), value)
        if fold(key) in _TAKES_VALUES and isinstance(value, str)
        else value
        for key, value in members.items()
        if fold(key) not in _PROGRESS
    }


def _is_shared_folder(key: str, value: Any) -> bool:
    """Each run has its own checkpoints and cache."""
    return fold(key) in ("checkpointsdir", "cachedir") and str(value).startswith(("/", "~", ".."))
