"""What the ids and keys in one app's messages stand for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bot.sandbox.chat import ShownFile


@dataclass(frozen=True)
class Directory:
    name_of: Callable[[str], str | None]  # None if the id is nobody's
    uploads: Mapping[str, ShownFile]

    def upload(self, key: str, *, is_picture: bool) -> ShownFile | None:
        found = self.uploads.get(key)
        return found if found and found.is_picture == is_picture else None

    def show_mentions(self, tag: re.Pattern[str], text: str) -> tuple[str, list[str]]:
        """The text with a name for each tag, and the ids of those who are mentioned."""
        mentions = [identifier for identifier in tag.findall(text) if self.name_of(identifier)]
        return tag.sub(lambda found: f"@{self.name_of(found[1]) or ''}", text), mentions
