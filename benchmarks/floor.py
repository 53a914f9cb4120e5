"""The least that a Telegram bot can do: poll with aiohttp, answer each tap, and store nothing."""

import asyncio
import json
import sys

import aiohttp

KEYBOARD = json.dumps({"inline_keyboard": [[{"text": "Approve", "callback_data": "x"}]]})


async def main(api: str, chat: str) -> None:
    async with aiohttp.ClientSession() as session:

        async def call(method: str, **form: object) -> list[dict]:
            async with session.post(f"{api}/{method}", data=form) as response:
                return (await response.json())["result"]

        await call("sendMessage", chat_id=chat, text="card", reply_markup=KEYBOARD)
        offset = 0
        while True:
            for update in await call("getUpdates", offset=offset, timeout=25):
                offset = update["update_id"] + 1
                await call("answerCallbackQuery", callback_query_id=update["callback_query"]["id"])


asyncio.run(main(*sys.argv[1:]))
