"""The group chat and the task file, as lines in a terminal."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched
from typing import Any

import click

from bot.sandbox.chat import ChatMessage, ShownButton
from cards.render.terminal import frame
from cards.text import excerpt, one_line, size_in_words
from cards.wording import Voice

_NOISE = ("At", "lastUpdated", "lastReminder", "remindersSent", "retries")
_KEYS_IN_A_ROW = 4


class Screen:
    """Draws what the simulator received, so what is on show is what the bot really sent."""

    def __init__(self, voice: Voice) -> None:
        self.buttons: dict[str, tuple[ChatMessage, ShownButton]] = {}
        self._voice = voice
        self._drawn: dict[str, str] = {}
        self._fields: dict[str, Any] | None = None

    def show_chat(self, messages: list[ChatMessage]) -> None:
        news = [m for m in messages if m.from_bot and self._drawn.get(m.id) != m.text]
        if any(message.buttons for message in news):
            self.buttons = {}  # the newest buttons count from 1; older numbers would mislead
        for message in news:
            edited = message.id in self._drawn
            lines = message.text.splitlines()
            if edited:
                before = self._drawn[message.id].split("\n")
                lines = [line for line in lines if line and line not in before]
            else:
                lines += _files(message)
            keys = [self._number(message, button) for button in message.buttons]
            lines += [""] * bool(keys)
            lines += map("   ".join, batched(keys, _KEYS_IN_A_ROW, strict=False))
            self._drawn[message.id] = message.text
            click.secho(self._voice.say("demo.edited" if edited else "demo.sent"), fg="cyan")
            click.echo(frame(lines))

    def show_file(self, document: dict[str, Any]) -> None:
        fields = dict(_flatten(document))
        before, self._fields = self._fields or fields, fields
        for key, value in fields.items():
            if value != before.get(key) and not key.endswith(_NOISE):
                change = f"{key} = {json.dumps(value, ensure_ascii=False)}"
                click.secho(f"  📄 {one_line(change, 2000)}", dim=True)

    def _number(self, message: ChatMessage, button: ShownButton) -> str:
        number = str(len(self.buttons) + 1)
        self.buttons[number] = message, button
        return f"[{number} {button.label}]"


def _files(message: ChatMessage) -> Iterator[str]:
    """A terminal has no pictures and no downloads, so it gets a name and any text."""
    for file in message.files:
        yield f"{'🖼' if file.is_picture else '📄'} {file.name} · {size_in_words(len(file.content))}"
        with suppress(UnicodeDecodeError):
            yield from () if file.is_picture else excerpt(file.content.decode(), 2000)[0]


def _flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, each in value.items():
        if isinstance(each, dict):
            yield from _flatten(each, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", each
