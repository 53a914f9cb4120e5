"""People and messages as a reader of the chat sees them, the same on both platforms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

Json = dict[str, Any]


def app_scope(app_id: str) -> str:
    """The part of a Feishu id that ties it to one app."""
    return sha256(app_id.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Person:
    """Someone in a chat. `number` is their Telegram id and the root of their Feishu ids."""

    name: str
    number: int
    is_bot: bool = False

    @property
    def union_id(self) -> str:
        return f"on_{self.number}"

    @property
    def user_id(self) -> str:
        return f"u{self.number}"

    def open_id(self, app_id: str) -> str:
        return f"ou_{app_scope(app_id)}{self.number}"


@dataclass(frozen=True)
class ShownInput:
    """A field of a Feishu card, or the reply box that Telegram's ForceReply opens."""

    name: str
    placeholder: str
    default: str = ""
    required: bool = False
    max_length: int | None = None


@dataclass(frozen=True)
class ShownFile:
    name: str
    content: bytes = field(repr=False)
    is_picture: bool


@dataclass(frozen=True)
class ShownButton:
    label: str
    data: Any  # Telegram's callback_data string, or Feishu's value object
    name: str | None = None  # only Feishu names its buttons, and needs to only inside a form
    submits: tuple[ShownInput, ...] | None = None  # the inputs of its form, if it submits one
    resets: bool = False

    def fill(self, typed: Mapping[str, str]) -> dict[str, str]:
        """What each input of the form holds once this is typed. Refuses what nobody could type."""
        inputs = {each.name: each for each in self.submits or ()}
        for name, text in typed.items():
            if name not in inputs:
                raise ValueError(f"{self.label!r} submits no input {name!r}, only {list(inputs)}")
            if (limit := inputs[name].max_length) and len(text) > limit:
                raise ValueError(f"{name!r} takes {limit} characters at most")
        return {name: typed.get(name, each.default) for name, each in inputs.items()}


@dataclass(frozen=True)
class Content:
    """What a client draws for a message body."""

    text: str
    buttons: list[ShownButton] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    inputs: list[ShownInput] = field(default_factory=list)
    files: list[ShownFile] = field(default_factory=list)


@dataclass(eq=False)
class ChatMessage:
    """One message. An edit changes it in place, so a reference to it stays current."""

    id: str
    chat: str
    topic: str | None
    author: str
    from_bot: bool
    reply_to: str | None = None
    text: str = ""
    buttons: list[ShownButton] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    inputs: list[ShownInput] = field(default_factory=list)
    files: list[ShownFile] = field(default_factory=list)
    reactions: list[str] = field(default_factory=list)  # Feishu's emoji types
    edits: int = 0
    payload: Json = field(default_factory=dict, repr=False)

    def show(self, content: Content, payload: Json) -> None:
        self.text, self.buttons, self.mentions = content.text, content.buttons, content.mentions
        self.inputs, self.files = content.inputs, content.files
        self.payload = payload

    def edit(self, content: Content, payload: Json) -> None:
        self.show(content, payload)
        self.edits += 1

    def button(self, label: str) -> ShownButton:
        """The button with this label, or else the first whose label contains it."""
        exact = [button for button in self.buttons if button.label == label]
        matches = exact or [button for button in self.buttons if label in button.label]
        if not matches:
            raise LookupError(f"no button {label!r} among {[b.label for b in self.buttons]}")
        return matches[0]
