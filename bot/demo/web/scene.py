"""All that the page shows, as JSON. Payloads pass through as sent: the page does the drawing."""

from contextlib import suppress

from bot.demo.rehearsal import CHATS, Rehearsal
from bot.sandbox.chat import ChatMessage, Json
from bot.sandbox.multipart import Upload


class Scene:
    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._arrivals: dict[ChatMessage, str] = {}

    def look(self) -> Json:
        voice, now = self._rehearsal.voice, self._rehearsal.stage.clock.now()
        scene: Json = {"time": voice.time(now), "task": self._task()}
        for channel, platform in self._rehearsal.platforms.items():
            messages = platform.messages(CHATS[channel])
            for message in messages:
                self._arrivals.setdefault(message, f"{now.astimezone(voice.zone):%H:%M}")
            scene[channel] = [self._message(channel, message) for message in messages]
        return scene

    def _task(self) -> Json | None:
        with suppress(OSError):  # anyone may delete a run
            if file := self._rehearsal.task_file():
                path = file.relative_to(self._rehearsal.stage.folder.resolve())
                return {"path": str(path), "text": file.read_text("utf-8", errors="replace")}
        return None

    def _message(self, channel: str, message: ChatMessage) -> Json:
        files = [
            {
                "name": file.name,
                "size": len(file.content),
                "isPicture": file.is_picture,
                "url": f"/{channel}/messages/{message.id}/files/{number}?edits={message.edits}",
            }
            for number, file in enumerate(message.files)
        ]
        payload = {k: v for k, v in message.payload.items() if not isinstance(v, Upload)}
        return {
            "id": message.id,
            "author": message.author,
            "fromBot": message.from_bot,
            "time": self._arrivals[message],
            "replyTo": message.reply_to,
            "edits": message.edits,
            "text": message.text,
            "mentions": message.mentions,
            "files": files,
            "payload": payload if message.from_bot else None,
        }
