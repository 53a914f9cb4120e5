"""Feishu card JSON 2.0: the components that are simulated, and how a card reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from bot.sandbox.chat import Json, ShownButton
from bot.sandbox.refusals import Shape, Violation, explain

MAX_CARD_BYTES = 30 * 1024
MAX_ELEMENTS = 200
CARD_INVALID = 230099

HUES = "blue|wathet|turquoise|green|yellow|orange|red|carmine|violet|purple|indigo|grey"
Template = Annotated[str, Field(pattern=rf"^(default|{HUES})$")]
Colour = Annotated[str, Field(pattern=rf"^(default|white|({HUES}|lime|sunflower)(-\d{{2,4}})?)$")]
Width = Annotated[str, Field(pattern=r"^(default|fill|\d+px)$")]
Spacing = Annotated[str, Field(pattern=r"^(small|medium|large|extra_large|\d{1,2}px)$")]
TextSize = Literal[
    "heading-0", "heading-1", "heading-2", "heading-3", "heading-4", "heading", "normal",
    "notation", "xxxx-large", "xxx-large", "xx-large", "x-large", "large", "medium", "small",
    "x-small",
]  # fmt: skip
ButtonType = Literal[
    "default", "primary", "danger", "text", "primary_text", "danger_text", "primary_filled",
    "danger_filled", "laser",
]  # fmt: skip


class PlainText(Shape):
    tag: Literal["plain_text"]
    content: str


class StyledText(PlainText):
    text_size: TextSize = "normal"
    text_color: Colour = "default"


class Div(Shape):
    tag: Literal["div"]
    text: StyledText


class Markdown(Shape):
    tag: Literal["markdown"]
    content: str
    text_size: TextSize = "normal"


class Rule(Shape):
    tag: Literal["hr"]


class Callback(Shape):
    type: Literal["callback"]
    value: Json


class Button(Shape):
    tag: Literal["button"]
    text: PlainText
    type: ButtonType = "default"
    width: Width = "default"
    name: str | None = None
    form_action_type: Literal["submit", "reset"] | None = None
    behaviors: list[Callback] = Field(default_factory=list, max_length=1)

    def shown(self) -> ShownButton:
        value = self.behaviors[0].value if self.behaviors else None
        return ShownButton(self.text.content, value, self.name)


class Input(Shape):
    tag: Literal["input"]
    name: str | None = None
    input_type: Literal["text", "multiline_text", "password"] = "text"
    max_length: int = Field(default=1000, ge=1, le=1000)
    required: bool = False
    placeholder: PlainText | None = None
    width: Width = "default"


class Column(Shape):
    tag: Literal["column"]
    width: str = Field(default="auto", pattern=r"^(auto|weighted|\d+px)$")
    weight: int = Field(default=1, ge=1, le=5)
    vertical_align: Literal["top", "center", "bottom"] = "top"
    elements: list[Annotated[Nestable, Field(discriminator="tag")]]


class ColumnSet(Shape):
    tag: Literal["column_set"]
    flex_mode: Literal["none", "stretch", "flow", "bisect", "trisect"] = "none"
    horizontal_spacing: Spacing = "medium"
    columns: list[Column] = Field(min_length=1)


# Everything but a form, which may only sit directly in the body.
Nestable = Div | Markdown | Rule | Button | Input | ColumnSet


class Form(Shape):
    tag: Literal["form"]
    name: str
    elements: list[Annotated[Nestable, Field(discriminator="tag")]]


Component = Nestable | Column | Form


class Summary(Shape):
    content: str


class Config(Shape):
    update_multi: Literal[True] = True  # 2.0 has shared cards only
    summary: Summary | None = None


class Header(Shape):
    title: PlainText
    subtitle: PlainText | None = None
    template: Template = "default"


class Body(Shape):
    elements: list[Annotated[Nestable | Form, Field(discriminator="tag")]]


class Card(Shape):
    version: Literal["2.0"] = Field(alias="schema")
    config: Config | None = None
    header: Header | None = None
    body: Body

    @property
    def titles(self) -> list[PlainText]:
        titles = (self.header.title, self.header.subtitle) if self.header else ()
        return [title for title in titles if title]

    @property
    def components(self) -> list[Component]:
        """Every component in reading order, containers included."""
        return list(_walk(self.body.elements))


def parse_card(data: object) -> Card:
    try:
        card = Card.model_validate(data)
    except ValidationError as error:
        raise _invalid(explain(error)) from None
    components = card.components
    # The text inside a component is an element in its own right.
    texts = sum(isinstance(value, PlainText) for part in components for _, value in part)
    if (total := len(card.titles) + len(components) + texts) > MAX_ELEMENTS:
        raise _invalid(f"{total} elements exceed the limit of {MAX_ELEMENTS}")
    names = [c.name for c in components if isinstance(c, Button | Input | Form) and c.name]
    if len(names) != len(set(names)):
        raise _invalid("a name is used twice")
    for element in card.body.elements:
        if isinstance(element, Form):
            _check_form(element)
        elif any(isinstance(c, Button) and not c.behaviors for c in _walk([element])):
            raise _invalid("a button outside a form needs behaviors")
    return card


def _check_form(form: Form) -> None:
    controls = [part for part in _walk(form.elements) if isinstance(part, Button | Input)]
    if not all(control.name for control in controls):
        raise _invalid("every control in a form needs a name")
    if not any(isinstance(c, Button) and c.form_action_type == "submit" for c in controls):
        raise _invalid("a form needs a submit button")


def _walk(components: Iterable[Component]) -> Iterator[Component]:
    for component in components:
        yield component
        if isinstance(component, ColumnSet):
            yield from _walk(component.columns)
        elif isinstance(component, Column | Form):
            yield from _walk(component.elements)


def _invalid(reason: str) -> Violation:
    return Violation(f"Failed to create card content: {reason}", code=CARD_INVALID)
