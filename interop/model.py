"""A stand-in for a model's API. It does what a prompt's words ask, with OpenClaw's real tools."""

import asyncio
import json
import re
from uuid import uuid4

from aiohttp import web


class Model:
    def __init__(self):
        self.prompts = []  # all the text of each call
        self.heard = asyncio.Condition()
        self.may_go_on = asyncio.Event()

    async def start(self, port):
        app = web.Application(client_max_size=2**25)
        app.router.add_post("/v1/chat/completions", self._complete)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", port).start()

    def calls_with(self, words):
        return [prompt for prompt in self.prompts if words in prompt]

    async def hears(self, words, times=1):
        async with self.heard:
            enough = self.heard.wait_for(lambda: len(self.calls_with(words)) >= times)
            await asyncio.wait_for(enough, 120)

    async def _complete(self, request):
        messages = (await request.json())["messages"]
        async with self.heard:
            self.prompts.append("\n".join(map(_text, messages)))
            self.heard.notify_all()
        answers = [
            n
            for n, m in enumerate(messages)
            if m["role"] == "assistant" and not m.get("tool_calls")
        ]
        turn = messages[answers[-1] + 1 if answers else 1 :]
        asked = "\n".join(_text(message) for message in turn if message["role"] == "user")
        if "HOLD ON" in asked:
            await self.may_go_on.wait()
        results = [_text(message) for message in turn if message["role"] == "tool"]
        delta = {"content": f"Tool said: {results[-1][:300]}"} if results else _first_move(asked)
        finish = "tool_calls" if "tool_calls" in delta else "stop"
        choices = (
            {"delta": {"role": "assistant", **delta}},
            {"delta": {}, "finish_reason": finish},
        )
        chunks = [json.dumps({"id": "c", "choices": [{"index": 0, **each}]}) for each in choices]
        body = "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))
        return web.Response(text=body, content_type="text/event-stream")


def _first_move(asked):
    if command := re.search(r"EXECUTE `(.+?)`", asked):
        return _tool("exec", command=command[1])
    if (path := re.search(r"checkpoint to (\S+\.json)", asked)) and "FORGET" not in asked:
        checkpoint = {"status": "completed", "result": {"message": "written by the agent"}}
        return _tool("write", path=path[1], content=json.dumps(checkpoint))
    if "AT LENGTH" in asked:
        return {"content": " ".join(f"word{n}" for n in range(1200)) + " The end"}
    return {"content": "**pong** 确认"}


def _tool(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "tool_calls": [
            {"index": 0, "id": f"call{uuid4().hex[:8]}", "type": "function", "function": function}
        ]
    }


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
