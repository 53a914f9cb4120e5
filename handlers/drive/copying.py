"""What a run's task file takes from its plan."""

import json
import re
from typing import Any

from handlers.model.plan import VALUE_NAME
from handlers.model.untyped import texts_in
from handlers.model.values import fold

_PLACEHOLDER = re.compile(rf"\{{\{{\s*({VALUE_NAME})\s*\}}\}}")

# Never a path or an agent: a value must not choose what is touched, or by whom.
_TAKES_VALUES = frozenset({"taskname", "name", "task"})
_PROGRESS = (
    *("status", "startedat", "completedat", "retries"),
    *("currentphase", "completedphases", "lastupdated", "notification"),
)


def values_for(plan: dict[str, Any], given: dict[str, str]) -> dict[str, Any]:
    """By lower-case name: a phone turns the first letter of a word into a capital."""
    defaults = {fold(key): value for key, value in plan.items()}.get("values")
    pairs = (*(defaults if isinstance(defaults, dict) else {}).items(), *given.items())
    return {key.lower(): value for key, value in pairs if value is not None}


def fresh_copy(plan: dict[str, Any], name: str, task_id: str, values: dict[str, Any]) -> Any:
    """With no trace of progress, driven, and with its values put in. KeyError if one is missing."""
    spelt = {fold(key): key for key in plan}
    phases = plan[spelt["phases"]] if "phases" in spelt else None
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


def size_with(plan: dict[str, Any], values: dict[str, Any]) -> int:
    """In bytes, and without putting them in: a long value in many places could fill any memory."""
    texts = (text for key, text in texts_in(plan) if fold(key) in _TAKES_VALUES)
    sizes = {name: len(str(value).encode(errors="replace")) for name, value in values.items()}
    added = sum(sizes.get(name.lower(), 0) for text in texts for name in _PLACEHOLDER.findall(text))
    written = json.dumps(plan, ensure_ascii=False, indent=2).encode(errors="replace")
    return len(written) + added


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
