"""A stand-in for the agent that drives a task. Like a real one, it knows only the files."""

import json
from pathlib import Path
from typing import Any

_RESULTS = {
    "phase1": "42 份反馈，31 份提到柑橘风味",
    "phase2": "文案 196 字，已存为草稿",
    "phase3": "价格已写入草稿，尚未生效",
    "phase4": "商品已上架，通知已发出",
    "phase5": "已归档",
}


def start_next_phase(file: Path) -> str | None:
    """Mark the next phase as running and return its key, unless it waits at a gate."""
    task: dict[str, Any] = json.loads(file.read_bytes())
    for key, phase in task["phases"].items():
        if phase["status"] in ("completed", "skipped"):
            continue
        if phase["status"] != "pending" or phase.get("confirmation", {}).get("status") == "pending":
            return None
        phase["status"] = "running"
        _write(file, task)
        return str(key)
    return None


def finish_phase(file: Path, key: str) -> None:
    result = {"success": True, "message": _RESULTS[key]}
    checkpoint = {"phase": key, "status": "completed", "result": result}
    (file.parent / "checkpoints").mkdir(exist_ok=True)
    _write(file.parent / "checkpoints" / f"{key}.json", checkpoint)


def _write(file: Path, document: object) -> None:
    draft = file.with_name(f"{file.name}.tmp")
    draft.write_text(json.dumps(document, ensure_ascii=False, indent=2), encoding="utf-8")
    draft.replace(file)
