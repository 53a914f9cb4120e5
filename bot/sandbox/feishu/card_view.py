"""A card as a person sees it, with every panel unfolded."""

import re

from bot.sandbox.chat import Content, ShownButton, ShownInput
from bot.sandbox.feishu.cards import invalid_card, parse_card, walk
from bot.sandbox.feishu.components import (
    Button,
    Component,
    Div,
    Image,
    Input,
    Markdown,
    Panel,
    PlainText,
)
from bot.sandbox.feishu.directory import Directory

MARKDOWN_MENTION = re.compile(r"""<at id=["']?([\w-]*)["']?>[^<]*</at>""")


def read_card(data: object, directory: Directory) -> Content:
    card = parse_card(data)
    lines = [title.content for title in card.titles]
    buttons, mentions, inputs, files = [], [], [], []
    for element in card.body.elements:
        components = list(walk([element]))
        fields = [_shown_input(part) for part in components if isinstance(part, Input)]
        inputs += fields
        for component in components:
            match _words(component):
                case PlainText(content=words):
                    lines.append(words)  # plain text: an <at> in it mentions nobody
                case Markdown(content=words):
                    line, mentioned = directory.show_mentions(MARKDOWN_MENTION, words)
                    lines.append(line)
                    mentions += mentioned
            if isinstance(component, Button):
                buttons.append(_shown_button(component, fields))
            elif isinstance(component, Image):
                if not (picture := directory.upload(component.img_key, is_picture=True)):
                    raise invalid_card(f"invalid image key {component.img_key!r} (200570)")
                files.append(picture)
    return Content("\n".join(lines), buttons, mentions, inputs, files)


def _words(component: Component) -> PlainText | Markdown | None:
    match component:
        case Markdown():
            return component
        case Div():
            return component.text
        case Panel():
            return component.header.title
        case Image():
            return component.title
        case Input():
            return component.label
    return None


def _shown_input(field: Input) -> ShownInput:
    placeholder = field.placeholder.content if field.placeholder else ""
    return ShownInput(
        field.name or "", placeholder, field.default_value, field.required, field.max_length
    )


def _shown_button(button: Button, fields: list[ShownInput]) -> ShownButton:
    return ShownButton(
        button.text.content,
        button.behaviors[0].value if button.behaviors else None,
        button.name,
        submits=tuple(fields) if button.form_action_type == "submit" else None,
        resets=button.form_action_type == "reset",
    )
