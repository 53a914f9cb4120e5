"""Feishu's rich text, the `post`: lines of nodes, under the key of a language."""

from typing import Annotated, Literal

from pydantic import Field, RootModel

from bot.sandbox.refusals import Shape


class Styled(Shape):
    style: list[Literal["bold", "italic", "underline", "lineThrough"]] = Field(default_factory=list)


class Words(Styled):
    tag: Literal["text"]
    text: str


class Link(Styled):
    tag: Literal["a"]
    text: str
    href: str = Field(pattern=r"(?i)^https?://\S+$")


class Mention(Styled):
    tag: Literal["at"]
    user_id: str


class CodeBlock(Shape):
    tag: Literal["code_block"]
    text: str
    language: str | None = None


Node = Annotated[Words | Link | Mention | CodeBlock, Field(discriminator="tag")]


class Page(Shape):
    title: str = ""
    content: list[list[Node]] = Field(min_length=1)


class Post(RootModel[dict[Literal["zh_cn", "en_us"], Page]]):
    root: dict[Literal["zh_cn", "en_us"], Page] = Field(min_length=1)

    @property
    def page(self) -> Page:
        return next(iter(self.root.values()))
