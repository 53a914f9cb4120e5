"""What OpenClaw's agents are taught, and the places in an install that would keep it from them."""

from pathlib import Path

from bot.settings.openclaw import Install
from handlers.model.untyped import at

NAME = "phasegate"
SKILL, HEARTBEAT = (Path(__file__).with_name(name) for name in ("SKILL.md", "HEARTBEAT.md"))


def skill_path(state: Path) -> Path:
    return state / "skills" / NAME / SKILL.name


def lists_without_it(install: Install) -> dict[str, list[str]]:
    """An agent with a `skills` list sees no other skill."""
    sections = {"agents.defaults": at(install.document, "agents", "defaults")} | install.agents
    lists = {f"{key}.skills": at(section, "skills") for key, section in sections.items()}
    return {
        key: names for key, names in lists.items() if isinstance(names, list) and NAME not in names
    }


def heedless_heartbeats(install: Install) -> list[Path]:
    return _heedless(install.workspaces, "HEARTBEAT*.md")


def heedless_skills(homes: list[Path]) -> list[Path]:
    return _heedless(homes, f"skills/*/{SKILL.name}")


def _heedless(folders: list[Path], pattern: str) -> list[Path]:
    """The instructions that advance tasks, and know nothing of the gate."""
    files = (*sorted(folder.glob(pattern)) for folder in folders)
    return [
        file
        for file in files
        if b"task-progress" in (text := file.read_bytes()) and b"phasegate wait" not in text
    ]
