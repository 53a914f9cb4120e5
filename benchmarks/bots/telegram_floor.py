"""The least that a Telegram bot can do: poll with aiohttp, and answer.

A message gets a card whose button holds that message. A tap on `run` also starts the command.
"""

import asyncio
import subprocess
import sys
from typing import Any

import aiohttp


async def main(url: str, token: str, command: str) -> None:
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as answers:

        async def call(method: str, **body: object) -> Any:
            async with session.post(f"{url}/bot{token}/{method}", json=body) as response:
                return (await response.json())["result"]

        async def answer(update: dict[str, Any]) -> None:
            if tap := update.get("callback_query"):
                await call("answerCallbackQuery", callback_query_id=tap["id"])
                if tap["data"] == "run":
                    await asyncio.to_thread(subprocess.run, command)
            elif message := update.get("message"):
                keys = {
                    "inline_keyboard": [[{"text": "Approve", "callback_data": message["text"]}]]
                }
                await call(
                    "sendMessage", chat_id=message["chat"]["id"], text="?", reply_markup=keys
                )

        offset = 0
        while True:
            for update in await call("getUpdates", offset=offset, timeout=25):
                offset = update["update_id"] + 1
                answers.create_task(answer(update))
            await asyncio.sleep(0)  # the answers leave ahead of the next poll


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
