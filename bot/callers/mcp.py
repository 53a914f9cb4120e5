"""The API as MCP tools. None of them can approve."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Annotated
from urllib.parse import quote

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from bot.callers.client import Client, Json, digest
from bot.errors import UserError

_INSTRUCTIONS = (
    "Asks people in Feishu or Telegram. Go ahead only on the status `approved`. `pending` means "
    "that nobody has answered yet: call `wait`. Any other status means no."
)


def server(longest_wait: float) -> MCPServer:
    mcp = MCPServer("phasegate", instructions=_INSTRUCTIONS, log_level="WARNING")
    reads_only = ToolAnnotations(read_only_hint=True)

    @mcp.tool()
    @_explained
    def ask(
        title: Annotated[str, Field(description="The question, in the user's language.")],
        detail: Annotated[str, Field(description="What they need to know to decide.")] = "",
        options: Annotated[list[str] | None, Field(description="Answers to choose from.")] = None,
        agentId: Annotated[str | None, Field(description="Whose chat is asked.")] = None,  # noqa: N803
        timeout: Annotated[str | float, Field(description="Such as 30m.")] = "1d",
    ) -> Json:
        """Ask a person to approve something, or to choose. If pending, call wait with its id."""
        body = {
            "title": title,
            "detail": detail,
            "options": options,
            "agentId": agentId,
            "timeout": timeout,
        }
        client = Client()
        # A model that asks again, and does not wait, gets the same card.
        asked = client.call("POST", "/v1/asks", body | {"key": digest(os.getcwd(), body)})
        return asked | client.answer_to(asked["id"], longest_wait)

    @mcp.tool()
    @_explained
    def wait(
        id: Annotated[str | None, Field(description="Of an ask.")] = None,
        file: Annotated[
            str | None, Field(description="The whole path of a task-progress.json.")
        ] = None,
        phase: Annotated[str | None, Field(description="The key of a phase in that file.")] = None,
    ) -> Json:
        """Wait for the answer to an ask, or until a phase may start. If pending, call again."""
        if id:
            client = Client()
            asked = client.call("GET", f"/v1/asks/{quote(id, safe='')}")
            return asked | client.answer_to(id, longest_wait)
        if file and phase:
            return Client().gate(file, phase, longest_wait)
        raise UserError("Give the id of an ask, or a file and a phase.")

    @mcp.tool(annotations=reads_only)
    @_explained
    def status() -> Json:
        """The tasks, their phases, and what waits for a person."""
        return Client().call("GET", "/v1/tasks")

    @mcp.tool()
    @_explained
    def notify(text: str, agentId: str | None = None) -> Json:  # noqa: N803
        """Send a note that needs no answer."""
        return Client().call("POST", "/v1/notes", {"text": text, "agentId": agentId})

    @mcp.tool()
    @_explained
    def start(plan: str, values: dict[str, str | int | float] | None = None) -> Json:
        """Start a plan or Lobster workflow from the plans folder. Its gates will ask people."""
        return Client().call("POST", "/v1/tasks", {"plan": plan, "values": values})

    return mcp


def _explained[**P](tool: Callable[P, Json]) -> Callable[P, Json]:
    @wraps(tool)
    def call(*arguments: P.args, **named: P.kwargs) -> Json:
        try:
            return tool(*arguments, **named)
        except UserError as error:
            raise ToolError(str(error)) from None

    return call
