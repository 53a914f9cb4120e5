"""Feishu card JSON 2.0: the card as a whole, and the rules that span its components."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from bot.sandbox.feishu.components import (
    Button,
    Column,
    ColumnSet,
    Component,
    Form,
    Input,
    Nestable,
    Panel,
    PlainText,
    Template,
)
from bot.sandbox.refusals import Shape, Violation, explain

MAX_CARD_BYTES = 30 * 1024
MAX_ELEMENTS = 200
MAX_NESTING = 5
CARD_INVALID = 230099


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


def parse_card(data: object) -> Card:
    try:
        card = Card.model_validate(data)
    except ValidationError as error:
        raise invalid_card(explain(error)) from None
    components = list(walk(card.body.elements))
    # The text inside a component is an element in its own right.
    texts = sum(isinstance(value, PlainText) for part in components for _, value in part)
    if (total := len(card.titles) + len(components) + texts) > MAX_ELEMENTS:
        raise invalid_card(f"{total} elements exceed the limit of {MAX_ELEMENTS}")
    names = [c.name for c in components if isinstance(c, Button | Input | Form) and c.name]
    if len(names) != len(set(names)):
        raise invalid_card("a name is used twice")
    if _nesting(card.body.elements) > MAX_NESTING:
        raise invalid_card(f"containers nest over {MAX_NESTING} deep")
    for element in card.body.elements:
        controls = [part for part in walk([element]) if isinstance(part, Button | Input)]
        buttons = [control for control in controls if isinstance(control, Button)]
        if isinstance(element, Form):
            _check_form(controls, buttons)
        elif any(button.form_action_type or not button.behaviors for button in buttons):
            raise invalid_card("a button outside a form needs behaviors, and no form_action_type")
    return card


def walk(components: Iterable[Component]) -> Iterator[Component]:
    """Every component in reading order, containers included."""
    for component in components:
        yield component
        yield from walk(_children(component))


def invalid_card(reason: str) -> Violation:
    return Violation(f"Failed to create card content: {reason}", code=CARD_INVALID)


def _check_form(controls: list[Button | Input], buttons: list[Button]) -> None:
    if not all(control.name for control in controls):
        raise invalid_card("every control in a form needs a name")
    if not any(button.form_action_type == "submit" for button in buttons):
        raise invalid_card("a form needs a submit button")
    if not all(button.form_action_type for button in buttons):
        raise invalid_card("every button in a form needs a form_action_type")


def _nesting(components: Iterable[Component]) -> int:
    """A column is part of its set, not a level of its own."""
    levels = (isinstance(c, ColumnSet | Form | Panel) + _nesting(_children(c)) for c in components)
    return max(levels, default=0)


def _children(component: Component) -> Iterable[Component]:
    if isinstance(component, ColumnSet):
        return component.columns
    return component.elements if isinstance(component, Column | Form | Panel) else ()
