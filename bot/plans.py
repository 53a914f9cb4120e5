"""The plans folder, and the copy of a plan that a run works on."""

import json
import os
import re
import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from bot.taskfiles.documents import Unreadable, read_json
from bot.taskfiles.folders import TASK_FILE, Folders
from bot.taskfiles.reader import NotATask, as_task
from cards.wording import Voice
from handlers.events import PlanRead, PlanTrouble
from handlers.model.plan import VALUE_NAME, Wish
from handlers.model.values import fold
from handlers.steps import Copy, WritePlan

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
        """`NAME.json`, or a folder `NAME` with a task file and whatever else its phases need."""
        if self._folder is None:
            return {}
        files = {path.stem: path for path in self._folder.glob("[!.]*.[jJ][sS][oO][nN]")}
        files.pop("task-preferences", None)
        folders = {path.parent.name: path for path in self._folder.glob(f"*/{TASK_FILE}")}
        return dict(sorted((files | folders).items()))

    def read(self, wish: Wish, now: datetime) -> PlanRead | PlanTrouble:
        plans = self.listed()
        spellings = {fold(name): name for name in plans} | {name: name for name in plans}
        wanted = wish.plan.removesuffix(".json")
        name = spellings.get(wanted) or spellings.get(fold(wanted))
        if name is None:
            return PlanTrouble(wish, "unknown" if plans else "none", ", ".join(plans))
        if not self._tasks.trees:
            return PlanTrouble(wish, "no_folder", "")
        task_id = f"{name}-{now:%Y%m%d-%H%M}-{uuid4().hex[:4]}"
        try:
            document = _fresh(read_json(str(plans[name])).document, name, task_id, wish.values)
            task = as_task(document)
        except KeyError as missing:
            return PlanTrouble(wish, "value", missing.args[0])
        except (Unreadable, NotATask, FileNotFoundError) as error:
            return PlanTrouble(wish, "broken", f"{plans[name]}: {error}")
        path = os.path.join(self._tasks.trees[0], task_id, TASK_FILE)
        text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
        readable = text.encode(errors="backslashreplace").decode()
        return PlanRead(wish, task, Copy(str(plans[name]), path, readable))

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


def in_words(trouble: PlanTrouble) -> str:
    """For the command line and the log, which are in English."""
    return Voice("en", UTC).say(f"plan.{trouble.kind}", about=trouble.about)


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
    if isinstance(phases, dict):
        phases = {key: _fresh_phase(phase, values) for key, phase in phases.items()}
    own = {"taskId": task_id, "driver": "phasegate", "plan": name, "values": values}
    rest = {
        key: value
        for key, value in _filled(plan, values).items()
        if fold(key) not in (*map(fold, own), "phases") and not _is_shared_folder(key, value)
    }
    title = {} if "taskname" in spelt else {"taskName": name}
    return own | title | rest | {"status": "in_progress", "phases": phases}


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
