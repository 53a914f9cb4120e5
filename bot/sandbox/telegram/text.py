"""Telegram's message text: HTML in, plain text and entities out."""

import html
import re
from dataclasses import dataclass

from bot.sandbox.chat import Json
from bot.sandbox.refusals import Violation

MAX_RAW_BYTES = 32768
MAX_LENGTH = 4096
MAX_CAPTION_LENGTH = 1024

ENTITY_TYPES = {
    "b": "bold", "strong": "bold", "i": "italic", "em": "italic", "u": "underline",
    "ins": "underline", "s": "strikethrough", "strike": "strikethrough", "del": "strikethrough",
    "tg-spoiler": "spoiler", "code": "code", "pre": "pre", "blockquote": "blockquote",
    "a": "text_link",
}  # fmt: skip

# Each "<" starts a tag, well-formed or not.
TAG_OR_TEXT = re.compile(r"""<(?:"[^"]*"|'[^']*'|[^<>])*+>?|[^<]+""")
TAG = re.compile(r"""<(/?)([\w-]+)((?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'|[\w.-]+))?)*)\s*>""")
HREF = re.compile(r"""\shref=(["'])(.*?)\1""")
# Only these four names are known; "&nbsp;" reaches the reader as it is written.
CHARACTER_REFERENCE = re.compile(r"&(?:lt|gt|amp|quot|#\d+|#x[0-9a-fA-F]+);")
WEB_LINK = re.compile(r"(?i)https?://[^\s/?#.]+\.[^\s/?#]+(?:[/?#].*)?")
USER_LINK = re.compile(r"tg://user\?id=(\d+)")
COMMAND_OR_MENTION = re.compile(r"(?<![\w/@])(?:/\w{1,64}(?:@\w+)?|@\w{3,32})(?![\w/])", re.ASCII)


@dataclass(frozen=True)
class Text:
    plain: str
    entities: list[Json]

    @property
    def mentioned_ids(self) -> list[str]:
        return [str(entity["user"]["id"]) for entity in self.entities if "user" in entity]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def typed_text(plain: str) -> Text:
    """A person's text, with the commands and @usernames that Telegram marks in it."""
    entities = [
        {
            "type": "bot_command" if found[0].startswith("/") else "mention",
            "offset": utf16_length(plain[: found.start()]),
            "length": len(found[0]),
        }
        for found in COMMAND_OR_MENTION.finditer(plain)
    ]
    return Text(plain, entities)


def sent_text(raw: str, parse_mode: str | None) -> Text:
    """A bot's text, checked for markup and size."""
    text = _parse(raw, parse_mode)
    if not text.plain.strip():
        raise Violation("Bad Request: message text is empty")
    if utf16_length(text.plain) > MAX_LENGTH:
        raise Violation("Bad Request: message is too long")
    return text


def sent_caption(raw: str, parse_mode: str | None) -> Text:
    text = _parse(raw, parse_mode)
    if utf16_length(text.plain) > MAX_CAPTION_LENGTH:
        raise Violation("Bad Request: message caption is too long")
    return text


def _parse(raw: str, parse_mode: str | None) -> Text:
    if len(raw.encode()) > MAX_RAW_BYTES:
        raise Violation("Bad Request: text is too long")
    return _parse_html(raw.strip()) if parse_mode else typed_text(raw.strip())


def _parse_html(source: str) -> Text:
    plain = ""
    entities: list[Json] = []
    open_tags: list[tuple[str, str, int]] = []  # name, attributes, where in `plain` it opened
    for piece in TAG_OR_TEXT.findall(source):
        if not piece.startswith("<"):
            plain += _unescape(piece)
            continue
        tag = TAG.fullmatch(piece)
        if not tag or (name := tag[2].lower()) not in ENTITY_TYPES:
            raise _unparsable(f"Unsupported start tag {piece[:30]!r}")
        if not tag[1]:
            open_tags.append((name, tag[3], len(plain)))
        elif open_tags and open_tags[-1][0] == name:
            _, attributes, start = open_tags.pop()
            entity = _entity(name, attributes, before=plain[:start], label=plain[start:])
            # Code shows no formatting of its own: tags inside it are read, then dropped.
            if entity and not any(outer in ("pre", "code") for outer, _, _ in open_tags):
                entities.append(entity)
        else:
            raise _unparsable(f"Unmatched end tag {piece!r}")
    if open_tags:
        raise _unparsable(f"Can't find end tag corresponding to start tag {open_tags[-1][0]!r}")
    return Text(plain, sorted(entities, key=lambda entity: entity["offset"]))


def _entity(tag: str, attributes: str, before: str, label: str) -> Json | None:
    if not label:
        return None  # so a mention without a label notifies nobody
    span = {"offset": utf16_length(before), "length": utf16_length(label)}
    if tag != "a":
        return {"type": ENTITY_TYPES[tag], **span}
    href = HREF.search(attributes)
    target = _unescape(href[2]) if href else label
    if link := USER_LINK.fullmatch(target):
        user = {"id": int(link[1]), "is_bot": False, "first_name": label}
        return {"type": "text_mention", "user": user, **span}
    # A target that is no address is not an error: the label stays, as plain text.
    return {"type": "text_link", "url": target, **span} if WEB_LINK.fullmatch(target) else None


def _unescape(text: str) -> str:
    return CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), text)


def _unparsable(reason: str) -> Violation:
    return Violation(f"Bad Request: can't parse entities: {reason}")
