"""What the Telegram floor does, as a plain python-telegram-bot application."""

import asyncio
import subprocess
import sys

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, Update
from telegram.ext import Application, CallbackQueryHandler, MessageHandler, filters


def main(url: str, token: str, command: str) -> None:
    async def on_message(update: Update, _: object) -> None:
        assert update.message
        button = InlineKeyboardButton("Approve", callback_data=update.message.text)
        await update.message.chat.send_message(
            "?", reply_markup=InlineKeyboardMarkup.from_button(button)
        )

    async def on_tap(update: Update, _: object) -> None:
        assert update.callback_query
        await update.callback_query.answer()
        if update.callback_query.data == "run":
            await asyncio.to_thread(subprocess.run, command)

    app = Application.builder().token(token).base_url(f"{url}/bot").concurrent_updates(True).build()
    app.add_handler(MessageHandler(filters.TEXT, on_message))
    app.add_handler(CallbackQueryHandler(on_tap))
    app.run_polling()


if __name__ == "__main__":
    main(*sys.argv[1:])
