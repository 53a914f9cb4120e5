"""Where a message is, or goes."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Place:
    """A chat or topic, as reached through one of our accounts."""

    channel: str
    account: str
    chat: str
    topic: str | None = None

    @classmethod
    def of_peer(cls, channel: str, account: str, peer_id: str) -> Self:
        """From OpenClaw's spelling, `<chat>[:topic:<id>][:sender:<id>]`."""
        chat, _, topic = peer_id.partition(":sender:")[0].partition(":topic:")
        if channel == "telegram" and topic == "1":  # General, whose messages carry no topic
            topic = ""
        return cls(channel, account, chat, topic or None)

    @property
    def peer_id(self) -> str:
        return f"{self.chat}:topic:{self.topic}" if self.topic else self.chat

    @property
    def bot(self) -> str:
        return f"{self.channel}:{self.account}"

    @property
    def is_person(self) -> bool:
        return not self.chat.startswith("oc_" if self.channel == "feishu" else "-")

    @property
    def chat_key(self) -> str:
        """The chat as its members see it: the same through each of our bots in a group."""
        return f"{self.bot if self.is_person else self.channel}:{self.chat}"

    @property
    def room(self) -> str:
        """The chat or topic in which a bare word is heard."""
        return f"{self.chat_key}:topic:{self.topic}" if self.topic else self.chat_key

    def message_key(self, message_id: str) -> str:
        """Feishu's ids are global. Outside supergroups, each Telegram bot counts for itself."""
        return message_id if self.channel == "feishu" else f"{self.bot}:{self.chat}:{message_id}"

    def __str__(self) -> str:
        return f"{self.bot} {self.peer_id}"
