"""What `init` was told on its command line. It asks for the rest."""

from dataclasses import dataclass, field
from pathlib import Path

from cards.wording import Language


@dataclass(frozen=True)
class Answers:
    language: Language | None
    platform: str | None
    qr: bool | None
    app_id: str | None
    domain: str | None
    api_root: str | None
    app_secret: str | None = field(repr=False)
    token: str | None = field(repr=False)
    proxy: str | None = field(repr=False)
    secret_stdin: bool
    reuse: bool | None
    replace: bool | None
    openclaw: bool | None
    openclaw_config: Path | None
    tasks: tuple[Path, ...]
    agent: str | None
    name: str | None
    test: bool
    skill: bool | None
    here: bool
    defaults: bool
    wait: float
