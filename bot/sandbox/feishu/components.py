"""The components of Feishu card JSON 2.0 that are simulated, and the properties each takes."""

from typing import Annotated, Literal

from pydantic import Field

from bot.sandbox.chat import Json
from bot.sandbox.refusals import Shape

HUES = "blue|wathet|turquoise|green|yellow|orange|red|carmine|violet|purple|indigo|grey"
Template = Annotated[str, Field(pattern=rf"^(default|{HUES})$")]
Colour = Annotated[str, Field(pattern=rf"^(default|white|({HUES}|lime|sunflower)(-\d{{2,4}})?)$")]
Width = Annotated[str, Field(pattern=r"^(default|fill|\d+px)$")]
Spacing = Annotated[str, Field(pattern=r"^(small|medium|large|extra_large|\d{1,2}px)$")]
Padding = Annotated[str, Field(pattern=r"^\d{1,2}px( \d{1,2}px){0,3}$")]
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


class Placeholder(PlainText):
    content: str = Field(max_length=100)


class Div(Shape):
    tag: Literal["div"]
    text: StyledText


class Markdown(Shape):
    tag: Literal["markdown"]
    content: str
    text_size: TextSize = "normal"


class Rule(Shape):
    tag: Literal["hr"]


class Image(Shape):
    tag: Literal["img"]
    img_key: str
    alt: PlainText
    title: PlainText | None = None
    scale_type: Literal["crop_center", "crop_top", "fit_horizontal"] = "crop_center"
    preview: bool = True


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


class Input(Shape):
    tag: Literal["input"]
    name: str | None = None
    input_type: Literal["text", "multiline_text", "password"] = "text"
    max_length: int = Field(default=1000, ge=1, le=1000)
    required: bool = False
    placeholder: Placeholder | None = None
    default_value: str = ""
    label: PlainText | None = None
    label_position: Literal["top", "left"] = "top"
    rows: int = Field(default=5, ge=1)
    auto_resize: bool = False
    max_rows: int | None = Field(default=None, ge=1)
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


class Icon(Shape):
    tag: Literal["standard_icon"]
    token: str
    color: Colour = "default"
    size: str | None = Field(default=None, pattern=r"^\d+px \d+px$")


class PanelHeader(Shape):
    title: Annotated[PlainText | Markdown, Field(discriminator="tag")]
    background_color: Colour = "default"
    width: Literal["fill", "auto", "auto_when_fold"] = "fill"
    vertical_align: Literal["top", "center", "bottom"] = "center"
    icon: Icon | None = None
    icon_position: Literal["left", "right", "follow_text"] = "right"
    icon_expanded_angle: Literal[-180, -90, 90, 180] = 180


class Border(Shape):
    color: Colour = "grey"
    corner_radius: str = Field(default="5px", pattern=r"^\d+px$")


class Panel(Shape):
    tag: Literal["collapsible_panel"]
    header: PanelHeader
    expanded: bool = False
    background_color: Colour = "default"
    border: Border | None = None
    padding: Padding = "0px"
    vertical_spacing: Spacing = "medium"
    elements: list[Annotated[Nestable, Field(discriminator="tag")]] = Field(default_factory=list)


# Everything but a form, which may only sit directly in the body.
Nestable = Div | Markdown | Rule | Image | Button | Input | ColumnSet | Panel


class Form(Shape):
    tag: Literal["form"]
    name: str = Field(min_length=1)
    direction: Literal["vertical", "horizontal"] = "vertical"
    vertical_spacing: Spacing = "large"
    elements: list[Annotated[Nestable, Field(discriminator="tag")]]


Component = Nestable | Column | Form
