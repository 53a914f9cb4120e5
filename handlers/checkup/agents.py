"""Agents as they are written, with the spellings and the keys that our own model drops."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import Any

from handlers.checkup.finding import Finding, failure, warning
from handlers.model.untyped import at


def check_agents(file: str, agents: Mapping[str, Any], shared_tools: Any) -> Iterator[Finding]:
    """`agents` holds each under the key that leads to it, such as `agents.entries.writer`."""
    if both := _allowed_and_denied(shared_tools, shared_tools):
        yield warning("agent.tool_denied", file, key="tools", tools=both)
    folders: dict[str, str] = {}
    for key, agent in agents.items():
        if not isinstance(agent, dict):
            continue
        name = str(agent.get("id") or key.rpartition(".")[2])
        if name != name.lower():
            yield warning("agent.upper_case", file, agent=name, lower=name.lower())
        if folder := agent.get("agentDir"):
            first = folders.setdefault(normpath(str(folder)), name)
            if first != name:
                yield failure("agent.shared_dir", file, first=first, agent=name, folder=folder)
        if both := _allowed_and_denied(agent.get("tools"), agent.get("tools"), shared_tools):
            yield warning("agent.tool_denied", file, key=f"{key}.tools", tools=both)


def _allowed_and_denied(allowing: Any, *denying: Any) -> str:
    denied = [*_listed(tools, "deny") for tools in denying]
    allowed = (*_listed(allowing, "allow"), *_listed(allowing, "alsoAllow"))
    return ", ".join(t for t in allowed if any(fnmatchcase(t, pattern) for pattern in denied))


def _listed(tools: Any, key: str) -> list[str]:
    names = at(tools, key)
    return [str(name).lower() for name in names] if isinstance(names, list) else []
